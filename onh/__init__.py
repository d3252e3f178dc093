"""Measures of the optic nerve head from OCT: `read(path)` gives a `Scan`, and `analyze(scan_or_path)` an `Analysis`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from onh_core import __version__
from onh_core.errors import InputError

if TYPE_CHECKING:
    from onh.analysis import Analysis, Analyzer, analyze
    from onh.comparison import compare
    from onh.reading import read
    from onh.results import load
    from onh_core.records.scan import Scan

__all__ = ["Analysis", "Analyzer", "InputError", "Scan", "__version__", "analyze", "compare", "load", "read"]

_HOMES = dict.fromkeys(("Analysis", "Analyzer", "analyze"), "onh.analysis") | {
    "compare": "onh.comparison",
    "load": "onh.results",
    "read": "onh.reading",
    "Scan": "onh_core.records.scan",
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `onh --help` and `onh.read` should not wait for.
    if name not in _HOMES:
        raise AttributeError(f"module 'onh' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
