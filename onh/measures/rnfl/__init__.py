"""The thickness of the retinal nerve fibre layer (RNFL): around the disc, and over the fundus."""

from onh.measures.rnfl.catalogue import RNFL_MEASURES, rnfl_key
from onh.measures.rnfl.measure import Rnfl, measure_rnfl
from onh.measures.rnfl.thickness import thickness_over

__all__ = ["RNFL_MEASURES", "Rnfl", "measure_rnfl", "rnfl_key", "thickness_over"]
