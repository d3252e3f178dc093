"""Applying a person's edits to what the models found in a scan."""

from onh.review.plausibility import drop_impossible_edits, get_edit_limits
from onh.review.pores import edited_findings, reviewed_findings
from onh.review.surfaces import corrected_surfaces, unfollowed_bscans

__all__ = [
    "corrected_surfaces",
    "drop_impossible_edits",
    "edited_findings",
    "get_edit_limits",
    "reviewed_findings",
    "unfollowed_bscans",
]
