"""Writing the folder of one scan's results, and reading it back."""

from onh.results.read import load
from onh.results.write import write_results

__all__ = ["load", "write_results"]
