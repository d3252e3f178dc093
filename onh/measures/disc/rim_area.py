"""The minimum rim area (BMO-MRA) of Gardiner et al., American Journal of Ophthalmology 157(3):540, 2014."""

import numpy as np

from onh.measures.disc.bmo import Bmo
from onh.measures.disc.ilm_map import IlmMap

# The ILM is searched from the BMO's centre to this multiple of its radius.
_REACH, _SAMPLES = 1.5, 200


def minimum_rim_areas_mm2(bmo: Bmo, ilm: IlmMap) -> np.ndarray:
    """For each point of `bmo.ring_um`: the smallest trapezium from its piece of the BMO to the ILM, or NaN.

    A trapezium's two bases subtend the same angle at the BMO's axis, which is the plane's normal through its centre.
    """
    centre_um, normal = bmo.centre_um, bmo.plane.normal
    spokes_um = bmo.outline.xy_um - bmo.outline.centre_um
    rays_um = bmo.outline.centre_um + np.linspace(0, _REACH, _SAMPLES)[:, None, None] * spokes_um

    def about_axis(points_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        depth_um = (points_um - centre_um) @ normal
        return points_um - centre_um - depth_um[..., None] * normal, depth_um

    (ring_um, ring_depth_um), (across_um, depth_um) = about_axis(bmo.ring_um), about_axis(ilm.points_um(rays_um))
    radius_um = np.linalg.norm(ring_um, axis=-1)
    outward = ring_um / radius_um[:, None]
    angles = np.linalg.norm(np.roll(outward, 1, axis=0) - np.roll(outward, -1, axis=0), axis=-1) / 2
    top_um = np.linalg.norm(across_um, axis=-1)
    areas_um2 = angles * (radius_um + top_um) / 2 * np.hypot(top_um - radius_um, depth_um - ring_depth_um)
    least = areas_um2.argmin(axis=0), np.arange(len(angles))
    return np.where(bmo.known & ilm.seen(rays_um[least]), areas_um2[least] / 1e6, np.nan)
