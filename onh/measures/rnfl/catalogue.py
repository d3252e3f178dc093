"""What is measured of the nerve fibre layer."""

from onh.measures.record import SECTORS, Measure, Sector


def rnfl_key(sector: Sector) -> str:
    return f"rnfl_{sector.name}_um"


RNFL_MEASURES = (
    Measure(
        "rnfl_um",
        "RNFL thickness",
        "µm",
        "The distance along the A-scan from the ILM to the lower edge of the retinal nerve fibre layer (RNFL), vessels "
        "included, averaged around a circle scan, or around the circle of 3.5 mm about the BMO's centre.",
    ),
    *(
        Measure(
            rnfl_key(sector),
            f"RNFL thickness, {sector.title}",
            "µm",
            f"The mean RNFL thickness on that circle from {sector.start_deg}° to {sector.stop_deg}°, "
            "where 0° is temporal and 90° superior.",
        )
        for sector in SECTORS
    ),
)
