"""Which subjects train, validate and test."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from onh_core.errors import InputError

# The pore paper validates on 2 of its 17 subjects, and tests on as many.
_HELD_OUT_SHARE = 2 / 17


@dataclass(frozen=True)
class InnerFold:
    train: list[str]
    validation: list[str]


@dataclass(frozen=True)
class OuterFold:
    test: list[str]
    inner: list[InnerFold]


def nested_folds(
    subjects: Iterable[str], seed: int, count: int = 4, tested: int | None = None, inner: int = 4
) -> list[OuterFold]:
    """`count` folds of `tested` subjects, none tested twice. Each has `inner` folds, in which none validates twice."""
    order = sorted(set(subjects))
    random.Random(seed).shuffle(order)
    held_out = max(round(len(order) * _HELD_OUT_SHARE), 1)
    tested = tested or held_out
    if len(order) < (needed := max(count * tested, tested + max(inner, 2) * held_out)):
        raise InputError(
            f"The dataset has {len(order)} labelled subjects; {count} test folds of {tested}, each with {inner} "
            f"validation folds of {held_out}, need {needed}. Add subjects, or lower --test-folds, --test-subjects "
            "or --models."
        )
    return [
        OuterFold(test, [InnerFold(train, validation) for validation, train in _parts(rest, held_out, inner)])
        for test, rest in _parts(order, tested, count)
    ]


def _parts(subjects: list[str], size: int, count: int) -> list[tuple[list[str], list[str]]]:
    """The first `count` runs of `size` subjects, each with all the others."""
    starts = range(0, count * size, size)
    return [(subjects[start : start + size], subjects[:start] + subjects[start + size :]) for start in starts]


def chosen_pair(scores: Mapping[int, tuple[float, float]]) -> list[int]:
    """From each model's validation (recall, precision): the one of best recall, and the most precise of the rest."""
    first = max(scores, key=lambda model: scores[model])
    return [first, *sorted(sorted(scores.keys() - {first}), key=lambda model: scores[model][::-1], reverse=True)[:1]]
