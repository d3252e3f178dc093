"""The BMO's points and the rim and RNFL profiles as tables, and any point's place about the BMO's centre."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from onh.analysis import Analysis
from onh.measures.disc import Sectors
from onh.measures.record import SECTORS
from onh_core.output import write_columns

Columns = dict[str, np.ndarray]


def write_profiles(folder: Path, analysis: Analysis) -> None:
    """Each table is written where the scan has what it holds."""
    disc, rnfl = analysis.disc, analysis.rnfl
    if disc and disc.bmo and disc.rim:
        points = {"bscan": disc.bmo.point_bscans} | _placed(analysis, disc.bmo.points_um)
        write_columns(folder / "bmo_points.csv", points)
        rim = _placed(analysis, np.where(disc.bmo.known[:, None], disc.bmo.ring_um, np.nan))
        rim |= _angles(disc.sectors, disc.bmo.outline.xy_um)
        write_columns(folder / "rim_profile.csv", _by_angle(rim | {"bmo_mrw_um": disc.rim.width_um}))
    if rnfl and rnfl.directions is not None and rnfl.thickness_um is not None:
        x_um, y_um = rnfl.directions.T * (rnfl.diameter_um or np.nan) / 2
        curve = {"x_um": x_um, "y_um": y_um} | _angles(rnfl.sectors, rnfl.directions)
        write_columns(folder / "rnfl_profile.csv", _by_angle(curve | {"rnfl_um": rnfl.thickness_um}))


def placed_voxels(analysis: Analysis, voxels: np.ndarray) -> Columns:
    """For (n, 3) voxels as (bscan, depth, ascan). The columns are empty where the scan has no BMO."""
    scan, disc = analysis.scan, analysis.disc
    if not (disc and disc.bmo and scan.spacing.depth_um):
        return _placed(analysis, np.full(voxels.shape, np.nan))
    bscan, depth, ascan = voxels.T.astype(float)
    x_um, y_um = (
        ndimage.map_coordinates(axis, [bscan, ascan], order=1, mode="nearest")
        for axis in np.moveaxis(disc.positions_um(scan), -1, 0)
    )
    # A surface's row is a pixel's upper edge, so a voxel's centre lies half a row deeper than its number.
    z_um = (depth + 0.5) * scan.spacing.depth_um - np.interp(bscan, np.arange(len(disc.shifts_um)), disc.shifts_um)
    return _placed(analysis, np.column_stack([x_um, y_um, z_um]))


def _placed(analysis: Analysis, points_um: np.ndarray) -> Columns:
    disc = analysis.disc
    bmo, sectors = (disc.bmo, disc.sectors) if disc else (None, None)
    x_um, y_um, z_um = (points_um - (bmo.centre_um if bmo else np.nan)).T
    below_um = bmo.plane.depth_um(points_um) if bmo else z_um
    place = {"x_um": x_um, "y_um": y_um, "z_um": z_um, "below_bmo_um": below_um}
    return place | _angles(sectors, points_um[:, :2])


def _angles(sectors: Sectors | None, xy_um: np.ndarray) -> Columns:
    if sectors is None:
        return {"angle_deg": np.full(len(xy_um), np.nan), "sector": np.full(len(xy_um), "")}
    names = np.array([sector.name for sector in SECTORS])
    return {"angle_deg": sectors.angle_deg(xy_um), "sector": names[sectors(xy_um)]}


def _by_angle(columns: Columns) -> Columns:
    order = np.argsort(columns["angle_deg"], kind="stable")
    return {name: values[order] for name, values in columns.items()}
