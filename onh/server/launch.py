"""Starting the server, and ending it with the results up to date."""

import logging
import os
import signal
import socket
import threading
import webbrowser
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from werkzeug.serving import make_server

from onh.server.app import create_app
from onh.server.cohort import Cohort, own_folder
from onh.server.guard import Guard
from onh.server.training import Training
from onh_core.errors import InputError

_HOST = "127.0.0.1"
_PORTS = range(20_000, 30_000)


def serve(out: Path, port: int | None = None, browser: bool = True, models: Sequence[Path] = ()) -> None:
    """Until Ctrl+C. Each cohort has a usual port of its own, so that a page left open finds a restarted server."""
    out = out.resolve()
    cohort, training = Cohort(out), Training(out, [model.resolve() for model in models])
    port = _PORTS[zlib.crc32(os.fsencode(out)) % len(_PORTS)] if port is None else port
    try:
        lock = FileLock(own_folder(out) / "lock").acquire(0)
    except Timeout:
        raise InputError(f"{out}: is being served already. Use that onh review, or stop it first.") from None
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(f"Port {port} cannot be used ({error.strerror}). Give another with --port.") from error
    with lock, listener:
        cohort.publish_soon()
        app = create_app(cohort, training)
        guard = Guard(app)
        logging.getLogger("werkzeug").setLevel(logging.WARNING)
        server = make_server(_HOST, port, app, threaded=True, fd=listener.fileno())
        address = f"http://{_HOST}:{listener.getsockname()[1]}/?token="
        print(f"The review is at {address}{guard.token}\nEach edit is saved at once. Ctrl+C stops.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address + guard.opening_token], daemon=True).start()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            server.serve_forever()
        training.stop()
        cohort.close()
