"""In MONAI Label's environment: prints the seconds that `ilm` and `pores` take on each file, then those of clicks,
then the server's peak memory in GB.

Each is timed as 3D Slicer waits for it: from the request until its client has saved the NRRD.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from label_server import serving
from monailabel.client import MONAILabelClient

from benchmarks.speed.timing import ONE_THREAD, seconds, usual_eyes

CLICKS = 30


def clock():
    """With one thread, the CPU seconds of the client and the server together."""
    if not ONE_THREAD:
        return time.perf_counter()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(True))


def main(files):
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(Path(scratch), "-m", "onh", "label", str(files[0].parent)) as url,
    ):
        client = MONAILabelClient(url, tmpdir=scratch)

        def request(model, image, **params):
            return seconds(lambda: client.infer(model, image, {"result_extension": ".nrrd", **params}), 1, clock)

        # The first requests load and compile. Then each model gets a scan that is not open.
        request("ilm", "usual"), request("pores", "usual")
        times = [[request(model, path.stem) for path in files] for model in ("ilm", "pores")]
        print(*np.transpose(times).ravel())
        request("pore_clicks", "usual")
        # Anywhere in the lamina, so that most foreground clicks have to grow a pathway.
        pores = np.argwhere(usual_eyes(1)[0].pathways)[:, ::-1]
        places = np.random.default_rng(0).integers(pores.min(axis=0), pores.max(axis=0), (CLICKS, 3)).tolist()
        clicks = [{"foreground": places[:n:2], "background": places[1:n:2]} for n in range(1, CLICKS + 1)]
        print(*np.percentile([request("pore_clicks", "usual", **so_far) for so_far in clicks], [50, 100]))
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
