"""What happens to a scan of an eye that has not changed."""

from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from lc_pore_bundle.preprocessing.lamina import box_around
from onh_core.records.pores import Lamina


def moved_in_depth(scan, shifts_um):
    """Each B-scan moved down by its own distance, to the nearest row. Rows that come into view repeat the edge's."""
    rows = np.arange(scan.pixels.shape[1])
    shifts = np.round(shifts_um / scan.spacing.depth_um).astype(int)
    moved = [bscan.take(rows - shift, 0, mode="clip") for bscan, shift in zip(scan.pixels, shifts, strict=True)]
    return replace(scan, pixels=np.stack(moved))


def jittered(scan, rng, deviation_um=20):
    return moved_in_depth(scan, rng.normal(0, deviation_um, len(scan.pixels)))


def jumped(scan, rng, jump_um=110):
    """One jump, in the middle third of the B-scans."""
    after = np.arange(len(scan.pixels)) >= rng.uniform(1, 2) * len(scan.pixels) / 3
    return moved_in_depth(scan, (after - 0.5) * jump_um * rng.choice([-1, 1]))


def blanked(scan, rng):
    """Two B-scans of the middle third are black; half of the time they are neighbours."""
    pixels, third = scan.pixels.copy(), len(scan.pixels) // 3
    first = rng.integers(third, 2 * third)
    pixels[[first, first + 1 if rng.random() < 0.5 else rng.integers(third, 2 * third)]] = 0
    return replace(scan, pixels=pixels)


def with_noise(scan, rng, grey_levels):
    """White Gaussian noise added to the grey levels."""
    _, rows, ascans = scan.pixels.shape
    stock = grey_levels * rng.standard_normal((rows + 200, ascans + 200), np.float32)
    windows = (
        stock[top : top + rows, left : left + ascans] for top, left in rng.integers(200, size=(len(scan.pixels), 2))
    )
    noisy = [
        (bscan + window).round().clip(0, 255).astype(np.uint8)
        for bscan, window in zip(scan.pixels, windows, strict=True)
    ]
    return replace(scan, pixels=np.stack(noisy))


# The grain of a real en-face OCT plane: its deviation in grey levels, and where its autocorrelation falls to a half.
REAL_GRAIN, GRAIN_LATERAL_UM, GRAIN_AXIAL_UM = 21.0, 20.0, 16.0
# How much darker than their surround that plane's pores are, in grey levels.
REAL_PORE_CONTRAST = 49.0


def draw_grain(scan, rng):
    """Noise of unit deviation with the real grain's correlation. It shares no code with the simulator's grain."""
    spacing = scan.spacing
    half_widths = (GRAIN_LATERAL_UM / spacing.bscan_um, GRAIN_AXIAL_UM / spacing.depth_um)
    half_widths += (GRAIN_LATERAL_UM / spacing.ascan_um,)
    spectrum = fft.rfftn(rng.standard_normal(scan.pixels.shape, np.float32))
    spectrum = ndimage.fourier_gaussian(spectrum, np.divide(half_widths, 2 * np.log(2) ** 0.5), scan.pixels.shape[2])
    grain = fft.irfftn(spectrum, scan.pixels.shape)
    return grain / grain[:, ::4, ::4].std()


def add_grain(scan, grain, grey_levels=REAL_GRAIN):
    """Add `draw_grain`'s noise to every voxel."""
    return replace(scan, pixels=(scan.pixels + np.float32(grey_levels) * grain).round().clip(0, 255).astype(np.uint8))


def measure_contrast(eye):
    """The mean difference in grey levels between the visible pores and the beams within 25 um of them."""
    box = box_around(Lamina(eye.lamina, eye.lamina_floor).corners(), eye.scan)
    rows, spacing = np.arange(box[1].start, box[1].stop)[:, None], eye.scan.spacing
    is_visible = (rows >= eye.lamina[box[::2]][:, None] + 2) & (rows < eye.lamina_floor[box[::2]][:, None])
    is_pore, pixels = eye.pathways[box] > 0, eye.scan.pixels[box]
    size = (2 * round(25 / spacing.bscan_um) + 1, 1, 2 * round(25 / spacing.ascan_um) + 1)
    is_ring = ndimage.maximum_filter(is_pore & is_visible, size) & ~is_pore
    return float(pixels[is_ring & is_visible].mean() - pixels[is_pore & is_visible].mean())


def match_real_grain(eye):
    """The grain, in grey levels, that is as strong beside this eye's pores as the real plane's is beside its own."""
    return REAL_GRAIN * measure_contrast(eye) / REAL_PORE_CONTRAST
