"""The models that a cohort has adopted. They lie among its results, and every later run uses them."""

import json
from pathlib import Path

from onh_core.errors import InputError
from onh_core.inference.model_folder import BundleFolder
from onh_core.output import whole_file
from onh_core.study.results import OWN_FOLDER, Store

# In the cohort's directory. Each model that was adopted has a directory in it.
ADOPTED = "adopted_models"
BUNDLES = {"ilm": "ilm_bundle", "pore": "lc_pore_bundle"}
_RECORD = "adopted.json"


def read_adopted_models(output_directory: Path) -> dict[str, Path]:
    """Return the directory of each adopted model, by its kind: a key of `BUNDLES`.

    Raises:
        InputError: if the record is damaged.
    """
    path = output_directory / OWN_FOLDER / _RECORD
    if not path.is_file():
        return _find_models_in_use(output_directory)
    try:
        return {kind: output_directory / ADOPTED / name for kind, name in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path}: cannot be read ({error}); expected the adopted models' names. Remove it.") from error


def write_adopted_models(output_directory: Path, models: dict[str, Path]) -> None:
    """Record the adopted models. `models` are directories in `ADOPTED`, by their kinds."""
    with whole_file(output_directory / OWN_FOLDER / _RECORD) as temporary_path:
        temporary_path.write_text(json.dumps({kind: path.name for kind, path in models.items()}), "utf-8")


def update_adopted_models(output_directory: Path, requested: dict[str, Path | None]) -> None:
    """End the adoption of each model for which another was requested. An earlier adopted model is adopted again.

    Args:
        output_directory: the results.
        requested: by kind, the directory of the model that was asked for, or None for the shipped one.
    """
    before, directory = read_adopted_models(output_directory), (output_directory / ADOPTED).resolve()
    after = {kind: path for kind, path in before.items() if kind not in requested} | {
        kind: path.resolve() for kind, path in requested.items() if path and path.resolve().parent == directory
    }
    if after != before or (before and not (output_directory / OWN_FOLDER / _RECORD).exists()):
        write_adopted_models(output_directory, after)


def _find_models_in_use(output_directory: Path) -> dict[str, Path]:
    """Version 0.2.0 kept no record. Of the adopted models that made some of the results, this takes the latest."""
    bundles = [BundleFolder(path) for path in output_directory.glob(f"{ADOPTED}/*")]
    bundles = sorted((one for one in bundles if one.weights.is_file()), key=lambda one: one.weights.stat().st_mtime_ns)
    receipts = Store(output_directory).receipts() if bundles and (output_directory / OWN_FOLDER).is_dir() else ()
    in_use = {(kind, receipt.line.get(f"{kind}_model_sha256")) for receipt in receipts for kind in BUNDLES}
    return {kind: one.root for one in bundles for kind in BUNDLES if (kind, one.checksum) in in_use}
