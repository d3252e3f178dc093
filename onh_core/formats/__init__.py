"""Reading scans: one module per format, one record out."""

from onh_core.formats.nifti import affine_of, write_nifti
from onh_core.formats.reader import list_series, read_scan
from onh_core.formats.sources import ScanSource, list_sources
from onh_core.formats.volume import scan_from_volume

__all__ = ["ScanSource", "affine_of", "list_series", "list_sources", "read_scan", "scan_from_volume", "write_nifti"]
