"""What the bundles ask of `python -m monai.bundle` beyond its defaults."""

import difflib
import inspect
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, cast

import torch
from ignite.engine import Engine
from monai.bundle import ConfigWorkflow

from onh_core.errors import InputError, input_error_in
from onh_core.inference.devices import check_device
from onh_core.inference.migration import migrated
from onh_core.inference.model_folder import BundleFolder
from onh_core.study import read_study
from onh_core.study.naming import say_notes, source_of

Folders = str | Path | Sequence[str | Path] | None

# Top-level keys that the runner or a host looks up by name, so that nothing in a config need refer to them.
_ENTRY_POINTS = frozenset(
    {"_meta_", "imports", "initialize", "finalize", "run", "training", "evaluating", "inference", "train", "validate"}
    | {"locator"}  # for ONNX export
    | {"config_file"}  # of an args file that is given as an overlay
)


def _on_the_cpu(storage: Any, location: str) -> Any:
    return storage if location.startswith("cuda") and not torch.cuda.is_available() else None


# MONAI's exporters load weights with no `map_location`, which fails for a GPU's weights where there is no GPU.
torch.serialization.register_package(19, lambda _: None, _on_the_cpu)


class Handlers:
    """Several handlers as one. MONAI Label and `check_properties` fail on an `@` reference in `train::handlers`."""

    def __init__(self, handlers: Sequence[Any]) -> None:
        self.handlers = handlers

    def attach(self, engine: Engine) -> None:
        for handler in self.handlers:
            handler.attach(engine)


class ComponentWorkflow(ConfigWorkflow):
    """A workflow whose components can be fetched between `initialize` and `run`, to attach handlers to them."""

    def get_components(self, *ids: str) -> list[Any]:
        """Return the instantiated config items with these ids, such as `train::trainer`."""
        # `running_workflow` searches the callers, so the items must be instantiated in a method.
        return [self.parser.get_parsed_content(item_id) for item_id in ids]


def running_workflow() -> ConfigWorkflow:
    """The workflow that is resolving the caller.

    MONAI gives a config no other way to learn where it lies, which is why pyproject.toml bounds its version.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if isinstance(owner := frame.f_locals.get("self"), ConfigWorkflow):
            return owner
        frame = frame.f_back
    raise InputError("The bundle's folder is unknown outside MONAI's bundle runner. Set `bundle_root` to it.")


def running_config() -> dict[str, Any]:
    """The running config with the user's overrides, unresolved."""
    return cast(dict[str, Any], running_workflow().parser.config)


def bundle_root() -> str:
    """The bundle whose config is running, so that a copy never falls back on another folder's weights."""
    return str(Path(running_workflow().config_root_path).resolve().parent)


def start() -> None:
    """Refuse outdated configs and misspelt options, and let an input error end the run with its message alone."""
    report_input_errors()
    config = running_config()
    _refuse_outdated_settings(config)
    _refuse_unused_settings(config)
    _refuse_false_as_text(config)
    if isinstance(device := config.get("device"), str) and not device.startswith(("$", "@")):
        check_device(device)


def inference_items(dataset_dir: Folders) -> list[dict[str, Any]]:
    if dataset_dir is None:
        raise InputError("No scans to work on: give --dataset_dir with a scan or a folder of scans.")
    studies = [read_study(folder) for folder in folders_of(dataset_dir)]
    for study in studies:
        say_notes(study.path, study.remarks)
    entries = {source_of(entry): entry for study in studies for entry in study.entries}
    return [{"image": entry, "source": source} for source, entry in entries.items()]


def left_on_cpu(batch: dict[str, Any], *_: object) -> tuple[torch.Tensor, torch.Tensor | None]:
    """An evaluator's `prepare_batch`. The inferers send the device only what their networks see, a part at a time."""
    return batch["image"], batch.get("label")


def folders_of(folders: Folders) -> list[Path]:
    listed = folders if isinstance(folders, list | tuple) else [folders]
    return [Path(str(folder)).expanduser() for folder in listed if folder is not None]


def report_input_errors() -> None:
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _report


def _refuse_outdated_settings(config: dict[str, Any]) -> None:
    current = migrated(config, config.get("_meta_", {}).get("name", ""))
    if not (keys := [key for key in config if current.get(key) != config[key]]):
        return
    bundle = BundleFolder(Path(bundle_root()))
    if bundle.config("metadata.json").is_file():
        bundle.check_is_current()
    raise InputError(
        f"An option or overlay gives {', '.join(keys)} a setting of an earlier version. Remove it; CHANGELOG.md lists "
        "the settings that are gone."
    )


def _refuse_unused_settings(config: dict[str, Any]) -> None:
    used = set(re.findall(r"[@%](\w+)", repr(config))) | _ENTRY_POINTS
    for key in config.keys() - used:
        guess = difflib.get_close_matches(key, config.keys() & used, 1)
        advice = f"Did you mean --{guess[0]}?" if guess else "The settings are at the top of the config file."
        raise InputError(f"--{key} is not a setting of this config. {advice}")


def _refuse_false_as_text(value: Any, keys: tuple[str, ...] = ()) -> None:
    """The command line takes `false` for text, and any text counts as true."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_false_as_text(item, (*keys, str(key)))
    elif isinstance(value, str) and value.lower() == "false" and {"_disabled_", "_meta_"}.isdisjoint(keys):
        option = f"--{'::'.join(keys)}"
        raise InputError(f"{option} is the text '{value}', which would count as true. Write {option} False.")


def _report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if cause := input_error_in(error):
        print(f"error: {cause}", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)
