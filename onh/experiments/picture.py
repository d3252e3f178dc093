"""Methods side by side on the same image."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from onh_core.output import whole_file

GREEN, RED, YELLOW = (0, 225, 110), (255, 60, 60), (255, 220, 0)
_SIDE, _LINE, _MOST_ACROSS = 240, 18, 4

# A colour, and the (n, 2) rows and columns to mark in it.
Marks = Sequence[tuple[tuple[int, int, int], np.ndarray]]


def write_picture(path: Path, grey: np.ndarray, panels: Mapping[str, Marks], radius: float, caption: str) -> None:
    """A square panel for each title, with the image behind its marks."""
    low, high = np.percentile(grey, [1, 99.8])
    stretched = np.interp(grey, (low, max(high, low + 1)), (0, 255)).astype(np.uint8)
    backdrop = Image.fromarray(stretched).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
    rows = math.ceil(len(panels) / _MOST_ACROSS)
    sheet = Image.new("RGB", (_MOST_ACROSS * (_SIDE + 4), rows * (_SIDE + _LINE) + _LINE), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for index, (title, marks) in enumerate(panels.items()):
        left, top = index % _MOST_ACROSS * (_SIDE + 4), index // _MOST_ACROSS * (_SIDE + _LINE) + _LINE
        sheet.paste(backdrop, (left, top))
        pen.text((left, top - _LINE + 2), title, "black", font)
        for colour, places in marks:
            for y, x in (places + 0.5) / grey.shape * _SIDE:
                if 0 <= y < _SIDE and 0 <= x < _SIDE:
                    pen.ellipse((left + x - radius, top + y - radius, left + x + radius, top + y + radius), colour)
    pen.text((0, sheet.height - _LINE + 2), caption, "black", font)
    with whole_file(path) as draft:
        sheet.save(draft, quality=88, subsampling=0)
