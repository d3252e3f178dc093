"""The report's charts, laid out in a plot area of `WIDTH` by `HEIGHT` whose y runs downward."""

from dataclasses import dataclass, field

import numpy as np

from onh.analysis import Analysis
from onh.measures.disc.bmo import ANGLES
from onh.measures.lamina.estimates import FEWEST_PATHWAYS
from onh.measures.record import SECTORS
from onh.measures.rnfl import rnfl_key

WIDTH, HEIGHT = 300, 110


@dataclass(frozen=True)
class Chart:
    """Ticks are (place, label). Bars are (x, y, width), and stand on the axis."""

    title: str
    x_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    bars: list[tuple[float, float, float]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


def svg_points(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def rim_chart(analysis: Analysis) -> Chart | None:
    disc = analysis.disc
    if disc is None or disc.bmo is None or disc.rim is None:
        return None
    angle_deg = disc.sectors.angle_deg(disc.bmo.outline.xy_um) if disc.sectors else np.degrees(ANGLES)
    keys = [sector.mrw_key for sector in SECTORS]
    return _around_disc(analysis, "Minimum rim width (µm)", angle_deg, disc.rim.width_um, keys, bool(disc.sectors))


def rnfl_chart(analysis: Analysis) -> Chart | None:
    rnfl = analysis.rnfl
    if rnfl is None or rnfl.directions is None or rnfl.thickness_um is None:
        return None
    count = len(rnfl.directions)
    angle_deg = rnfl.sectors.angle_deg(rnfl.directions) if rnfl.sectors else np.arange(count) * 360 / count
    title = "RNFL thickness (µm)" + (f" on the circle of {rnfl.diameter_um / 1000:.1f} mm" if rnfl.diameter_um else "")
    return _around_disc(analysis, title, angle_deg, rnfl.thickness_um, [*map(rnfl_key, SECTORS)], bool(rnfl.sectors))


def _around_disc(
    analysis: Analysis, title: str, angle_deg: np.ndarray, curve_um: np.ndarray, keys: list[str], placed: bool
) -> Chart | None:
    """A curve with its gaps, and a bar for each sector's mean, which has one of `keys`."""
    if np.isnan(curve_um).all():
        return None
    y_ticks = _ticks(0, np.nanmax(curve_um))
    points = np.column_stack([angle_deg * WIDTH / 360, HEIGHT * (1 - curve_um / y_ticks[-1])])[np.argsort(angle_deg)]
    bars = [
        (start * WIDTH / 360, HEIGHT * (1 - mean_um / y_ticks[-1]), (stop - start) * WIDTH / 360)
        for sector, key in zip(SECTORS, keys, strict=True)
        if (mean_um := analysis.measures.values[key]) is not None
        for start, stop in _arcs(sector.start_deg, sector.stop_deg)
    ]
    names = "TSNIT" if placed else [f"{angle}°" for angle in range(0, 361, 90)]
    return Chart(
        title,
        "temporal, superior, nasal, inferior; bars are sector means" if placed else "angle around the disc",
        [(WIDTH * index / 4, name) for index, name in enumerate(names)],
        _placed(y_ticks, HEIGHT, 0),
        bars,
        [svg_points(points[run]) for run in np.ma.clump_unmasked(np.ma.masked_invalid(points[:, 1]))],
    )


def pore_charts(analysis: Analysis) -> list[Chart]:
    if (census := analysis.census) is None or analysis.findings is None or analysis.findings.why_unmeasured:
        return []
    shown = (
        ("Pore area", "µm²", census.area_um2, 0),
        ("Elongation", "long axis over short axis", census.elongation, 1),
        ("Tortuosity", "length over distance between the ends", census.pathways.tortuosity, 1),
    )
    return [
        _histogram(title, x_title, known, least)
        for title, x_title, values, least in shown
        if len(known := values[np.isfinite(values)]) >= FEWEST_PATHWAYS
    ]


def _histogram(title: str, x_title: str, values: np.ndarray, least: float) -> Chart:
    x_ticks = _ticks(least, max(values.max(), least + 0.01))
    counts, _ = np.histogram(values.clip(least), 4 * (len(x_ticks) - 1), (least, x_ticks[-1]))
    y_ticks, width = _ticks(0, max(int(counts.max()), 4)), WIDTH / len(counts)
    bars = [(index * width, HEIGHT * (1 - count / y_ticks[-1]), width) for index, count in enumerate(counts)]
    title = f"{title}, {len(values)} pathways"
    return Chart(title, x_title, _placed(x_ticks, 0, WIDTH), _placed(y_ticks, HEIGHT, 0), bars)


def _arcs(start_deg: int, stop_deg: int) -> list[tuple[int, int]]:
    return [(start_deg, stop_deg)] if start_deg < stop_deg else [(start_deg, 360), (0, stop_deg)]


def _ticks(least: float, most: float) -> np.ndarray:
    """At most six round numbers, from `least` to `most` or beyond."""
    rough = max(most - least, 1e-6) / 5
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    return least + step * np.arange(np.ceil(5 * rough / step) + 1)


def _placed(ticks: np.ndarray, first: float, last: float) -> list[tuple[float, str]]:
    return [(place, f"{tick:g}") for place, tick in zip(np.linspace(first, last, len(ticks)), ticks, strict=True)]
