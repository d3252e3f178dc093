"""Small scans of an eye at several visits, analysed from the truth, so that no test hangs on the weights."""

from dataclasses import replace
from functools import cache

import numpy as np

from lc_pore_bundle.postprocessing.detection import Evidence
from lc_pore_bundle.postprocessing.findings import postprocess
from lc_pore_bundle.preprocessing.lamina import box_around
from lc_pore_bundle.preprocessing.view import native_planes
from onh import compare
from onh.analysis import measure
from onh_core.records.fingerprint import fingerprint
from onh_core.records.pores import Lamina
from onh_core.records.surfaces import Surfaces
from onh_core.simulator import Deformation, Protocol, Visit, simulate_eye

RASTER, OTHER_RASTER = Protocol((104, 260, 310), 17.0, 5.6, 12.5), Protocol((100, 290, 280), 19.0, 5.0, 14.0)
STAR = Protocol((24, 260, 320), None, 5.6, 13.0, "radial")
EYE = {"bmo_radius_um": 680, "cup_ratio": 0.6, "prelaminar_um": 80, "lamina_depth_um": 380, "noise": 0.004}
EYE |= {"diameter_um": 50, "elongation": 1.2, "crowding": 1.4, "pore_ratio": 0.15, "frames": 20, "white": 1.8}
EYE |= {"axial_jitter_um": 1.5, "lateral_jitter_um": 1.0, "lamina_thickness_um": 160.0, "wander": 0.2}
MOVED = Visit(2, shift_um=(170, -110), turn_deg=(3.0, -4.0, 4.5), scale=1.02)
PLANTED = Deformation(
    pore_area_percent=10, lamina_deeper_um=20, rim_thinner_um=10, rnfl_thinner_um=5, stretch_percent=3
)
SCANS = {
    "first": (0, RASTER, Visit()),
    "changed": (0, OTHER_RASTER, replace(MOVED, deformation=PLANTED)),
    "same": (0, RASTER, Visit(3, (-90, 60), (0, 0, -3.0), signal=0.8, shade=0.5)),
    "star": (0, STAR, replace(MOVED, number=4, deformation=PLANTED)),
    "first_star": (0, STAR, Visit(5)),
    "stranger": (1, RASTER, Visit()),
    "stranger_star": (1, STAR, Visit()),
}


@cache
def scanned(name):
    index, protocol, visit = SCANS[name]
    return simulate_eye(3_100_000 + index, protocol, changes=EYE, visit=visit)


def analysis_of(eye, **settings):
    lamina = Lamina(eye.lamina, eye.lamina_floor)
    box = box_around(lamina.corners(), eye.scan)
    logits = np.where(native_planes(eye.pathways, box) > 0, 3, -9).astype(np.float32)
    if eye.scan.pattern != "raster":
        box, logits = (slice(0, 1),) * 3, np.full((1, 1, 1), -9, np.float32)
    findings = postprocess(Evidence(lamina, box, logits, 0.5), eye.scan)
    surfaces = Surfaces({"ilm": eye.ilm, "bm": eye.bm, "rnfl": eye.rnfl}, np.ones_like(eye.ilm), eye.disc, eye.rpe)
    settings = {"cup_offset_um": 200.0, "fovea_angle_deg": None, "scan_fingerprint": fingerprint(eye.scan)} | settings
    return measure(eye.scan, surfaces, findings, settings)


@cache
def analysed(name):
    return analysis_of(scanned(name))


@cache
def compared(first, second):
    return compare(analysed(first), analysed(second))
