"""What a network and a moving eye do to surfaces must not reach the measures."""

import numpy as np
import pytest

from onh.measures.disc import measure_disc


def blank(surfaces, b, rng):
    surfaces.ilm[b], surfaces.bm[b], surfaces.disc[b] = np.nan, np.nan, False


def shifted(surfaces, b, rng):
    surfaces.ilm[b] += 100
    surfaces.bm[b] += 100


def garbage(surfaces, b, rng):
    surfaces.ilm[b], surfaces.bm[b] = rng.uniform(0, 500, (2, 400))
    surfaces.disc[b] = np.roll(surfaces.disc[b], 90)


def false_pit(surfaces, b, rng):
    surfaces.ilm[b, surfaces.disc[b]] += 120


def false_membrane(surfaces, b, rng):
    surfaces.bm[b] += 40


def jump(surfaces, b, rng):
    shifted(surfaces, slice(b, None), rng)


@pytest.mark.parametrize("fault", [blank, shifted, garbage, false_pit, false_membrane, jump])
@pytest.mark.parametrize("place", [0, 0.3, 0.6])
def test_one_bad_bscan_spoils_nothing(phantom, pattern, fault, place, assert_alike):
    scan, surfaces = phantom.scanned(pattern)
    clean, b = measure_disc(scan, surfaces), int(place * len(surfaces.ilm))
    fault(surfaces, b, np.random.default_rng(0))
    disc = measure_disc(scan, surfaces)
    assert_alike(disc, clean, rel=0.015)
    assert (disc.mask != clean.mask).mean() < 0.003
    assert disc.outliers in ([(b,)] if fault in (blank, garbage) else [(), (b,)])


def test_axial_jitter_is_taken_out(phantom, pattern, assert_alike):
    scan, surfaces = phantom.scanned(pattern)
    jitter = np.random.default_rng(1).normal(0, 2 if pattern == "raster" else 15, (len(surfaces.ilm), 1))
    disc = measure_disc(scan, surfaces.with_rows(ilm=surfaces.ilm + jitter, bm=surfaces.bm + jitter))
    assert_alike(disc, measure_disc(scan, surfaces), rel=0.012)


def test_wrong_and_missing_ends_and_short_gaps_in_the_ilm(phantom, pattern, assert_alike):
    scan, surfaces = phantom.scanned(pattern)
    clean, rng = measure_disc(scan, surfaces), np.random.default_rng(2)
    for b in np.flatnonzero(surfaces.disc.any(axis=1)):
        outside = np.flatnonzero(~surfaces.disc[b])
        surfaces.bm[b] = np.interp(np.arange(400), outside, surfaces.bm[b, outside])
        first, last = np.flatnonzero(surfaces.disc[b])[[0, -1]] + rng.integers(-2, 3, 2)
        # A vessel's shadow hides one end in a run of B-scans, and the shortest openings are missed.
        last += 18 * (0.4 < b / len(surfaces.ilm) < 0.52)
        surfaces.disc[b] = False
        surfaces.disc[b, first : last + 1] = last - first > 70
        surfaces.ilm[b, rng.integers(390) + np.arange(10)] = np.nan
    surfaces.bm[surfaces.disc] = np.nan
    assert_alike(measure_disc(scan, surfaces), clean, rel=0.025)


def test_stray_openings_beside_the_disc_are_ignored(phantom, assert_alike):
    scan, surfaces = phantom.scanned()
    clean = measure_disc(scan, surfaces)
    surfaces.disc[88:94, 20:90] = surfaces.disc[40:46, 10:50] = True
    disc = measure_disc(scan, surfaces)
    assert_alike(disc, clean, rel=0.001)
    assert np.array_equal(disc.mask, clean.mask)
