"""Pictures of both scans, cut through the same places of the eye."""

from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from onh.measures.change.lamina import SharedLamina
from onh.measures.change.overlay import Overlay
from onh.measures.change.scanned_eye import ScannedEye
from onh.report.encoding import jpeg_url

_SECTIONS, _SECTION_PIXEL_UM, _PAST_BMO_UM = 13, (9.0, 6.0), 450.0
_PLANES_UM, _PLANE_PIXEL_UM, _PAST_LAMINA_UM = np.arange(4.0, 170.0, 10.0), 8.0, 80.0
_LIGHT_UM, _QUALITY = 170.0, 82


def section_stack(overlay: Overlay) -> dict[str, Any]:
    """Sections across the disc. They follow a star's B-scans, since it shows nothing between them."""
    outline, first, second = overlay.bmo.outline, overlay.first, overlay.second
    reach_um = outline.radius_um.max() + _PAST_BMO_UM
    along_um = np.arange(-reach_um, reach_um, _SECTION_PIXEL_UM[0])[:, None]
    own = second if second.sweep.radial and not first.sweep.radial else first
    ends_um = own.sweep.positions_um[own.sweep.order][:, [0, -1]]
    if own is second:
        ends_um = overlay.transform.to_first(ends_um, np.zeros(ends_um.shape[:2]))
    directions = (ends_um[:, 1] - ends_um[:, 0]) / np.linalg.norm(ends_um[:, 1] - ends_um[:, 0], axis=1, keepdims=True)
    middles_um = ends_um[:, 0] + directions * np.sum((outline.centre_um - ends_um[:, 0]) * directions, 1, keepdims=True)
    crossing = np.setdiff1d(
        np.flatnonzero(outline.contains(middles_um)), np.flatnonzero(np.isin(own.sweep.order, own.disc.outliers))
    )
    chosen = crossing[np.unique(np.linspace(0, len(crossing) - 1, _SECTIONS).round().astype(int))]
    ilm = overlay.ilms[0]
    top_um, bottom_um = (
        ilm.z_um[ilm.shown].min() - 60,
        max(ilm.z_um[ilm.shown].max(), overlay.bmo.centre_um[2] + 400) + 300,
    )
    depths_um = np.arange(top_um, bottom_um, _SECTION_PIXEL_UM[1])
    # Along each line, (2, section, A-scan, 3): its top and its bottom.
    xy_um = middles_um[chosen, None] + along_um * directions[chosen, None]
    ends = np.stack([np.dstack([xy_um, np.full(xy_um.shape[:2], z_um)]) for z_um in depths_um[[0, -1]]])
    stacks = _cut(first, ends, len(depths_um)), _cut(second, overlay.to_second(ends), len(depths_um))
    return {
        "title": "B-scans",
        "images": [_urls(stack.swapaxes(0, 1)) for stack in stacks],
        "labels": [
            f"B-scan {bscan} of the {'first' if own is first else 'second'} scan" for bscan in own.sweep.order[chosen]
        ],
        "start": 0 if own.sweep.radial else len(chosen) // 2,
        "sizeUm": [2 * reach_um, bottom_um - top_um],
    }


def plane_stack(overlay: Overlay, lamina: SharedLamina) -> dict[str, Any]:
    """En-face planes that follow each scan's own lamina, so that a pore stays in view when the lamina sinks."""
    seen_um = lamina.xy_um[lamina.shared]
    corners_um = seen_um.min(axis=0) - _PAST_LAMINA_UM, seen_um.max(axis=0) + _PAST_LAMINA_UM
    xy_um = np.stack(np.meshgrid(*map(np.arange, *corners_um, [_PLANE_PIXEL_UM] * 2)), axis=-1)
    stacks = []
    for eye, depths_um in zip((overlay.first, overlay.second), lamina.depths_um, strict=True):
        z_um = overlay.transform.plane_z_um(xy_um) + lamina.spread(depths_um, xy_um) / overlay.bmo.plane.normal[2]
        ends = np.stack([np.dstack([xy_um, z_um + below_um]) for below_um in _PLANES_UM[[0, -1]]])
        planes = _cut(eye, ends if eye is overlay.first else overlay.to_second(ends), len(_PLANES_UM))
        planes = (planes[1:] + planes[:-1]) / 2
        # Uneven light would take up the grey scale, and leave little for the pores.
        light = ndimage.uniform_filter(np.nan_to_num(planes), (1, *[round(_LIGHT_UM / _PLANE_PIXEL_UM)] * 2))
        stacks.append(planes - 0.7 * light)
    return {
        "title": "Lamina en face",
        "images": [_urls(stack) for stack in stacks],
        "labels": [
            f"{below_um:.0f} µm below the lamina's surface" for below_um in (_PLANES_UM[1:] + _PLANES_UM[:-1]) / 2
        ],
        "start": 3,
        "sizeUm": (corners_um[1] - corners_um[0]).tolist(),
    }


def _cut(eye: ScannedEye, ends_um: np.ndarray, count: int) -> np.ndarray:
    """(count, ...) grey levels along straight lines between (2, ..., 3) points of a scan; NaN outside it."""
    pixels, sweep = eye.scan.pixels, eye.sweep
    bscans, rows, ascans = pixels.shape
    places = np.indices((bscans, ascans))
    # For each A-scan of the sweep: where its top pixel lies in the scan, and its row at z = 0.
    starts = sweep.arranged(eye.still(places[0] * rows * ascans + places[1]))
    zeros = sweep.arranged(eye.still(eye.disc.shifts_um[places[0]] / eye.row_um)).astype(np.float32).ravel()
    height, starts = len(starts), np.nan_to_num(starts).astype(np.intp).ravel()
    located = np.concatenate([sweep.locate(ends_um[..., :2]), ends_um[None, ..., 2] / eye.row_um]).astype(np.float32)
    flat, greys = pixels.reshape(-1), []
    for share in np.linspace(0, 1, count).tolist():
        line, column, row = located[:, 0] + share * (located[:, 1] - located[:, 0])
        if sweep.radial:
            line, column = sweep.locate(ends_um[0, ..., :2] + share * (ends_um[1] - ends_um[0])[..., :2])
        before = line.astype(np.intp).clip(0, height - 2)
        ascan = before * ascans + (column + 0.5).astype(np.intp).clip(0, ascans - 1)
        grey = np.where((line > -0.5) & (line < height - 0.5) & (column > -0.5) & (column < ascans - 0.5), 0, np.nan)
        for side, weight in ((ascan, 1 + before - line), (ascan + ascans, line - before)):
            own = row + zeros[side]
            inside = (own >= 0) & (own < rows)
            grey += weight * inside * flat.take(starts[side] + np.where(inside, own, 0).astype(np.intp) * ascans)
        greys.append(grey)
    return np.array(greys, np.float32)


def _urls(stack: np.ndarray) -> list[str]:
    """Each scan has its own grey scale, so that a weaker signal does not flicker."""
    known = stack[::2, ::3, ::3][np.isfinite(stack[::2, ::3, ::3])]
    low, high = np.percentile(known, (1, 99.9)) if len(known) else (0, 255)
    greys = ndimage.uniform_filter1d(np.nan_to_num((stack - low) * (255 / max(high - low, 1))), 2, axis=2).clip(0, 255)
    return [jpeg_url(Image.fromarray(picture), _QUALITY) for picture in greys.astype(np.uint8)]
