"""Analysing every scan of a study, unattended: past bad files, across interruptions, and on several processes."""

from onh.cohort.processes import Ranks
from onh.cohort.run import analyze_cohort

__all__ = ["Ranks", "analyze_cohort"]
