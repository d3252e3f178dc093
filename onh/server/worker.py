"""The process that `Training` starts: `python -m onh.server.worker TASK STEPS RESULTS [MODEL ...]`."""

import os
import sys
from pathlib import Path

from onh.server.adoption import adopt
from onh.server.models import Models
from onh.server.trainer import train
from onh.server.training import Trial
from onh_core.errors import input_error_in
from onh_core.study.results import Store


def main(task: str, steps: int, out: Path, given: list[Path]) -> None:
    trial, store, models, server = Trial(out), Store(out), Models(out, given), os.getppid()

    def report(text: str, share: float | None) -> None:
        if os.getppid() != server:
            sys.exit("The server has gone.")
        trial.write("progress", {"text": text, "share": share})

    try:
        if task == "train":
            trial.write("trained", train(store, models, trial.folder, steps, report))
        elif trained := trial.read("trained"):
            trial.write("adopted", adopt(store, models, trial.locate_models(trained), report))
    except Exception as error:
        if (cause := input_error_in(error)) is None:
            raise
        trial.write("fault", {"text": str(cause)})


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), [*map(Path, sys.argv[4:])])
