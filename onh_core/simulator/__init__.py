"""Seeded optic nerve heads with known surfaces and pores."""

from onh_core.simulator.eye import SimulatedEye, simulate_eye
from onh_core.simulator.protocol import CIRRUS_CUBE, SPECTRALIS_CIRCLE, SPECTRALIS_RADIAL, SPECTRALIS_RASTER, Protocol
from onh_core.simulator.visit import Deformation, Visit, draw_visit

__all__ = [
    "CIRRUS_CUBE",
    "SPECTRALIS_CIRCLE",
    "SPECTRALIS_RADIAL",
    "SPECTRALIS_RASTER",
    "Deformation",
    "Protocol",
    "SimulatedEye",
    "Visit",
    "draw_visit",
    "simulate_eye",
]
