"""Labels as people make them: points in pores, and surfaces."""

from onh_core.labels.names import find_points, find_surfaces
from onh_core.labels.points import Points, count_points, read_points, write_points
from onh_core.labels.surfaces import SurfaceLabels, read_surfaces

__all__ = [
    "Points",
    "SurfaceLabels",
    "count_points",
    "find_points",
    "find_surfaces",
    "read_points",
    "read_surfaces",
    "write_points",
]
