"""A MONAI Label server on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen


@contextmanager
def serving(folder, *arguments):
    """Runs `python ARGUMENTS --port N` in a folder, and yields its address once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, url = folder / "server.log", f"http://127.0.0.1:{port}"
    with log.open("w") as stream:
        command = [sys.executable, *arguments, "--port", str(port)]
        server = subprocess.Popen(command, cwd=folder, stdout=stream, stderr=stream)
    try:
        deadline = time.monotonic() + 300
        while True:
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            with suppress(OSError), urlopen(f"{url}/info/"):
                break
            time.sleep(0.3)
        yield url
    finally:
        server.terminate()
        server.wait()
