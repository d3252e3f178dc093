"""The operators, for a MONAI Deploy application of your own."""

from onh.hosts.deploy.operators import BundleOperator, ResultsOperator, ScanSourceOperator

__all__ = ["BundleOperator", "ResultsOperator", "ScanSourceOperator"]
