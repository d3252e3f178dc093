"""A dataset folder as the lists of items that MONAI's datasets take."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onh_core.errors import InputError
from onh_core.formats.entry import Entry
from onh_core.inference.runner import Folders, folders_of
from onh_core.labels import find_points, find_surfaces
from onh_core.study import describe_study, find_scans, split_by_subject
from onh_core.training import ranks
from onh_core.training.seen import Unseen, starting_fingerprints

Items = list[dict[str, Any]]

# Training draws simulator seeds below this, validation from it upward.
FIRST_VALIDATION_SEED = 1_000_000

_LABELS: dict[str, tuple[Callable[[Entry], Path | None], str]] = {
    "surfaces": (find_surfaces, "<name>.surfaces.csv, <name>.surfaces.npz or a mask"),
    "points": (find_points, "<name>.points.csv"),
}


@dataclass(frozen=True)
class Split:
    """Items are `{image, label, subject}` for a user's scans and `{seed}` for simulated eyes.

    Under torchrun, `validation` is this rank's share.
    """

    train: Items
    validation: Items
    simulated: Items
    description: str
    held_out: frozenset[str]

    def without_held_out(self, items: Items) -> Items:
        """Of further scans to learn from, those of the subjects that no rank validates on."""
        return [item for item in items if item["image"].subject not in self.held_out]


def split_dataset(
    labels: str,
    dataset_dir: Folders,
    validation_dir: Folders = None,
    validation_fraction: float = 0.2,
    simulated_eyes: int = 0,
    seed: int = 0,
) -> Split:
    """Hold out whole subjects, or those in `validation_dir`. With nobody to hold out, validate on simulated eyes.

    A subject that the starting weights were trained on is never validated on.
    """
    train = _labelled_entries(labels, dataset_dir)
    if validation_dir is None:
        train, validation = split_unseen(train, validation_fraction, seed)
    else:
        validation = _labelled_entries(labels, validation_dir)
        if both := {entry.subject for entry in train} & {entry.subject for entry in validation}:
            raise InputError(
                f"{validation_dir}: shares the subjects {', '.join(sorted(both))} with {dataset_dir}; expected none "
                "in both. Move them to one side, or leave out --validation_dir to split by subject."
            )
        validation = _of_unseen_subjects(validation, "so these are left out of validation")
    if not train and simulated_eyes < 1:
        raise InputError("Nothing to train on: give --dataset_dir, or --simulated_eyes above 0.")
    return make_split(_items(labels, train), _items(labels, validation), simulated_eyes)


def split_unseen(entries: list[Entry], validation_fraction: float, seed: int) -> tuple[list[Entry], list[Entry]]:
    unseen = Unseen(entries, starting_fingerprints())
    sides = split_by_subject(entries, validation_fraction, seed, unseen)
    unseen.report("so these are not held out")
    return sides


def _of_unseen_subjects(entries: list[Entry], consequence: str) -> list[Entry]:
    unseen = Unseen(entries, starting_fingerprints())
    subjects = set(filter(unseen, {entry.subject for entry in entries}))
    unseen.report(consequence)
    return [entry for entry in entries if entry.subject in subjects]


def make_split(train: Items, validation: Items, simulated_eyes: int) -> Split:
    held_out = frozenset(item["subject"] for item in validation)
    print("Validating on", f"the subjects {', '.join(sorted(held_out))}" if held_out else "simulated eyes")
    parts = [f"{len(train)} scans of {len({item['subject'] for item in train})} subjects"] if train else []
    parts += [f"{simulated_eyes} simulated eyes"] if simulated_eyes else []
    validation = validation or _seeds(FIRST_VALIDATION_SEED, min(max(simulated_eyes // 10, 1), 8))
    return Split(train, ranks.own_share(validation), _seeds(0, simulated_eyes), " and ".join(parts), held_out)


def scoring_items(labels: str, dataset_dir: Folders, simulated_eyes: int) -> Items:
    """Every labelled scan in the folder or, with none given, simulated eyes that no training has seen."""
    if dataset_dir is None:
        return _seeds(FIRST_VALIDATION_SEED, simulated_eyes)
    entries = _labelled_entries(labels, dataset_dir)
    _of_unseen_subjects(entries, "so the scores will flatter them")
    return _items(labels, entries)


def _labelled_entries(labels: str, folders: Folders) -> list[Entry]:
    find, expected = _LABELS[labels]
    entries = []
    for folder in folders_of(folders):
        print(describe_study(folder))
        scans = find_scans(folder)
        labelled = [entry for entry in scans if find(entry)]
        if not labelled:
            raise InputError(
                f"{folder}: none of its {len(scans)} scans has {labels}; expected {expected} beside a scan. "
                "`onh simulate` writes an example of the layout."
            )
        if len(labelled) < len(scans):
            print(f"Left out, with no {labels}: {', '.join(entry.name for entry in scans if entry not in labelled)}")
        entries += labelled
    return entries


def _items(labels: str, entries: list[Entry]) -> Items:
    return [{"image": entry, "label": str(_LABELS[labels][0](entry)), "subject": entry.subject} for entry in entries]


def _seeds(first: int, count: int) -> Items:
    return [{"seed": seed} for seed in range(first, first + count)]
