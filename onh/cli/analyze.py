"""Trace the ILM, find the pores, and write measures and a report."""

import argparse
from dataclasses import replace
from pathlib import Path

from onh.cli.arguments import add_scan_options, between, scan_options
from onh.cli.importing import quick_imports
from onh_core.errors import InputError

_SHIPPED = "shipped"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="a scan, or a folder of scans")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add("--only", choices=("ilm", "pores"), help="run one bundle alone")
    add("--device", choices=("cpu", "cuda"), help="default: cuda where there is one")
    add("--precision", choices=("float32",), help="default: half precision where the device has it, which is faster")
    model = (
        f"a training run's folder, or '{_SHIPPED}' (default: the model that --out has adopted, else the shipped one)"
    )
    add("--ilm-model", type=Path, metavar="FOLDER", help=model)
    add("--pore-model", type=Path, metavar="FOLDER", help="the same for pores")
    offset = "how far the cup plane lies in front of the BMO plane (default: 200)"
    add("--cup-offset-um", type=between(float, -1000, 1000), default=200.0, metavar="N", help=offset)
    length = "corrects a nominal lateral spacing, for scans that have no length in a manifest"
    add("--axial-length-mm", type=between(float, 10, 45), metavar="N", help=length)
    fovea = "turns the sectors to the fovea-BMO axis; negative where the fovea is inferior to the disc"
    add("--fovea-angle-deg", type=between(float, -45, 45), metavar="N", help=fovea)
    add("--no-review", dest="review", action="store_false", help="do not apply the scans' reviews")
    add("--no-motion-check", dest="motion_check", action="store_false", help="measure rasters as if the eye was still")
    add("--seg", action="store_true", help="for DICOM scans, also write a DICOM SEG, which names the patient")
    add("--meshes", action="store_true", help="also write the scan as NIfTI, and the ILM and lamina as PLY meshes")
    add_scan_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from onh_core.study import read_study
    from onh_core.study.manifest import ManifestIndex
    from onh_core.study.naming import say, say_notes
    from onh_core.study.subjects import describe_grouping, resolve_subjects

    requested = _get_requested_models(arguments)
    manifests = ManifestIndex()
    studies = [read_study(path, scan_options(arguments), manifests) for path in arguments.inputs]
    entries = [
        replace(entry, axial_length_mm=entry.axial_length_mm or arguments.axial_length_mm)
        for entry in resolve_subjects([entry for study in studies for entry in study.entries])
    ]

    with quick_imports():
        from onh.analysis import Analyzer
        from onh.cohort import Ranks, analyze_cohort
        from onh.cohort.adopted import read_adopted_models, update_adopted_models

    adopted = {kind: path for kind, path in read_adopted_models(arguments.out).items() if kind not in requested}
    for kind, path in adopted.items():
        if not path.is_dir():
            raise InputError(f"{path}: the adopted model is missing. Restore it, or give --{kind}-model {_SHIPPED}.")
    models = {**adopted, **requested}
    with Ranks.joined() as ranks:
        if ranks.leads:
            for study in studies:
                say_notes(study.path, study.remarks)
            for kind, path in adopted.items():
                say_notes(path, [f"this adopted model is used. Give --{kind}-model {_SHIPPED} to end that."])
            if len(entries) > 1:
                say(describe_grouping(entries))
        analyzer = Analyzer(
            arguments.only,
            ranks.device(arguments.device),
            models.get("ilm"),
            models.get("pore"),
            arguments.cup_offset_um,
            arguments.review,
            arguments.motion_check,
            arguments.precision,
        )
        if ranks.leads:
            update_adopted_models(arguments.out, requested)
        return int(analyze_cohort(entries, arguments.out, analyzer, ranks, arguments.seg, meshes=arguments.meshes) > 0)


def _get_requested_models(arguments: argparse.Namespace) -> dict[str, Path | None]:
    """By kind, each model that the command names. None stands for the shipped one."""
    requested: dict[str, Path | None] = {}
    for kind, path in (("ilm", arguments.ilm_model), ("pore", arguments.pore_model)):
        if path and not path.is_dir() and str(path) != _SHIPPED:
            raise InputError(f"{path}: no such folder. Give the folder that a training run wrote under runs/.")
        if path:
            requested[kind] = path if path.is_dir() else None
    return requested
