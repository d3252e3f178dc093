"""`change.html`: one offline file that shows two visits of an eye, and what has changed between them."""

from onh.report.change.page import HEADLINES, write_change_page

__all__ = ["HEADLINES", "write_change_page"]
