"""`report.html`: one offline file in which to check a scan's results and correct them."""

from onh.report.page import write_report

__all__ = ["write_report"]
