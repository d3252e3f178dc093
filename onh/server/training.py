"""Training and adopting, as the server sees them: in a process of their own, which can be stopped at any moment."""

import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from onh.cohort.adopted import read_adopted_models
from onh.server.cohort import own_folder
from onh_core.errors import InputError
from onh_core.output import whole_file, writing_to

Report = Callable[[str, float | None], None]  # what is going on, and the share of it that is done

DEFAULT_STEPS, STEPS_RANGE = 300, (10, 100_000)
_RESULTS = {"train": "trained", "adopt": "adopted"}


class Trial:
    """The folder of the latest training. The two processes talk through its files, which also outlast a restart.

    `progress` is what is going on, `fault` why it ended early, `trained` the new models, and `adopted` their adoption.
    """

    def __init__(self, out: Path) -> None:
        self.folder = own_folder(out) / "trial"

    def read(self, name: str) -> dict[str, Any] | None:
        try:
            return json.loads((self.folder / f"{name}.json").read_bytes())
        except FileNotFoundError:
            return None

    def write(self, name: str, content: dict[str, Any]) -> None:
        with whole_file(self.folder / f"{name}.json") as draft:
            draft.write_text(json.dumps(content), "utf-8")

    def locate_models(self, trained: dict[str, Any]) -> dict[str, str]:
        """Return the directories of the trained models, by kind. The results may have moved since the training."""
        return {kind: str(self.folder / Path(root).name) for kind, root in trained["models"].items()}

    def forget(self, *names: str) -> None:
        for name in names:
            (self.folder / f"{name}.json").unlink(missing_ok=True)


class Training:
    """`models` are folders that the cohort may have been analysed with."""

    def __init__(self, out: Path, models: Sequence[Path] = ()) -> None:
        self._out, self._models, self._trial = out, models, Trial(out)
        self._log = own_folder(out) / "training.log"
        self._process: subprocess.Popen | None = None
        self._task = "train"
        self._lock = threading.Lock()

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def state(self) -> dict[str, Any]:
        process, is_running = self._process, self.is_running
        state = {name: self._trial.read(name) for name in ("progress", "fault", "trained", "adopted")}
        if process and process.returncode and not state["fault"]:
            state["fault"] = {"text": f"The work ended unexpectedly. {self._log} may say why."}
        if state["adopted"]:
            in_use = {kind: str(path) for kind, path in read_adopted_models(self._out).items()}
            names = {kind: Path(path).name for kind, path in state["adopted"]["adopted"].items()}
            is_in_use = all(Path(in_use.get(kind, "")).name == name for kind, name in names.items())
            state["adopted"] = state["adopted"] | {"adopted": in_use} if is_in_use else None
        return state | {"is_running": is_running}

    def start(self, steps: int) -> None:
        if not STEPS_RANGE[0] <= steps <= STEPS_RANGE[1]:
            raise InputError(
                f"The steps are {steps}; expected a whole number from {STEPS_RANGE[0]} to {STEPS_RANGE[1]}."
            )
        with self._lock:
            self._refuse_if_running()
            shutil.rmtree(self._trial.folder, ignore_errors=True)
            self._launch("train", steps)

    def adopt(self) -> None:
        with self._lock:
            self._refuse_if_running()
            if not self._trial.read("trained"):
                raise InputError("There is no new model to adopt. Train one first.")
            self._trial.forget("progress", "fault", "adopted")
            self._launch("adopt", 0)

    def stop(self) -> None:
        with self._lock:
            if self._process and self.is_running:
                self._process.kill()
                self._process.wait()
                self._process = None
                # It may have done its work, and been about to end.
                if not self._trial.read(_RESULTS[self._task]):
                    partly = " Some scans may have the new model already: adopt it again to finish."
                    self._trial.write("fault", {"text": "Stopped." + partly * (self._task == "adopt")})

    def _refuse_if_running(self) -> None:
        if self.is_running:
            raise InputError("Training or adopting is under way. Wait for it, or stop it.")

    def _launch(self, task: str, steps: int) -> None:
        self._task = task
        command = [sys.executable, "-m", "onh.server.worker", task, str(steps), *map(str, (self._out, *self._models))]
        with writing_to(self._log), self._log.open("wb") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
