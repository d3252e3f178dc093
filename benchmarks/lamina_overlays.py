"""Draw the lamina that the locator finds in real B-scans: python -m benchmarks.lamina_overlays OUTPUT_DIRECTORY

These sets have no labels of the lamina, so the contact sheets are for visual inspection.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.reporting import DATA, row
from lc_pore_bundle.predict import load_model
from onh_core.study import find_scans

TILE_SIZE, COLUMN_COUNT = (480, 400), 4


def draw_overlay(scan, lamina):
    """The anterior surface in green, and the posterior limit of the visible lamina in orange."""
    tile = Image.fromarray(scan.pixels[0]).resize(TILE_SIZE, Image.Resampling.LANCZOS).convert("RGB")
    pen, scale = ImageDraw.Draw(tile), np.divide(TILE_SIZE, scan.pixels.shape[:0:-1])
    for rows, colour in ((lamina.anterior[0], "lime"), (lamina.floor[0], "orange")):
        pen.point([tuple(scale * (column, rows[column])) for column in np.flatnonzero(rows >= 0)], colour)
    pen.text((60, TILE_SIZE[1] - 30), scan.name, "yellow", font_size=16)
    return tile


def write_contact_sheet(tiles, path):
    width, height = TILE_SIZE
    sheet = Image.new("RGB", (width * COLUMN_COUNT, height * -(-len(tiles) // COLUMN_COUNT)))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % COLUMN_COUNT * width, index // COLUMN_COUNT * height))
    sheet.save(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--sets", nargs="*", default=["topcon/val", "disc/val", "macula/val"])
    parser.add_argument("--pore-model")
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    model = load_model(arguments.pore_model)
    for name in arguments.sets:
        pairs = [(scan, model(scan).lamina) for scan in (entry.read() for entry in find_scans(DATA / name))]
        found = [scan.name for scan, lamina in pairs if (lamina.anterior >= 0).any()]
        row(name, "scans", len(pairs), "with a lamina", len(found), " ".join(found))
        tiles = [draw_overlay(*pair) for pair in pairs]
        for start in range(0, len(tiles), 12):
            path = arguments.output_directory / f"{name.replace('/', '_')}_{start // 12}.png"
            write_contact_sheet(tiles[start : start + 12], path)
