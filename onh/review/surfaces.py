"""Surfaces as a review leaves them."""

from dataclasses import replace

import numpy as np

from onh.measures.disc import Disc
from onh_core.labels.review import Drawing, Review
from onh_core.records.pores import Lamina
from onh_core.records.surfaces import Surfaces


def corrected_surfaces(surfaces: Surfaces, review: Review) -> Surfaces:
    drawings = {name: review.drawings[name] for name in ("ilm", "rnfl") if review.drawings[name].touched.any()}
    rows = {name: drawing.over(surfaces.rows.get(name)) for name, drawing in drawings.items()}
    confidence = np.where(review.drawings["ilm"].touched, review.drawings["ilm"].drawn, surfaces.confidence)
    ends, opening = review.placed_openings()
    bm, disc = np.where(np.isnan(opening), surfaces.bm, ends), surfaces.disc.copy()
    for bscan in review.openings:
        disc[bscan] = opening[bscan] == 1
        # Where an end moved inward, the membrane runs straight on to it.
        gap, known = np.flatnonzero(surfaces.disc[bscan] & np.isnan(opening[bscan])), ~np.isnan(bm[bscan])
        if len(gap):
            bm[bscan, gap] = np.interp(gap, np.flatnonzero(known), bm[bscan, known])
    drawn = {name: drawing.drawn for name, drawing in drawings.items()} | {"bm": ~np.isnan(opening)}
    erased = {name: drawing.touched & ~drawing.drawn for name, drawing in drawings.items()}
    corrected = replace(surfaces, confidence=confidence, disc=disc, drawn=drawn, erased=erased)
    corrected = corrected.with_rows(bm=bm, **rows).map(np.copy)
    for values in corrected.rows.values():
        values[review.left_out] = np.nan
    for values in (corrected.confidence, corrected.disc, *corrected.drawn.values(), *corrected.erased.values()):
        values[review.left_out] = 0
    return replace(corrected, rpe=corrected.rpe & ~np.isnan(corrected.bm))


def corrected_lamina(lamina: Lamina, drawing: Drawing) -> Lamina:
    """Where the model saw none, no pores were sought. So there it has no thickness, and adds nothing to their area."""
    if not drawing.touched.any():
        return lamina
    anterior = drawing.over(lamina.anterior)
    floor = np.where(np.isnan(lamina.anterior), anterior, np.maximum(lamina.floor, anterior))
    return Lamina(anterior, floor, drawing.drawn)


def unfollowed_bscans(disc: Disc, review: Review) -> list[int]:
    """The corrected B-scans that have no place in the raster once its saccades are undone."""
    drawn = (np.flatnonzero(drawing.drawn.any(axis=1)).tolist() for drawing in review.drawings.values())
    return [bscan for bscan in sorted(set(review.openings).union(*drawn)) if disc.steadying.rows[bscan] < 0]
