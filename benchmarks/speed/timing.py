"""Clocks, and the scans that are timed."""

import os
import subprocess
import sys
import time
from dataclasses import replace

from benchmarks.reporting import FIRST_SEED
from onh_core.records.scan import Spacing
from onh_core.simulator import SPECTRALIS_RASTER, simulate_eye
from onh_core.simulator.eye import seeds_in_view

ONE_THREAD = os.environ.get("OMP_NUM_THREADS") == "1"

_MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6)
"""


def seconds(work, repeats=3, clock=time.process_time if ONE_THREAD else time.perf_counter):
    """The quickest of a few runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def printed_numbers(*arguments, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def command(*arguments, python=sys.executable, **options):
    """Seconds and peak memory in GB of a Python process."""
    # A child's peak starts at its parent's size, so a small process stands between this one and the command.
    wall, cpu, peak = printed_numbers(sys.executable, "-c", _MEASURED, python, *arguments, **options)
    return cpu if ONE_THREAD else wall, peak


def usual_eyes(count):
    seeds = seeds_in_view(FIRST_SEED + 5000, SPECTRALIS_RASTER)
    return [simulate_eye(next(seeds)) for _ in range(count)]


def in_three_sizes(scan):
    """One B-scan, the usual volume, and the same eye in ten times the voxels."""
    tenfold = scan.pixels.repeat(5, axis=0).repeat(2, axis=2)
    return {
        "bscan": replace(scan, pixels=scan.pixels[65:66], pattern="line", positions_um=None),
        "usual": scan,
        "tenfold": replace(scan, pixels=tenfold, spacing=Spacing(3.0, 3.87, 2.85, "file"), positions_um=None),
    }
