"""Pore feature enhancement: equations 1 to 5 of Ding et al., equal to scikit-image's morphology."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from onh_core.kernels import compile_kernel

_PAD = 3  # the largest disc's radius
_SWEEPS = 7
_HUGE = np.float32(3e38)


def enhance(planes: np.ndarray, alpha: float = 0.5) -> np.ndarray:
    """I_o for each of the en-face planes (n, rows, columns) in 0..1, as float32. Pores come out dark."""
    planes = np.ascontiguousarray(planes, np.float32)
    enhanced = np.empty_like(planes)

    def one(index: int) -> None:
        image = planes[index]
        bottom_hat = 1 - (_close(image, _PAD) - image)
        filtered = image
        for radius in range(1, _PAD + 1):
            # Opening is closing with the signs turned.
            opened = _reconstruct(-_close(-filtered, radius), filtered)
            filtered = -_reconstruct(-_close(opened, radius), -opened)
        enhanced[index] = alpha * bottom_hat + (1 - alpha) * (1 - np.clip(filtered - image, 0, 1))

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        list(threads.map(one, range(len(planes))))
    return enhanced


def normalise(planes: np.ndarray) -> np.ndarray:
    """Each plane linearly to 0..1, as the paper does before enhancing it."""
    low, high = planes.min(axis=(1, 2), keepdims=True), planes.max(axis=(1, 2), keepdims=True)
    return (planes - low).astype(np.float32) / np.maximum(high - low, 1e-6).astype(np.float32)


def _close(image: np.ndarray, radius: int) -> np.ndarray:
    return _negated_dilation(_negated_dilation(image, radius), radius)


@compile_kernel(nogil=True, fastmath={"nnan", "nsz"})
def _negated_dilation(image: np.ndarray, radius: int) -> np.ndarray:
    """By a disc, as the union of its rows. Each row is widened once, and serves every disc that it crosses."""
    rows, columns = image.shape
    out = np.full((rows, columns), _HUGE)
    line, wide = np.full(columns + 2 * radius, _HUGE), np.empty(columns, np.float32)
    middle = line[radius:]
    for row in range(rows):
        source = image[row]
        for c in range(columns):
            wide[c] = middle[c] = -source[c]
        reach = 0
        for offset in range(radius, -1, -1):
            while (reach + 1) ** 2 + offset**2 <= radius**2:
                reach += 1
                left, right = line[radius - reach :], line[radius + reach :]
                for c in range(columns):
                    wide[c] = min(wide[c], left[c], right[c])
            for other in range(row - offset, row + offset + 1, max(2 * offset, 1)):
                if 0 <= other < rows:
                    target = out[other]
                    for c in range(columns):
                        target[c] = min(target[c], wide[c])
    return out


def _reconstruct(marker: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Reconstruction by dilation, 8-connected, after Vincent: a few sweeps settle most pixels, and a queue the rest."""
    level, limit = np.full((2, len(mask) + 2, mask.shape[1] + 2), -_HUGE)
    level[1:-1, 1:-1], limit[1:-1, 1:-1] = marker, mask
    _spread(level.ravel(), limit.ravel(), _sweep(level, limit).ravel(), level.shape[1])
    return level[1:-1, 1:-1].copy()


@compile_kernel(nogil=True, fastmath={"nnan", "nsz"})
def _sweep(level: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """Raise `level` inside its border, a whole row at a time, down and up. Marks what rose in the last sweep."""
    rows, columns = level.shape[0] - 2, level.shape[1] - 2
    line, risen = np.empty(columns, np.float32), np.zeros(level.shape, np.bool_)
    for sweep in range(_SWEEPS):
        for step in range(rows):
            row = step + 1 if sweep % 2 else rows - step
            above, here, below, ceiling = level[row - 1], level[row], level[row + 1], limit[row, 1:]
            for c in range(columns):
                around = max(above[c], above[c + 1], above[c + 2], below[c], below[c + 1], below[c + 2])
                line[c] = min(max(around, here[c], here[c + 1], here[c + 2]), ceiling[c])
            inner, rose = here[1:], risen[row, 1:]
            for c in range(columns):
                rose[c], inner[c] = line[c] > inner[c], line[c]
    return risen


@compile_kernel(nogil=True, fastmath={"nnan", "nsz"})
def _spread(level: np.ndarray, limit: np.ndarray, queued: np.ndarray, width: int) -> None:
    """On flat arrays: carry the level of each `queued` pixel to its neighbours, until none rises."""
    queue, first = np.empty(len(level), np.int64), np.flatnonzero(queued)
    head, tail = 0, len(first)
    queue[:tail] = first
    while head != tail:
        pixel = queue[head]
        head, queued[pixel] = (head + 1) % len(queue), False
        for offset in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
            other = pixel + offset
            raised = min(level[pixel], limit[other])
            if raised > level[other]:
                level[other] = raised
                if not queued[other]:
                    queue[tail], queued[other] = other, True
                    tail = (tail + 1) % len(queue)
