"""Training on a list of labelled files, which is how MONAI Label hands over its studies.

Label overrides `train::dataset::data`, `validate::dataset::data` and `train::trainer::max_epochs`. Left at that, the
schedule would keep its old length, one subject could be on both sides, and the run would misstate its data.
"""

from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser
from monai.utils import set_determinism

from onh_core.errors import InputError
from onh_core.formats.entry import Entry
from onh_core.inference import runner
from onh_core.inference.model_folder import BundleFolder
from onh_core.study import find_scans
from onh_core.training.split import Items, Split, make_split, split_unseen


def start(seed: int) -> None:
    """`runner.start` for a training run, which it also seeds."""
    runner.report_input_errors()
    adopt_listed_scans(runner.running_workflow().parser)
    runner.start()
    set_determinism(seed)


def adopt_listed_scans(parser: ConfigParser) -> None:
    """If the config was given such a list, turn the overrides into the bundle's own settings."""
    items = parser.get("train::dataset::data")
    if not isinstance(items, list):
        return
    if isinstance(held_out := parser.get("validate::dataset::data"), list):
        items = items + held_out
        parser["validation_fraction"] = len(held_out) / max(len(items), 1)
    if not items:
        raise InputError("No scan has a label yet. Save one, and train again.")
    if isinstance(epochs := parser["train::trainer::max_epochs"], int):
        parser.update({"epochs": epochs, "train::trainer::max_epochs": "@epochs"})
    first, *others = parser["train::handlers"]
    if first["_target_"] == "CheckpointLoader":
        # Label's own, which is not strict.
        _check_is_the_model(Path(first["load_path"]), BundleFolder(Path(parser["bundle_root"])))
        parser.update({"train::handlers": others, "from_scratch": False, "run_folder::publish": True})
    parser.update({"train::dataset::data": "$@scans.train", "validate::dataset::data": "$@scans.validation"})
    parser.parse()
    fraction, eyes, share, seed = (
        parser.get_parsed_content(key) for key in ("validation_fraction", "simulated_eyes", "simulated_share", "seed")
    )
    # The paths stay out of the config, which the run saves. MONAI has no public way to do this.
    parser.ref_resolver.resolved_content["scans"] = _split(_labels(items), fraction, eyes if share else 0, seed)


def _split(labels: dict[Entry, Any], validation_fraction: float, simulated_eyes: int, seed: int) -> Split:
    train, validation = (
        [{"image": entry, "label": labels[entry], "subject": entry.subject} for entry in side]
        for side in split_unseen(list(labels), validation_fraction, seed)
    )
    return make_split(train, validation, simulated_eyes)


def _check_is_the_model(path: Path, bundle: BundleFolder) -> None:
    if path != bundle.weights:
        raise InputError(f"{path}: nothing records what these weights were trained on. Choose model.pt.")


def _labels(items: Items) -> dict[Entry, Any]:
    """A path becomes the entry that its folder, with any manifest, makes of it."""
    paths = [Path(item["image"]) for item in items if not isinstance(item["image"], Entry)]
    known = {entry.path: entry for folder in {path.parent for path in paths} for entry in find_scans(folder)}

    def entry_of(image: Entry | str) -> Entry:
        return image if isinstance(image, Entry) else known.get(Path(image)) or find_scans(image)[0]

    return {entry_of(item["image"]): item["label"] for item in items}
