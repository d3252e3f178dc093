"""Whether radial B-scans that come without positions are in the order of their angles."""

import numpy as np

_BSCANS, _COLUMNS = 48, 128
# In order, a B-scan's next is about the most like it of all. Shuffled, it differs several times as much.
_FACTOR, _LEAST_UM = 1.8, 10.0
# The same for any one step. Tilts of the eye between B-scans reach 2.8; names sorted as text give 6 or more.
_BREAK_FACTOR = 3.0


def is_in_order(ilm_um: np.ndarray) -> bool:
    """From the (bscan, ascan) depth of the ILM. An eye that is alike all round passes, as any order measures it."""
    profiles = np.ma.masked_invalid(ilm_um[:_BSCANS, :: max(ilm_um.shape[1] // _COLUMNS, 1)])
    mirrored = np.ma.masked_invalid(ilm_um[:_BSCANS, :: -max(ilm_um.shape[1] // _COLUMNS, 1)])
    count, indices = len(profiles), np.arange(len(profiles))
    changes = profiles[:, None] - np.ma.concatenate([profiles, mirrored])
    unlike_um = np.abs(changes - changes.mean(axis=2, keepdims=True)).mean(axis=2).filled(np.inf)
    unlike_um[indices, indices] = unlike_um[indices, indices + count] = np.inf
    # Half a turn on, the last B-scan's neighbour is the mirror image of the first.
    next_um = unlike_um[indices, indices + 1][: count - (len(ilm_um) > count)]
    if not (seen := np.isfinite(next_um))[: count - 1].any():
        return True
    second_nearest_um = np.sort(unlike_um, axis=1)[:, 1]
    expected_um = np.maximum(second_nearest_um, np.roll(second_nearest_um, -1))[: len(next_um)]
    if (next_um > np.maximum(_BREAK_FACTOR * expected_um, _LEAST_UM))[seen].any():
        return False
    next_um, seen, nearest_um = next_um[: count - 1], seen[: count - 1], unlike_um[:-1, :count].min(axis=1)
    return bool(np.median(next_um[seen]) <= max(_FACTOR * np.median(nearest_um[seen]), _LEAST_UM))
