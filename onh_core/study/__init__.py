"""A study: its scans, whose they are, and their split into training and validation."""

from onh_core.study.info import describe_study
from onh_core.study.scans import Study, find_scans, read_study, split_by_subject

__all__ = ["Study", "describe_study", "find_scans", "read_study", "split_by_subject"]
