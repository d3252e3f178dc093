"""Single en-face OCT planes of a lamina: round pores in a grain that is nearly as large as they are.

In one plane, a faint pore and a dark spot of the grain look alike. So the labels follow the image, as a grader's would:
a pore counts if it stands out of the grain, and a spot of grain that stands out as much is neither hit nor miss.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from scipy import ndimage, spatial, special, stats

from onh_core.simulator.draw import Draw
from onh_core.simulator.en_face import (
    IMAGE_SIZE,
    PIXEL_UM,
    SimulatedPicture,
    draw_cells,
    draw_field,
    draw_lamina_mask,
    draw_vessels,
)
from onh_core.simulator.eye import SimulatedEye
from onh_core.simulator.mesh import draw_mesh

# A clear pore's mean contrast reaches these multiples of the grain's standard deviation, of the image's, and of the
# contrast of the image's best pores.
_MIN_CONTRAST_TO_GRAIN, _MIN_CONTRAST_TO_IMAGE, _MIN_CONTRAST_TO_BEST = 1.5, 0.22, 0.38
_MIN_CONTRAST = 10.0  # grey levels
_MIN_PIXEL_COUNT, _MIN_BEAM_PIXEL_COUNT = 4, 200
# A pore that reaches this fraction of those limits is ignored, and a fainter one is background.
_IGNORED_FRACTION = 0.7
# A dark spot is ignored if, smoothed by `_SPOT_SIGMA_UM`, it reaches this multiple of a clear pore's least contrast.
_SPOT_SIGMA_UM, _SPOT_FACTOR = 8.0, 1.15
_BACKGROUND_SIGMA_UM = 36.0
# Blur darkens the ring around a pore, so its contrast against that ring is scaled up.
_RING_FACTOR = 1.25


def simulate_oct_plane(seed: int) -> SimulatedPicture:
    """Draw a random plane. It is not physical, only varied around the statistics of real OCT."""
    draw = Draw(seed, 8, "train")
    rng = draw.rng
    oval, cover = draw_lamina_mask(draw), _draw_shadows(draw)
    shadow = 1 - cover * draw.uniform(0.5, 1)
    if draw.chance(0.2):  # the plane cuts the cup
        oval = oval * special.expit((_draw_radii(draw) - draw.uniform(10, 40)) / draw.uniform(1, 6))
    ids, inside_um, darkness = _draw_pores(draw)
    darkness = ndimage.gaussian_filter(darkness, draw.uniform(2.5, 7) / PIXEL_UM) * oval * shadow

    grain, beam_grey = draw.rng.triangular(5, 20, 29), draw.uniform(120, 215)
    contrast = min(grain * draw.log(2.3, 6), 0.7 * beam_grey)
    beams = beam_grey * np.exp(draw.uniform(0.02, 0.16) * draw_field(rng, draw.uniform(20, 60)))
    surround = beam_grey * _draw_surround(draw)
    clean = (surround + oval * (beams - surround)) * (1 - draw.uniform(0.4, 0.8) * (1 - shadow))
    noise = _draw_grain(draw) * grain * (clean.clip(1) / beam_grey) ** draw.uniform(0, 1)
    grey = 255 * (np.clip(clean - contrast * darkness + noise, 0, 255) / 255) ** draw.log(0.8, 1.4)
    if draw.chance(0.4):  # B-scans lie further apart than A-scans
        row_count = round(IMAGE_SIZE * PIXEL_UM / draw.uniform(7, 17))
        coarse = Image.fromarray(grey.astype(np.float32)).resize((IMAGE_SIZE, row_count), Image.Resampling.BOX)
        grey = np.asarray(coarse.resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling(int(rng.choice([0, 2, 2, 3])))))
    share = np.clip(0.5 + inside_um / PIXEL_UM, 0, 1)
    return _label_plane(grey.clip(0, 255).round().astype(np.uint8), ids, share, (oval > 0.6) & (cover < 0.15))


def cut_oct_planes(eye: SimulatedEye, count: int, rng: np.random.Generator) -> Iterator[SimulatedPicture]:
    """Cut `count` planes through the visible lamina of a raster, and label them as `simulate_oct_plane` does."""
    spacing = eye.scan.spacing
    step = PIXEL_UM / np.array([spacing.bscan_um, spacing.ascan_um], float)
    offsets = (np.indices((IMAGE_SIZE, IMAGE_SIZE)) - IMAGE_SIZE / 2) * step[:, None, None]
    for bscan, ascan in rng.choice(np.argwhere(eye.lamina >= 0), count):
        row = int(rng.uniform(eye.lamina[bscan, ascan], eye.lamina_floor[bscan, ascan] - 1))
        grid = offsets + np.array([bscan, ascan])[:, None, None]
        is_lamina = (eye.lamina <= row) & (row < eye.lamina_floor)
        pixels, share, ids, lamina_mask = (
            ndimage.map_coordinates(plane, grid, order=order, mode="mirror")
            for plane, order in (
                (eye.scan.pixels[:, row], 1),
                ((eye.pathways[:, row] > 0).astype(np.float32), 1),
                (eye.pathways[:, row], 0),
                (is_lamina, 0),
            )
        )
        nearest = ndimage.distance_transform_edt(ids == 0, return_distances=False, return_indices=True)
        yield _label_plane(pixels, ids[tuple(nearest)], share, lamina_mask)


def _label_plane(pixels: np.ndarray, ids: np.ndarray, share: np.ndarray, lamina_mask: np.ndarray) -> SimulatedPicture:
    """Grade each pore by its contrast in `pixels`. `ids` names the nearest pore, and `share` is its coverage."""
    grey, is_pore = pixels.astype(np.float32), share > 0.5
    is_beam = share == 0
    if np.count_nonzero(is_beam & lamina_mask) < _MIN_BEAM_PIXEL_COUNT:
        return SimulatedPicture(pixels, np.zeros_like(ids), np.zeros_like(share), (share > 0) & lamina_mask)

    def compute_means(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return np.bincount(ids[mask], values[mask], len(pixel_counts)) / np.bincount(
            ids[mask], None, len(pixel_counts)
        ).clip(1)

    total, weight = (
        ndimage.gaussian_filter(is_beam * field, _BACKGROUND_SIGMA_UM / PIXEL_UM, truncate=2.5)
        for field in (grey, np.float32(1))
    )
    darkness = (total + 1e-3 * grey) / (weight + 1e-3) - grey
    pixel_counts = np.bincount(ids[is_pore & lamina_mask], minlength=ids.max() + 1)
    # The ring is the nearer reference in a shadow or at the lamina's edge, and the background the less noisy one.
    is_ring = is_beam & ndimage.binary_dilation(is_pore, iterations=4)
    ring_contrast = compute_means(grey, is_ring) - compute_means(grey, is_pore)
    contrast = np.minimum(compute_means(darkness, is_pore), _RING_FACTOR * ring_contrast) * (pixel_counts > 0)
    grain = stats.median_abs_deviation(darkness[is_beam & lamina_mask], scale="normal")
    min_contrast = max(_MIN_CONTRAST_TO_GRAIN * grain, _MIN_CONTRAST_TO_IMAGE * grey.std(), _MIN_CONTRAST)
    if (contrast >= min_contrast).any():
        min_contrast = max(min_contrast, _MIN_CONTRAST_TO_BEST * np.percentile(contrast[contrast >= min_contrast], 90))
    grade = np.minimum(contrast / min_contrast, pixel_counts / _MIN_PIXEL_COUNT)[ids]
    is_clear = (grade >= 1) & (share > 0)
    is_spot = (
        ndimage.gaussian_filter(darkness * (lamina_mask & ~is_clear), _SPOT_SIGMA_UM / PIXEL_UM)
        > _SPOT_FACTOR * min_contrast
    )
    ignored = ndimage.binary_dilation(is_spot, iterations=2) | ((grade >= _IGNORED_FRACTION) & (share > 0))
    ignored &= ~ndimage.binary_dilation(is_clear)
    return SimulatedPicture(pixels, ids * (is_clear & is_pore), share * is_clear, ignored)


def _draw_radii(draw: Draw, spread: float = 25) -> np.ndarray:
    """Return each pixel's distance, in pixels, from a random point near the middle, with lumpy contours."""
    centre, stretch = draw.rng.normal(IMAGE_SIZE / 2, spread, (2, 1, 1)), draw.rng.uniform(0.8, 1.2, (2, 1, 1))
    return np.hypot(*((np.indices((IMAGE_SIZE, IMAGE_SIZE)) - centre) * stretch)) + 3 * draw_field(draw.rng, 30)


def _draw_shadows(draw: Draw) -> np.ndarray:
    """Return how far vessels cover each pixel, in 0..1: a tree of them, one that crosses the plane, both or none."""
    rng = draw.rng
    cover = draw_vessels(draw, IMAGE_SIZE / 2 + rng.normal(0, 80, 2))[0] * draw.chance(0.45)
    for _ in range(rng.choice([0, 1, 1, 2])):
        y, x = np.indices((IMAGE_SIZE, IMAGE_SIZE)) - rng.uniform(0.2, 0.8, (2, 1, 1)) * IMAGE_SIZE
        angle = draw.uniform(0, np.pi)
        distance = y * np.cos(angle) + x * np.sin(angle) + draw.uniform(2, 12) * draw_field(rng, 80)
        cover = np.maximum(cover, np.abs(distance) < draw.log(2, 11))
    return ndimage.gaussian_filter(cover.astype(np.float32), draw.uniform(0.7, 2.5))


def _draw_pores(draw: Draw) -> tuple[np.ndarray, ...]:
    """Return the nearest pore's id, the distance inside it in micrometres, and its darkness in about 0..1."""
    rng = draw.rng
    # Pores often show on one side only.
    openness = special.expit(draw.uniform(0, 2.5) * draw_field(rng, draw.uniform(35, 90)) + draw.uniform(0.5, 3))
    if draw.chance(0.12):
        ids, inside_um, darkness = draw_cells(draw, draw_mesh(draw))
        return ids + 1, inside_um, darkness * openness
    diameter_um = draw.log(22, 52)
    centres = rng.uniform(0, IMAGE_SIZE, (int(draw.log(0.07, 0.6) * (IMAGE_SIZE * PIXEL_UM / diameter_um) ** 2), 2))
    too_close = spatial.KDTree(centres).query_pairs(
        draw.uniform(1.1, 1.5) * diameter_um / PIXEL_UM, output_type="ndarray"
    )
    centres = np.delete(centres, too_close[:, 1], axis=0)
    count = len(centres)
    radius_um = np.clip(diameter_um * np.exp(rng.normal(0, draw.uniform(0.15, 0.4), count)), 10, 85) / 2
    stretch = np.sqrt(1 + draw.uniform(0.1, 1.3) * rng.random(count))
    angle = draw.uniform(0, np.pi) * draw.chance(0.6) + rng.normal(0, draw.log(0.3, 3), count)
    strength = 1 - draw.uniform(0.15, 0.85) * rng.random(count)

    grid = np.indices((IMAGE_SIZE, IMAGE_SIZE)) + draw.uniform(0.1, 0.7) * np.stack([draw_field(rng, 4) for _ in "yx"])
    grid = np.moveaxis(grid, 0, -1)
    near = spatial.KDTree(centres).query(grid, [1, 2])[1].clip(0, count - 1)
    y_um, x_um = np.moveaxis(grid[:, :, None] - centres[near], -1, 0) * PIXEL_UM
    cos, sin = np.cos(angle)[near], np.sin(angle)[near]
    along_um, across_um = (x_um * cos + y_um * sin) / stretch[near], (y_um * cos - x_um * sin) * stretch[near]
    depths_um = radius_um[near] - np.hypot(along_um, across_um)
    index = np.take_along_axis(near, depths_um.argmax(-1, keepdims=True), -1)[..., 0]
    # A beam stays between two pores that would overlap.
    inside_um = np.minimum(depths_um.max(-1), np.ptp(depths_um, axis=-1) / 2 - 4)
    darkness = np.clip(0.5 + inside_um / PIXEL_UM, 0, 1) * strength[index]
    if draw.chance(0.7):
        # A real pore's edge is as soft as the grain, so sharpness must not be what tells them apart.
        profiles = 0.5 ** np.minimum(1 - depths_um / radius_um[near], 4) ** draw.uniform(1.7, 3)
        darkness = 1.25 * (profiles * strength[near]).max(-1)
    return index + 1, inside_um, darkness * openness


def _draw_surround(draw: Draw) -> np.ndarray:
    """Return the tissue around the lamina, relative to the beams' grey level: dark, with bright arcs of sclera."""
    rng = draw.rng
    surround = draw.log(0.08, 0.7) * np.exp(draw.uniform(0.05, 0.35) * draw_field(rng, draw.uniform(8, 40)))
    for _ in range(rng.integers(3)):
        ring = np.exp(-(((_draw_radii(draw, 12) - draw.uniform(55, 95)) / draw.log(2.5, 12)) ** 2))
        surround += draw.uniform(0.2, 0.8) * ring * special.expit(3 * draw_field(rng, 70))
    return surround.clip(0, 1.1)


def _draw_grain(draw: Draw) -> np.ndarray:
    """Return noise of unit standard deviation: coarse grain, fine speckle, and streaks along the B-scans."""
    rng = draw.rng
    white = rng.standard_normal((2, IMAGE_SIZE, IMAGE_SIZE), np.float32)
    sigma = draw.uniform(4, 14) / PIXEL_UM * draw.log(0.8, 1.25) ** np.array([1, -1])
    coarse = ndimage.gaussian_filter(white[0], sigma, mode="wrap")
    fine = ndimage.gaussian_filter(white[1], draw.uniform(0.3, 0.8), mode="wrap")
    noise = coarse / coarse.std() + draw.log(0.1, 1.3) * fine / fine.std()
    noise += draw.uniform(0, 1.2) * draw_field(rng, draw.log(8, 60), draw.uniform(1.3, 4)) * draw.chance(0.8)
    noise += draw.uniform(0, 0.9) * draw_field(rng, draw.uniform(7, 16)) * draw.chance(0.5)
    if draw.chance(0.35):  # thin dark creases between ragged bright patches
        creases = np.abs(draw_field(rng, draw.uniform(5, 16), draw.uniform(4, 9)))
        noise += draw.uniform(0.3, 1.6) * (creases - creases.mean())
    if draw.chance(0.25):  # fibres that cross the B-scans
        fibres = draw_field(rng, draw.log(8, 30), draw.uniform(2, 4))
        noise += draw.uniform(0.2, 0.9) * ndimage.rotate(
            fibres, draw.uniform(0, 180), reshape=False, order=1, mode="mirror"
        )
    noise += draw.uniform(0, 0.5) * draw_field(rng, 300, draw.uniform(1, 3)) * draw.chance(0.4)
    # On a logarithmic display, speckle has a longer tail on the dark side.
    skew = draw.normal(-0.04, 0.07)
    noise = noise / noise.std()
    return noise + skew * (noise**2 - 1)
