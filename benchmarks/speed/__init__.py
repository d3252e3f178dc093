"""Speed and memory, each beside its baseline in the same run: python -m benchmarks.speed

Set OMP_NUM_THREADS to choose the threads. With one, times are CPU seconds, which other programs hardly change.
"""

import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
# The tests' writers make the files that are timed.
sys.path.insert(0, str(CHECKOUT / "tests"))
