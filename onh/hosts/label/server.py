"""MONAI Label's server, for this computer alone, with input errors as messages."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from monailabel.app import app

from onh_core.errors import input_error_in

_LOOPBACK = ("127.0.0.1", "localhost")


async def _answer(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    # Label has no login and allows every origin, so any web page that the user opened could fetch the scans.
    host = request.headers.get("host", "")
    if urlsplit(f"//{host}").hostname not in _LOOPBACK or request.headers.get("origin") not in (None, f"http://{host}"):
        return JSONResponse({"detail": "This server answers only programs on its own computer."}, 403)
    try:
        return await call_next(request)
    except Exception as error:
        if (cause := input_error_in(error)) is None:
            raise
        return JSONResponse({"detail": str(cause)}, 400)


app.middleware("http")(_answer)
