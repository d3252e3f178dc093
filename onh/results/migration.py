"""A result folder of version 0.1.0, which has no `analysis.npz`, put together from its other files."""

import itertools
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from onh.measures.record import Measures
from onh.report.page import data_of
from onh.results.stored import Stored
from onh_core.records.pores import Findings, Lamina, Pores
from onh_core.records.scan import AXES, Grid, Scan, Spacing
from onh_core.records.surfaces import Surfaces, tissue_mask

_SETTINGS = ("version", "cup_offset_um", "axial_length_mm", "fovea_angle_deg", "scan_fingerprint", "ilm_m", "pore_m")
_NOTES_OF_THE_DISC = ("Sectors follow", "The BMO does not follow")


def read_first_format(folder: Path) -> Stored:
    """It lacks the lamina's floor, the B-scans' positions and, after a review, the model's own pores."""
    record, data = json.loads((folder / "measures.json").read_bytes()), data_of(folder / "report.html")
    if record["format_version"] != 1:
        raise ValueError(f"its format_version is {record['format_version']}, not 1")
    shape, keys = tuple(data["shape"]), list(record)[2 : list(record).index("eye")]
    measures = Measures({key: record[key] for key in keys}, record["withheld"])
    automatic = measures
    if record["reviewed"]:
        values = {key: record[f"automatic_{key}"] for key in keys}
        empty = [key for key in keys if values[key] is None]
        automatic = Measures(values, {key: measures.withheld.get(key, "withheld before the review") for key in empty})

    arrays = dict(np.load(folder / "surfaces.npz")) if data["bscans"] else {}
    has_pores = record["pore_model_sha256"] is not None
    pores = _pores(folder / "pores.csv") if has_pores else None
    grid, ids = _grid(folder, shape, arrays.get("ilm"), pores)
    scan = Scan(
        np.zeros((0, 0, 0), np.uint8),
        Spacing(record["bscan_um"], record["depth_um"], record["ascan_um"], record["spacing_source"]),
        eye=record["eye"],
        pattern=record["pattern"],
        en_face=not data["bscans"],
        grid=grid,
        name=record["scan"],
        notes=tuple(note for note in record["notes"] if not note.startswith(_NOTES_OF_THE_DISC)),
    )
    findings = None
    if pores is not None:
        anterior = arrays.get("lamina", np.zeros(shape[::2], np.float32))
        lamina = Lamina(anterior, anterior + (shape[1] if scan.en_face else np.float32("nan")))
        corners = [np.array(data["planes"]["box"]).T - [[0], [1]]] if data["planes"] else [np.zeros((1, 3), int)]
        inside = np.concatenate([*corners, np.argwhere(ids)])
        bscans, depths, ascans = map(slice, inside.min(axis=0).tolist(), (inside.max(axis=0) + 1).tolist())
        box = (bscans, depths, ascans)
        findings = Findings(lamina, pores, box, ids[box].astype(np.int32), measures.withheld.get("pathway_count"))
    settings = {key: value for key, value in record.items() if key.startswith(_SETTINGS)}
    surfaces = _surfaces(arrays, data["bscans"]["ends"]) if "ilm" in arrays else None
    return Stored(scan, surfaces, findings, settings, data["review"] or None, measures, automatic, shape)


def _surfaces(arrays: dict[str, np.ndarray], ends: list[Any]) -> Surfaces:
    """The file has the fitted disc, and the report each B-scan's own opening."""
    disc = np.zeros_like(arrays["disc"])
    for line, own in zip(disc, ends, strict=True):
        if own:
            line[round(own[0][0] + 0.5) : round(own[1][0] + 0.5)] = True
    rows = {name: arrays.get(f"automatic_{name}", arrays[name]) for name in ("ilm", "bm")}
    return Surfaces(rows, arrays["confidence"], disc, arrays["rpe"])


def _pores(path: Path) -> Pores:
    table = np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))
    columns: dict[str, Any] = {field.name: np.full(len(table), np.nan) for field in fields(Pores)}
    columns |= {name: table[name] for name in columns.keys() & set(table.dtype.names or ())}
    columns |= {"voxels": np.column_stack([table[axis] for axis in AXES]), "pathway": table["pathway"].astype(int)}
    return Pores(**columns)


def _grid(folder: Path, shape: tuple[int, ...], ilm: np.ndarray | None, pores: Pores | None) -> tuple[Grid, np.ndarray]:
    """How the masks lie in their files, which is the way that agrees with the tables, and the pathways' ids."""
    image: Any = nibabel.load(folder / ("tissue.nii.gz" if pores is None else "pores.nii.gz"))
    volume = np.asarray(image.dataobj)
    tissue = None if ilm is None else np.asarray(nibabel.load(folder / "tissue.nii.gz").dataobj)  # type: ignore[attr-defined]
    expected = None if ilm is None else tissue_mask(ilm, shape[1])[::3, ::3, ::3]

    def disagreement(grid: Grid) -> int:
        count = 0 if tissue is None else np.count_nonzero(grid.from_file(tissue)[::3, ::3, ::3] != expected)
        if pores is not None:
            count += np.count_nonzero(
                grid.from_file(volume)[tuple(np.round(pores.voxels).astype(int).T)] != pores.pathway
            )
        return int(count)

    flips = [flipped for count in range(4) for flipped in itertools.combinations(AXES, count)]
    grids = (Grid(axes, flipped, image.affine) for axes in itertools.permutations(AXES[::-1]) for flipped in flips)
    grid = min((grid for grid in grids if grid.from_file(volume).shape == shape), key=disagreement)
    return grid, grid.from_file(volume)
