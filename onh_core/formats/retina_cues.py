"""Signs of a retina in a sparse sample of a volume, cheap enough to take on every read."""

import numpy as np

# Fewer samples than this along an axis cannot show a retina's layers.
MIN_SIDE = 24
# An axis stands out when brightness varies this many times more along it than along another.
_DOMINANCE = 2.5
_SKEWED = 0.18
_WHITE, _LIGHT = 250, 150
# In most A-scans, tissue that is drawn black falls below this share of the ground's grey.
_DARK_BAND = 0.75
_PROFILES = 128
_PROFILE_BINS = 96


def layered_axes(volume: np.ndarray) -> list[int]:
    """The axes along which mean brightness varies most: one for a level retina, two for a steep one, none for noise."""
    strides = [max(side // (24 if min(volume.shape) > 8 else 96), 1) for side in volume.shape]
    sample = volume[tuple(slice(stride // 2, None, stride) for stride in strides)].astype(np.float32)
    layering = np.array([sample.mean(axis=tuple({0, 1, 2} - {axis})).var() for axis in range(3)])
    layering[np.array(volume.shape) < MIN_SIDE] = 0
    if layering.max() <= 0.025 * sample.var():
        return []
    return [axis for axis in range(3) if _DOMINANCE * layering[axis] > layering.max()]


def surface_sharpness(volume: np.ndarray, depth_axis: int) -> tuple[float, float]:
    """How abruptly darkness gives way to tissue, from 0 to 1, coming from the start of an axis and from its end.

    Light meets the retina out of a clear vitreous, at a sharp edge, and fades slowly in the choroid and sclera.
    """
    if volume.shape[depth_axis] < MIN_SIDE:
        return 0.0, 0.0
    profiles = _profiles(np.moveaxis(volume, depth_axis, 1))
    ranked = np.sort(profiles[::3], axis=None)
    dark, bright = ranked[len(ranked) // 10], ranked[len(ranked) * 99 // 100]
    if _is_noise(profiles) or bright <= dark:
        return 0.0, 0.0
    profiles = (profiles - dark) / (bright - dark)
    return _step_out_of_darkness(profiles), _step_out_of_darkness(profiles[:, ::-1])


def steep_rise(volume: np.ndarray, axis: int) -> float:
    """How much more steeply brightness rises along an axis than it falls, in grey levels; 0 unless that is plain.

    Each layer of a retina starts abruptly and fades, so this is positive with depth and negative against it. It holds
    where `surface_sharpness` fails: under a frame or text, and where the choroid ends as sharply as the retina starts.
    """
    if volume.shape[axis] < MIN_SIDE:
        return 0.0
    profiles = _profiles(np.moveaxis(volume, axis, 1)) / max(2, volume.shape[axis] // _PROFILE_BINS)
    steps = profiles[:, 3:] - profiles[:, :-3]
    cubes = (steps - np.median(steps)) ** 3
    if _is_noise(profiles) or abs(cubes.sum()) <= _SKEWED * np.abs(cubes).sum():
        return 0.0
    return float(np.cbrt(cubes.mean()))


def is_black_on_white(bscans: np.ndarray) -> bool:
    """Whether (bscan, depth, ascan) shows a dark band of tissue on a light ground, as viewers can draw it."""
    if min(bscans.shape[1:]) < MIN_SIDE:
        return False
    sample = bscans[np.ix_(*map(_spread, bscans.shape, (4, 192, 64)))]
    edge = sample.shape[1] // 12
    # A white frame is no ground: the picture inside it is dark.
    grounds = (sample[:, :edge], sample[:, -edge:], sample[sample < _WHITE])
    if not all(ground.size and np.median(ground) >= _LIGHT for ground in grounds):
        return False
    bands = sample[:, : sample.shape[1] // 4 * 4].reshape(len(sample), -1, 4, sample.shape[2]).mean(axis=2)
    return bool(np.percentile(bands.min(axis=1), 70) < _DARK_BAND * np.median(sample)) and 1 in layered_axes(sample)


def striped_axis(volume: np.ndarray, first: int, last: int) -> int | None:
    """The lateral axis along which whole planes jump, if one plainly does: the eye moves between B-scans."""
    if min(volume.shape[first], volume.shape[last]) < MIN_SIDE:
        return None
    places = [_spread(side, 64) for side in volume.shape]
    for axis in (first, last):
        side = volume.shape[axis]
        places[axis] = np.arange(max(side // 2 - 24, 0), min(side // 2 + 24, side))
    patch = volume[np.ix_(*places)].astype(np.float32)
    jump_first, jump_last = (
        np.mean(np.diff(patch.mean(axis=other, keepdims=True), 2, axis=axis) ** 2)
        for axis, other in ((first, last), (last, first))
    )
    return first if jump_first > 3 * jump_last else last if jump_last > 3 * jump_first else None


def _is_noise(profiles: np.ndarray) -> bool:
    centred = profiles - profiles.mean(axis=1, keepdims=True)
    return bool((centred[:, 1:] * centred[:, :-1]).sum() <= 0.3 * (centred**2).sum())


def _spread(length: int, count: int) -> np.ndarray:
    count = min(length, count)
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)


def _profiles(volume: np.ndarray) -> np.ndarray:
    """(profile, bin): A-scans from all over the volume, each averaged with its neighbours against speckle."""
    if volume.shape[0] > volume.shape[2]:
        volume = volume.T
    planes, depth, columns = volume.shape
    planes_taken, width = min(planes, 8), min(columns, 3)
    starts = _spread(columns - width + 1, _PROFILES // planes_taken)
    taken = (starts[:, None] + np.arange(width)).ravel()
    rows_per_bin = max(2, depth // _PROFILE_BINS)
    bins = depth // rows_per_bin
    sample = np.stack([volume[plane][: bins * rows_per_bin, taken].T for plane in _spread(planes, planes_taken)])
    # Devices fill what lies outside an aligned frame with white, which is no tissue.
    for side in (sample, sample[..., ::-1]):
        if (side[..., 0] >= _WHITE).any():
            side[np.logical_and.accumulate(side >= _WHITE, axis=-1)] = 0
    sums = sample.reshape(-1, width, bins * rows_per_bin).sum(axis=1, dtype=np.float32)
    return sums.reshape(-1, bins, rows_per_bin) @ np.ones(rows_per_bin, np.float32)


def _step_out_of_darkness(profiles: np.ndarray) -> float:
    brightest_so_far = np.maximum.accumulate(profiles, axis=1).clip(0)
    steps = (profiles[:, 2:] - 2.5 * brightest_so_far[:, :-2]).max(axis=1)
    # A steady rise across the whole axis is no edge.
    steps -= 2 * (profiles[:, -1] - profiles[:, 0]).clip(0) / profiles.shape[1]
    # Capped, so that of two clean edges the brighter does not count as the sharper.
    return float(np.clip(2 * steps, 0, 1).mean())
