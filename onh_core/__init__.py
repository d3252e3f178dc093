"""What both bundles need: the scan record, file formats, labels, the simulator and shared training parts."""

__version__ = "0.3.0"
