"""The time that the shipped models take for a usual volume on a device: python -m benchmarks.speed.device cuda"""

import sys
import time

from benchmarks.reporting import row
from benchmarks.speed.timing import seconds, usual_eyes
from onh import Analyzer

if __name__ == "__main__":
    analyzer, scan = Analyzer(device=sys.argv[1]), usual_eyes(1)[0].scan
    # Their records are on the CPU, so the clock stops after the device has finished.
    ilm, pores = (
        seconds(lambda model=model: model(scan), 3, time.perf_counter) for model in (analyzer.ilm, analyzer.pores)
    )
    row(*analyzer.ilm.runs_on.values(), "surfaces, s", ilm, "lamina and pores, s", pores, "both, s", ilm + pores)
