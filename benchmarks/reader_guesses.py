"""Error counts of what the readers infer from pixels: orientation, fundus panels and radial scans.

ONH_DATA=... python -m benchmarks.reader_guesses [orientation] [panels] [patterns]
"""

from collections import Counter, defaultdict

import numpy as np
from PIL import Image

from benchmarks.reporting import DATA, FIRST_SEED, row, run_parts
from onh_core.errors import InputError
from onh_core.formats import scan_from_volume
from onh_core.formats.circles import is_star_with_circles
from onh_core.formats.fundus_panel import find_panel
from onh_core.formats.similarity import looks_radial
from onh_core.simulator import Protocol, simulate_eye

_BSCAN_PATTERNS = (
    "disc/*/images/*",
    "macula/*/images/*",
    "topcon/*/images/*",
    "unlabelled/*.jpg",
    "spectralis_eye/*/*.png",
)
_EYE_COUNT = 40


def _load_images(*patterns):
    return (np.array(Image.open(path).convert("L")) for pattern in patterns for path in sorted(DATA.glob(pattern)))


def _print_counts(counts):
    for name, outcomes in counts.items():
        row(name, outcomes.total(), ", ".join(f"{outcome} {count}" for outcome, count in outcomes.most_common()))


def count_orientation_errors(_):
    def get_outcome(stored, expected):
        try:
            pixels = scan_from_volume(stored.T, None).pixels[0]
        except InputError:
            return "refused"
        return (
            "right" if np.array_equal(pixels, expected) else "as stored" if np.array_equal(pixels, stored) else "wrong"
        )

    counts = defaultdict(Counter)
    for image in _load_images(*_BSCAN_PATTERNS):
        versions = {"upright": image, "upside down": image[::-1], "sideways": image.T, "black on white": 255 - image}
        for name, stored in versions.items():
            counts[name][get_outcome(stored, image)] += 1
        for part in (image[: len(image) // 2], image[2 * len(image) // 5 :]):
            counts["upper or lower part"][get_outcome(part, part)] += 1
    _print_counts(counts)


def count_panel_errors(_):
    def get_outcome(image):
        panel = find_panel(image[None])
        return "kept" if not panel or panel.has_retina else "cropped" if panel.is_fundus else "kept with a note"

    rng, counts = np.random.default_rng(FIRST_SEED), defaultdict(Counter)
    paths = sorted(DATA.glob("heidelberg/*.vol"))
    fundi = [Image.frombytes("L", (768, 768), path.read_bytes()[2048:]).resize((496, 496)) for path in paths]
    for index, image in enumerate(_load_images(*_BSCAN_PATTERNS)):
        beside = np.hstack([fundi[index % len(fundi)], Image.fromarray(image).resize((768, 496))])
        counts["beside a fundus image"][get_outcome(np.pad(beside, ((0, 100), (0, 0))))] += 1
        side = int(rng.uniform(0.4, 1) * min(len(image), image.shape[1] / 1.5))
        tinted = image[rng.integers(len(image) - side + 1) :][:side].copy()
        first = rng.choice([0, side // 3])
        tinted[:, first:side] = tinted[:, first:side] * rng.uniform(0.4, 0.8) + rng.uniform(25, 50)
        counts["tinted up to a square"][get_outcome(tinted)] += 1
    for image in _load_images("topcon/*/images/*"):
        counts["Topcon captures, cut at the left"].update(get_outcome(image[:, offset:]) for offset in range(0, 260, 4))
    _print_counts(counts)


def count_pattern_errors(_):
    counts = defaultdict(Counter)

    def add(name, is_detected):
        counts[name]["detected" if is_detected else "not detected"] += 1

    for seed in range(FIRST_SEED, FIRST_SEED + _EYE_COUNT):
        centre_um = tuple(np.random.default_rng(seed).normal(0, 90, 2))
        protocols = [Protocol((24, 160, 256), None, 12, 17.2, "radial", centre_um)]
        protocols += [
            Protocol((1, 160, 256), None, 12, np.pi * um / 256, "circle", centre_um) for um in (3500, 4100, 4700)
        ]
        bscans = np.concatenate([simulate_eye(seed, protocol).scan.pixels for protocol in protocols])
        raster = simulate_eye(seed, Protocol((27, 160, 256), 100, 12, 17.2, "raster", centre_um)).scan.pixels
        for step in (1, 2):
            add("simulated star as a star", looks_radial(bscans[:24:step]))
        add("simulated star with circles", is_star_with_circles(27, bscans.__getitem__))
        add("simulated raster as either", looks_radial(raster) or is_star_with_circles(27, raster.__getitem__))
    for cube in map(np.load, DATA.glob("diagnosed_cubes/*.npy")):
        add(
            "real cube as either",
            looks_radial(cube) or looks_radial(cube[::5]) or is_star_with_circles(27, cube.__getitem__),
        )
    _print_counts(counts)


if __name__ == "__main__":
    parts = {"orientation": count_orientation_errors, "panels": count_panel_errors, "patterns": count_pattern_errors}
    run_parts(__doc__, parts, only="ilm")
