"""Small scans with known content, none symmetric, so that a swapped or mirrored axis cannot pass."""

from functools import cache

import numpy as np

from onh_core.records.scan import Scan, Spacing
from onh_core.simulator import Protocol, simulate_eye

PATIENT = "Müller-Secret"
SPACING = Spacing(30.0, 4.0, 12.0, "file")


def marked_scan(shape=(5, 7, 11), spacing=SPACING, eye="os", **fields):
    """Noise with one white corner."""
    pixels = np.random.default_rng(sum(shape)).integers(0, 200, shape, dtype=np.uint8)
    pixels[0, 0, -1] = 255
    return Scan(pixels, spacing, eye, **fields)


def tilted_sheet(shape=(9, 64, 40)):
    """Tissue under a plane that is tilted differently along the two lateral axes. `device_ilm` is its first row."""
    bscan, depth, ascan = np.indices(shape)
    ilm = 12 + bscan + ascan // 4
    pixels = np.where(depth >= ilm, 220 * np.exp((ilm - depth) / 14), 5).astype(np.uint8)
    return Scan(pixels, SPACING, "od", device_ilm=ilm[:, 0].astype(np.float32))


@cache
def simulated_scan(seed=1):
    return simulate_eye(seed, Protocol((32, 128, 72), 90.0, 14.0, 45.0)).scan


@cache
def simulated_protocol(seed=1):
    """One eye's 24 radials and its three circles, as four scans."""
    protocols = [Protocol((24, 128, 256), None, 14.0, 17.2, "radial")]
    protocols += [Protocol((1, 128, 256), None, 14.0, np.pi * size / 256, "circle") for size in (3500, 4100, 4700)]
    return [simulate_eye(seed, protocol).scan for protocol in protocols]


def raster_ends_um(scan):
    """(bscan, 2, 2) as Heidelberg stores them: the first B-scan lowest, each as long as all its A-scans."""
    bscans, _, ascans = scan.pixels.shape
    y_um = 5000 - np.arange(bscans) * (scan.spacing.bscan_um or 0)
    return np.array([[[1000, y], [1000 + ascans * scan.spacing.ascan_um, y]] for y in y_um])


def star_ends_um(bscans, length_um, first_deg=0.0):
    angles = np.radians(first_deg) + np.arange(bscans) * np.pi / bscans
    half = length_um / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    return 4000 + np.stack([-half, half], axis=1)


def ends_um(scan):
    """Where a scan's B-scans lie. A circle has its first A-scan and its centre."""
    bscans, _, ascans = scan.pixels.shape
    length_um = ascans * scan.spacing.ascan_um
    if scan.pattern == "circle":
        temporal = 1 if scan.eye == "os" else -1
        return np.array([[[4000 + temporal * length_um / (2 * np.pi), 4000], [4000, 4000]]] * bscans)
    if scan.pattern != "radial":
        return raster_ends_um(scan)
    if scan.positions_um is None:
        return star_ends_um(bscans, length_um)
    spans = scan.positions_um[:, 1] - scan.positions_um[:, 0]
    half = length_um / 2 * spans / np.linalg.norm(spans, axis=1, keepdims=True)
    return 4000 + np.stack([-half, half], axis=1)


def glaucoma_protocol(eye="od", first_deg=0.0, shape=(7, 110), scale=1.0):
    """A star of 24 B-scans, the first `first_deg` clockwise from x; circles of 3.5, 4.1 and 4.7 mm times `scale`."""
    ascans = shape[1]
    star_um = star_ends_um(24, 4400 * scale, first_deg)
    star = marked_scan(
        (24, *shape), Spacing(None, 4, 4400 * scale / ascans), eye, pattern="radial", positions_um=star_um
    )
    circles = [
        Scan(np.roll(star.pixels[:1], turn, 2), Spacing(None, 4, np.pi * across_um * scale / ascans), eye, "circle")
        for turn, across_um in enumerate((3500, 4100, 4700), 1)
    ]
    return [star, *circles]
