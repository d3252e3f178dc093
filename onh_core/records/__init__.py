"""The typed records that pass from a file to its results."""
