"""Where a B-scan fits among those before it."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from onh_core.motion.profiles import Profiles

# A match is sought this far back and to either side.
_REACH_UM = 900.0
# Contrast is evened out over this length, so that one oblique vessel does not carry the match along with it.
_EVEN_UM = 300.0


@dataclass(frozen=True)
class Match:
    """A B-scan is most like the one `back` before its predecessor, with its picture moved by `shift` columns."""

    back: int
    shift: int


class Matcher:
    def __init__(self, profiles: Profiles) -> None:
        values, columns = np.nan_to_num(profiles.values), profiles.values.shape[2]
        energy = ndimage.uniform_filter1d(values**2, round(_EVEN_UM / profiles.column_um) | 1)
        even = values / np.sqrt(energy + 0.1 * energy.mean(axis=2, keepdims=True) + 1e-12)
        reach = min(round(_REACH_UM / profiles.column_um), columns // 3)
        self._length, self._shifts = fft.next_fast_len(columns + reach, real=True), np.arange(-reach, reach + 1)
        self._spectra = fft.rfft(even, self._length)
        self._overlap = (columns - np.abs(self._shifts)) * values.shape[1]
        self._furthest = round(_REACH_UM / profiles.bscan_um)

    def __call__(self, before: int, after: int) -> Match:
        first, second = (self._likeness(before, later) for later in (after, min(after + 1, len(self._spectra) - 1)))
        # One B-scan may fit somewhere by chance, but then the next does not fit beside it.
        both = np.minimum(first, np.concatenate([second[:1], second[:-1]]))
        back, best = map(int, np.unravel_index(both.argmax(), both.shape))
        return Match(back, int(self._shifts[best]))

    def _likeness(self, before: int, after: int) -> np.ndarray:
        """(back, shift)"""
        earlier = self._spectra[max(before - self._furthest, 0) : before + 1][::-1]
        products = np.einsum("bcf,cf->bf", earlier, self._spectra[after].conj()).conj()
        return fft.irfft(products, self._length)[:, self._shifts] / self._overlap
