"""Labelled B-scans, and the artefacts that training draws onto them."""
