"""Comparing stored results: two scans of an eye, or every eye of a cohort with its first visit."""

from onh.comparison.cohort import compare_cohort
from onh.comparison.pair import Comparison, compare
from onh.comparison.write import write_comparison

__all__ = ["Comparison", "compare", "compare_cohort", "write_comparison"]
