from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from PIL import Image

import onh
from onh_core.labels import find_surfaces, read_surfaces
from onh_core.nn.augmentation.bscan import LabelledBScan, simulated_targets
from onh_core.nn.augmentation.vitreous import hyaloid
from onh_core.records.scan import Scan
from onh_core.simulator import SPECTRALIS_CIRCLE, Protocol
from onh_core.study import find_scans


@pytest.fixture
def trace(analyzer):
    return lambda scan: analyzer.ilm(scan)


def test_an_unseen_eye_is_traced_to_a_fraction_of_a_pixel(analysis, eye):
    surfaces = analysis.surfaces
    assert np.mean(np.abs(surfaces.ilm - eye.ilm)[eye.ilm > 5]) < 0.7
    assert np.nanmean(np.abs(surfaces.bm - eye.bm)) < 1
    assert (surfaces.disc == eye.disc).mean() > 0.97


@pytest.mark.parametrize("rnfl_um", [40, 110])
def test_the_nerve_fibre_layer_of_a_circle(analyzer, clear_eye, rnfl_um):
    eye = clear_eye(3, SPECTRALIS_CIRCLE, rnfl_um=rnfl_um)
    true_um = np.mean(eye.rnfl - eye.ilm) * eye.scan.spacing.depth_um
    assert analyzer(eye.scan).measures.values["rnfl_um"] == pytest.approx(true_um, abs=3)


def test_the_ilm_stays_off_a_detached_hyaloid(trace, eye):
    clean = LabelledBScan(eye.scan.pixels[10] / np.float32(255), simulated_targets(eye)[:, 10])
    drawn = np.stack([hyaloid(clean, np.random.default_rng(seed)).image for seed in range(4)])
    errors = np.abs(trace(Scan((drawn * 255).astype(np.uint8), pattern="line")).ilm - eye.ilm[10])
    assert errors.mean() < 1
    assert errors.max() < 20  # a jump


def test_a_mirrored_bscan_gives_the_mirrored_surface(trace, eye):
    plain, mirrored = (trace(Scan(eye.scan.pixels[60:61, :, ::way], pattern="line")).ilm for way in (1, -1))
    np.testing.assert_array_equal(mirrored[:, ::-1], plain)


@pytest.mark.parametrize("name", ["m234", "m267", "m270", "m272"])
def test_a_real_macula_with_oedema_has_no_disc(trace, shared_data, name):
    assert not trace(onh.read(shared_data / "unlabelled" / f"{name}_line.jpg")).disc.any()


def test_a_dim_scan_is_traced_as_a_bright_one(trace, eye):
    dim = ((eye.scan.pixels[4:14] / 255) ** 2 * 70 + 8).astype(np.uint8)
    assert np.mean(np.abs(trace(Scan(dim)).ilm - eye.ilm[4:14])) < 1


def test_a_retina_of_thrice_the_usual_rows_is_traced_and_has_no_disc(trace, eye):
    top = int(eye.ilm[2].min()) - 20
    surfaces = trace(Scan(eye.scan.pixels[2:3, top : top + 180].repeat(3, axis=1), pattern="line"))
    assert np.mean(np.abs(surfaces.ilm / 3 + top - eye.ilm[2])) < 1
    assert not surfaces.disc.any()


def test_rows_and_columns_come_back_in_a_cirrus_scans_own_pixels(trace, clear_eye):
    eye = clear_eye(2, Protocol((3, 1024, 200), 200.0, 1.95, 30.0))
    assert np.median(np.abs(trace(eye.scan).ilm - eye.ilm)) < 1


@pytest.mark.parametrize("bscans", [1, 7, 25])
def test_tiny_volumes_keep_their_shape(analyzer, eye, bscans):
    scan = replace(eye.scan, pixels=np.ascontiguousarray(eye.scan.pixels[:bscans, :61, :97]), positions_um=None)
    assert analyzer.ilm(scan).ilm.shape == analyzer.pores(scan).lamina.anterior.shape == (bscans, 97)


@pytest.mark.parametrize("picture", ["blank", "white", "noise", "camera", "coins", "brick", "shepp_logan_phantom"])
def test_other_pictures_have_no_retina(trace, picture):
    plain = {"blank": np.zeros((496, 512)), "white": np.full((496, 512), 255)}
    plain["noise"] = np.random.default_rng(0).integers(256, size=(496, 512))
    pixels = plain[picture] if picture in plain else skimage.img_as_ubyte(getattr(skimage.data, picture)())
    assert np.isnan(trace(Scan(pixels.astype(np.uint8)[None], pattern="line")).ilm).all()


@pytest.mark.parametrize("name", ["deep.png", "float.tif", "colour.png", "lossy.jpg"])
def test_other_encodings_give_the_same_surface(trace, eye, tmp_path, name):
    grey = eye.scan.pixels[60]
    stored = {"deep.png": grey.astype(np.uint16) * 257, "float.tif": grey.astype(np.float32) / 255}
    Image.fromarray(stored.get(name, np.dstack([grey] * 3))).save(tmp_path / name)
    assert np.mean(np.abs(trace(onh.read(tmp_path / name)).ilm - trace(Scan(grey[None])).ilm)) < 0.3


@pytest.mark.parametrize("name", ["line.vol", "circle.vol"])
def test_real_heidelberg_scans_agree_with_the_device(trace, shared_data, name):
    scan = onh.read(shared_data / "heidelberg" / name)
    assert np.nanmean(np.abs(trace(scan).ilm - scan.device_ilm)) < 1.5


@pytest.mark.parametrize(("name", "mean_um"), [("circle.vol", 113.9), ("circle2.vol", 91.8)])
def test_real_circles_have_the_nerve_fibre_layer_that_the_card_gives(analyzer, shared_data, name, mean_um):
    values = analyzer(onh.read(shared_data / "heidelberg" / name)).measures.values
    assert values["rnfl_um"] == pytest.approx(mean_um, abs=0.5)


def test_weak_single_frames_of_glaucoma_are_traced_and_have_a_disc(trace, shared_data):
    untraced = []
    for entry in find_scans(shared_data / "topcon" / "val"):
        scan = entry.read()
        surfaces, labels = trace(scan), read_surfaces(find_surfaces(entry), scan)
        assert surfaces.disc.any()
        untraced.extend(np.isnan(surfaces.ilm[labels.ilm >= 0]))
    assert np.mean(untraced) < 0.02
