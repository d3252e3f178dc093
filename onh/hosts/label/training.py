"""Training one of the app's bundles on the saved labels, with the bundle's own config."""

from pathlib import Path
from typing import Any

from monailabel.interfaces.tasks.train import TrainTask

from onh.hosts.label.datastore import StudyStore
from onh.hosts.label.model import Model
from onh.hosts.label.progress import ProgressFile
from onh_core.errors import InputError
from onh_core.inference.runner import ComponentWorkflow, report_input_errors

# The option that a client shows, the config's setting behind it, and its least and greatest value.
_OPTIONS = {
    "max_epochs": ("epochs", 1, 10_000),
    "steps_per_epoch": ("steps_per_epoch", 1, 100_000),
    "val_split": ("validation_fraction", 0, 0.9),
    "simulated_share": ("simulated_share", 0, 0.9),
}


class Training(TrainTask):
    def __init__(self, model: Model, progress_path: Path) -> None:
        super().__init__(f"Learns from the saved labels of {model.segment}. What they leave out stays unlabelled.")
        self.model, self.progress = model, ProgressFile(progress_path)

    def config(self) -> dict[str, Any]:
        return {"max_epochs": 3, "steps_per_epoch": 100, "val_split": 0.2, "simulated_share": 0.25}

    def stats(self) -> dict[str, Any]:
        return {"trained_on": self.model.bundle.metadata["trained_on"]} | self.progress.read_stats()

    def __call__(self, request: dict[str, Any], datastore: StudyStore) -> dict[str, Any]:
        report_input_errors()
        settings: dict[str, Any] = {"from_scratch": False, "run_folder::publish": True}
        for option, (key, least, most) in _OPTIONS.items():
            value = request.get(option, self.config()[option])
            # The runner would evaluate text.
            if not isinstance(value, int | type(most)) or not least <= value <= most:
                raise InputError(f"{option} is {value}; expected a number from {least} to {most}.")
            settings[key] = value
        self.progress.start_run(settings["epochs"])
        settings["train::dataset::data"] = [
            {"image": entry, "label": str(label)}
            for name, entry in datastore.entries.items()
            if (label := datastore.find_training_label(name, self.model.segment))
        ]
        # The bundle's logging.conf would silence the server's own log.
        settings["logging_file"] = False
        workflow = ComponentWorkflow(str(self.model.bundle.config("train.yaml")), **settings)
        workflow.initialize()
        self.progress.attach(*workflow.get_components("train::trainer", "validate::evaluator"))
        workflow.run()
        workflow.finalize()
        self.progress.finish_run()
        return self.stats()
