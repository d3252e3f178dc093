"""The optic disc's geometry and measures, from the surfaces of a raster or radial scan."""

from onh.measures.disc.bmo import Bmo, Outline
from onh.measures.disc.cup import DEFAULT_CUP_OFFSET_UM, Cup
from onh.measures.disc.measure import Disc, measure_disc
from onh.measures.disc.plane import Plane
from onh.measures.disc.rim import Rim
from onh.measures.disc.sectors import Sectors

__all__ = ["DEFAULT_CUP_OFFSET_UM", "Bmo", "Cup", "Disc", "Outline", "Plane", "Rim", "Sectors", "measure_disc"]
