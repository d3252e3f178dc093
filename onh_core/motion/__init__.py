"""Sideways motion of the eye during a raster."""
