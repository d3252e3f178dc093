"""What is measured in the lamina."""

from dataclasses import replace

from onh.measures.record import SECTORS, Measure, Sector

_EACH = "Each pathway has one vote."

SURFACE_MEASURES = (
    Measure(
        "lamina_depth_um",
        "Lamina depth",
        "µm",
        "The mean distance from the BMO plane to a smooth surface fitted to the visible front of the lamina, over the "
        "central 70% of the BMO's width.",
    ),
    Measure("lamina_visible_fraction", "Visible lamina", "", "The share of the BMO's area under which lamina is seen."),
)

PORE_MEASURES = (
    Measure("pathway_count", "Pathways", "", "The number of pores, each followed through depth and counted once."),
    Measure(
        "pore_density_per_mm2",
        "Pore density",
        "/mm²",
        "The number of pores in the en-face planes over the visible lamina's area in those planes.",
    ),
    Measure("porosity", "Porosity", "", "The area of the pores over that of the visible lamina, in all planes."),
    Measure(
        "pore_area_median_um2", "Pore area", "µm²", f"The median en-face area of pores in the visible lamina. {_EACH}"
    ),
    Measure(
        "pore_diameter_median_um", "Pore diameter", "µm", f"The median diameter of the circle with that area. {_EACH}"
    ),
    Measure(
        "pore_diameter_sd_um", "Spread of pore diameter", "µm", f"The standard deviation of that diameter. {_EACH}"
    ),
    Measure(
        "pore_elongation_median",
        "Pore elongation",
        "",
        f"The median ratio of long to short axis, among pores large enough for the sampling to show a shape. {_EACH}",
    ),
    Measure(
        "beam_thickness_um",
        "Beam thickness",
        "µm",
        f"The median distance from a pore's edge to that of its nearest neighbour, both taken as circles. {_EACH}",
    ),
    Measure("beam_pore_ratio", "Beam-to-pore ratio", "", "The beam thickness over the pore diameter."),
    Measure(
        "tortuosity_median",
        "Tortuosity",
        "",
        "The median of a pathway's length over the distance between its ends, after smoothing with a Gaussian of "
        "8 µm along depth, among pathways that span 50 µm or more.",
    ),
)

DEPTH_BANDS_UM = ((0, 50), (50, 100), (100, 200))


def in_band(stem: str, band: tuple[int, int]) -> str:
    """The key of a measure among the pores so far below the anterior surface."""
    return f"depth_{band[0]}_{band[1]}_{stem}"


def in_sector(stem: str, sector: Sector) -> str:
    return f"{sector.name}_{stem}"


BANDED_MEASURES = tuple(m for m in PORE_MEASURES if m.key in ("pore_area_median_um2", "pore_elongation_median"))
BAND_MEASURES = tuple(
    replace(measure, key=in_band(measure.key, band), title=f"{measure.title}, {band[0]} to {band[1]} µm deep")
    for band in DEPTH_BANDS_UM
    for measure in BANDED_MEASURES
)
SECTOR_MEASURES = tuple(
    replace(measure, key=in_sector(measure.key, sector), title=f"{measure.title}, {sector.title}")
    for sector in SECTORS
    for measure in (*SURFACE_MEASURES, *PORE_MEASURES)
)
LAMINA_MEASURES = (*SURFACE_MEASURES, *PORE_MEASURES, *BAND_MEASURES, *SECTOR_MEASURES)
