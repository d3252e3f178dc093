"""One picture of an analysis: a B-scan with its surfaces, beside an en-face plane with its pores."""

import numpy as np
from PIL import Image, ImageDraw
from skimage.segmentation import find_boundaries

from onh.analysis import Analysis
from onh.report.directions import bscan_directions, plane_sides
from onh_core.records.pores import Findings

ILM_COLOUR, BM_COLOUR, LAMINA_COLOUR, PORE_COLOUR = (255, 80, 80), (70, 220, 110), (70, 190, 255), (255, 210, 60)
RNFL_COLOUR = (255, 154, 213)

_HEIGHT = 500


def draw_overview(analysis: Analysis) -> Image.Image:
    panels = [] if analysis.scan.en_face else [_bscan(analysis)]
    if analysis.findings is not None and (len(analysis.findings.pores) or not panels):
        panels.append(_plane(analysis))
    return Image.fromarray(np.hstack(panels))


def central_bscan(analysis: Analysis) -> int:
    """The B-scan in which the disc is widest, or else the middle one."""
    widths = analysis.disc.mask.sum(axis=1) if analysis.disc else np.zeros(1)
    return int(np.median(np.flatnonzero(widths == widths.max()))) if widths.any() else len(analysis.scan.pixels) // 2


def busiest_depth(findings: Findings) -> int:
    """The plane with the most pores, or else the middle of those that were searched."""
    depths, searched = findings.pores.voxels[:, 1].astype(int), findings.box[1]
    return int(np.bincount(depths).argmax()) if len(depths) else (searched.start + searched.stop) // 2


def _bscan(analysis: Analysis) -> np.ndarray:
    scan, surfaces, findings = analysis.scan, analysis.surfaces, analysis.findings
    index = central_bscan(analysis)
    rows, columns = scan.pixels.shape[1:]
    stretch = (scan.spacing.ascan_um or 1) / (scan.spacing.depth_um or scan.spacing.ascan_um or 1)
    width = int(np.clip(_HEIGHT * columns / rows * min(stretch, max(1.6 * rows / columns, 1)), 1, 2 * _HEIGHT))
    picture = Image.fromarray(scan.pixels[index]).resize((width, _HEIGHT), Image.Resampling.BILINEAR).convert("RGB")
    lines = [(surfaces.ilm, ILM_COLOUR), (surfaces.bm, BM_COLOUR)] if surfaces else []
    lines += [(surfaces.rows["rnfl"], RNFL_COLOUR)] if surfaces and "rnfl" in surfaces.rows else []
    lines += [(findings.lamina.anterior, LAMINA_COLOUR)] if findings else []
    pen, x = ImageDraw.Draw(picture), (np.arange(columns) + 0.5) * width / columns
    for surface, colour in lines:
        y = surface[index] * _HEIGHT / rows
        for run in np.ma.clump_unmasked(np.ma.masked_invalid(y)):
            pen.line(np.column_stack([x[run], y[run]]).ravel().tolist(), colour, 1)
    sides, around, _ = bscan_directions(scan)[index]
    marks = [*enumerate(sides), *((ascan / columns, letter) for ascan, letter in around)]
    return _lettered(picture, [(across, 0, letter) for across, letter in marks])


def _plane(analysis: Analysis) -> np.ndarray:
    scan, findings = analysis.scan, analysis.findings
    assert findings is not None
    depth = busiest_depth(findings)
    bscans, depths, ascans = findings.box
    grey, ids = scan.pixels[bscans, depth, ascans], findings.ids[:, depth - depths.start]
    aspect = grey.shape[1] / grey.shape[0] * (scan.spacing.ascan_um or 1) / (scan.spacing.bscan_um or 1)
    size = (int(np.clip(_HEIGHT * aspect, 1, 2 * _HEIGHT)), _HEIGHT)
    picture = np.array(Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR).convert("RGB"))
    inside = Image.fromarray((ids > 0).astype(np.float32)).resize(size, Image.Resampling.BILINEAR)
    picture[find_boundaries(np.asarray(inside) >= 0.5, mode="outer")] = PORE_COLOUR
    places = ((0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1))
    return _lettered(Image.fromarray(picture), [(*at, one) for at, one in zip(places, plane_sides(scan), strict=True)])


def _lettered(picture: Image.Image, letters: list[tuple[float, float, str]]) -> np.ndarray:
    """Each letter has its place as shares of the width and the height."""
    pen = ImageDraw.Draw(picture)
    for across, down, letter in letters:
        place = (16 + across * (picture.width - 32), 16 + down * (picture.height - 32))
        pen.text(place, letter, "white", font_size=18, anchor="mm", stroke_width=2, stroke_fill="black")
    return np.asarray(picture)
