"""python -m benchmarks.change [PART ...] [--eyes 20] [--tuning] [--cache DIR]

How well `onh compare` registers, matches, reads a planted change, keeps quiet where there is none, and refuses other
eyes. Its limits and thresholds were set on the eyes of `--tuning`, and never on the others.
"""
