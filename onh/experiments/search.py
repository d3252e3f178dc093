"""Choosing a method's settings by short trials on validation subjects."""

import json
import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from onh.experiments.experiment import Experiment, digest, kept
from onh.experiments.methods import Method
from onh.experiments.tables import Cell, ScoreTable

# Makes a method's model in a folder, and scores it on validation subjects. Higher is better.
Trial = Callable[[Experiment, Method, Path], float]

_SEARCH, _CHOSEN = "search", "chosen.json"


def climb[Value](values: Sequence[Value], score: Callable[[Value], float]) -> Value:
    """The best of ordered values. From the middle, it walks each way until a score falls below the best so far."""
    middle = (len(values) - 1) // 2
    best, highest = middle, score(values[middle])
    for way in (range(middle + 1, len(values)), range(middle - 1, -1, -1)):
        for index in way:
            if (found := score(values[index])) < highest:
                break
            if found > highest:
                best, highest = index, found
        if best != middle:
            break
    return values[best]


def tuned(study: Experiment, method: Method, trial: Trial, fold: str = "") -> Experiment:
    """The study with a method's best settings, sought one after another. No finished trial is repeated."""
    searched = method.tuned_as or method
    if not (choices := study.search.get(searched.name)):
        return study
    study.begin_method(searched)
    folder = study.out / searched.name / fold / _SEARCH

    def score(settings: dict[str, Any]) -> float:
        run = folder / digest(json.dumps(settings).encode())

        def tried() -> dict[str, Any]:
            value = trial(replace(study.with_settings(searched, settings), minutes=study.trial_minutes), searched, run)
            return {"settings": settings, "score": -math.inf if math.isnan(value) else value}

        value = kept(run / "validation.json", tried)["score"]
        for model in filter(Path.is_dir, run.iterdir()):
            shutil.rmtree(model)
        return value

    def chosen() -> dict[str, Any]:
        best = {key: values[(len(values) - 1) // 2] for key, values in choices.items()}
        for key, values in choices.items():
            best = climb([best | {key: value} for value in values], score)
        return {"settings": best, "score": score(best)}

    return study.with_settings(method, kept(folder / _CHOSEN, chosen)["settings"])


def search_table(study: Experiment, methods: Sequence[Method], score_name: str) -> ScoreTable:
    rows: list[list[Cell]] = []
    for method in methods:
        for path in sorted((study.out / method.name).glob(f"**/{_SEARCH}/{_CHOSEN}")):
            chosen, trials = json.loads(path.read_bytes()), len(list(path.parent.glob("*/validation.json")))
            settings = "; ".join(f"{key.rpartition('::')[2]} {value}" for key, value in chosen["settings"].items())
            fold = path.parents[1].name.partition("fold")[2]
            rows.append([method.title, fold, str(trials), settings, f"{abs(chosen['score']):.2f}"])
    header = ["Method", "Fold", "Trials", "Settings", score_name]
    return ScoreTable("search", "Settings chosen on validation subjects", header, rows)
