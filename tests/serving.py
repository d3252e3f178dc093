"""`onh review`, started for a test."""

import re
import subprocess
import sys
import threading
from contextlib import contextmanager

from werkzeug.serving import make_server

from onh.server.app import create_app
from onh.server.cohort import Cohort
from onh.server.guard import Guard
from onh.server.training import Training


@contextmanager
def in_thread(out):
    """Yields the address with its token."""
    cohort, training = Cohort(out), Training(out)
    app = create_app(cohort, training)
    token, server = Guard(app).token, make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/?token={token}"
    finally:
        server.shutdown()
        training.stop()
        cohort.close()


@contextmanager
def in_process(out, port=0, first=""):
    """Yields the process and that address. `first` is Python to run before the command."""
    script = f"{first}\nimport sys, onh.cli\nsys.exit(onh.cli.main())"
    command = [sys.executable, "-c", script, "review", str(out), "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def beside(address, path):
    return address.partition("?")[0] + path
