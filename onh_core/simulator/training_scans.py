"""The simulated scans that surface networks learn from: a few B-scans an eye, at the sampling of some device."""

import numpy as np

from onh_core.simulator.eye import SimulatedEye, simulate_eye
from onh_core.simulator.protocol import Protocol
from onh_core.simulator.variety import varied_changes


def simulate_training_scan(seed: int, varied: bool = False) -> SimulatedEye:
    """Mostly through the disc. With `varied`, some are circles, weak single frames, or eyes with few nerve fibres."""
    rng = np.random.default_rng(seed)
    protocol, changes = _draw_lines(rng), {}
    if varied:
        if rng.random() < 0.5:
            changes = varied_changes(seed)
        if rng.random() < 0.2:
            protocol = _draw_circle(rng)
        if rng.random() < 0.2:
            changes |= {"frames": float(rng.choice([1, 1, 2])), "noise": 0.005 * 16 ** rng.random()}
        if rng.random() < 0.25:
            changes["rnfl_um"] = rng.uniform(15, 60)
    return simulate_eye(seed, protocol, changes=changes)


def _draw_lines(rng: np.random.Generator) -> Protocol:
    depth_um, width_um = rng.uniform(3, 5.2), rng.uniform(3200, 7000)
    ascans = int(rng.choice([200, 384, 512, 512, 768, 768]))
    shape, ascan_um = (8, 496, ascans), width_um / ascans
    kind = rng.random()
    if kind < 0.4:
        return Protocol(shape, None, depth_um, ascan_um, "radial", (rng.normal(0, 100), rng.normal(0, 100)))
    if kind < 0.95:
        return Protocol(
            shape, rng.uniform(150, 290), depth_um, ascan_um, "raster", (rng.normal(0, 300), rng.normal(0, 200))
        )
    return Protocol(shape, 150, depth_um, ascan_um, "raster", (-4500, 500))


def _draw_circle(rng: np.random.Generator) -> Protocol:
    ascans, diameter_um = int(rng.choice([512, 768, 768, 1024])), rng.uniform(3200, 4800)
    centre_um = (rng.normal(0, 100), rng.normal(0, 100))
    return Protocol((2, 496, ascans), None, rng.uniform(3, 5.2), np.pi * diameter_um / ascans, "circle", centre_um)
