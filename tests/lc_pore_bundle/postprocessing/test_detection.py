import numpy as np
import pytest

from lc_pore_bundle.postprocessing.detection import Evidence, detect_pores
from onh_core.records.pores import Lamina
from onh_core.records.scan import Spacing

SPACING = Spacing(15.0, 4.0, 6.0, "file")
# The box is 600 x 900 um, seen in pixels of 3 um.
BOX = (slice(10, 50), slice(70, 71), slice(20, 170))
Y_UM, X_UM = np.mgrid[1.5:600:3, 1.5:900:3]


def detect(logits, local_maxima=False, anterior=60.0):
    lamina = Lamina(np.full((60, 200), anterior, np.float32), np.full((60, 200), anterior + 30, np.float32))
    evidence = Evidence(lamina, BOX, logits[None].astype(np.float32), 0.5, local_maxima)
    return detect_pores(evidence, SPACING)[0]


def ellipse(y_um, x_um, long_um, short_um, turn_deg=0):
    turned = ((X_UM - x_um) + 1j * (Y_UM - y_um)) * np.exp(-1j * np.radians(turn_deg))
    return 5 * (1 - np.hypot(turned.real / long_um, turned.imag / short_um))


def test_an_ellipse_is_measured_in_micrometres():
    pores = detect(ellipse(307.5, 603, 60, 20, 30))
    assert pores.voxels == pytest.approx(np.array([[30, 70, 120]]), abs=0.05)
    assert [*pores.area_um2, *pores.elongation, *pores.orientation_deg] == pytest.approx(
        [np.pi * 1200, 3, 30], rel=0.02
    )


def test_a_round_pore_is_round_and_a_tiny_one_has_no_shape():
    pores = detect(np.maximum(ellipse(100, 100, 25, 25), ellipse(300, 300, 8, 8)))
    assert pores.elongation == pytest.approx([1, np.nan], abs=0.03, nan_ok=True)


def test_local_maxima_part_touching_pores():
    pair = np.maximum(ellipse(100, 100, 25, 25), ellipse(100, 140, 25, 25))
    assert (len(detect(pair)), len(detect(pair, local_maxima=True))) == (1, 2)


def test_a_spot_far_above_the_lamina_is_no_pore():
    assert len(detect(ellipse(100, 100, 25, 25), anterior=120.0)) == 0
