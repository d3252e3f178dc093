import csv

import numpy as np
import pytest

from onh.cohort import analyze_cohort
from onh_core.study import find_scans


@pytest.fixture
def write_scan(eye, tmp_path):
    def write(name, bscan):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, eye.scan.pixels[bscan, ::2, ::2])
        return path

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(analyzer, out):
    """Analyses paths into `out`, and returns the lines of its table by scan."""

    def run(*paths, analyzer=analyzer, out=out, **options):
        analyze_cohort([entry for path in paths for entry in find_scans(path)], out, analyzer, **options)
        with (out / "cohort.csv").open(encoding="utf-8-sig", newline="") as stream:
            return {line["scan"]: line for line in csv.DictReader(stream)}

    return run


@pytest.fixture
def contents():
    return lambda out: {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}
