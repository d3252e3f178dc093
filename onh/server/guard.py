"""Answering only this server's own pages."""

import hmac
import secrets

from flask import Flask, Response, abort, redirect, request, url_for
from werkzeug.wrappers import Response as AnyResponse

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    """An address with the token gives the browser a cookie. All else needs that, and must come from these pages.

    `opening_token` works once. It is for a browser's command line, which the computer's other users can read.
    """

    def __init__(self, app: Flask) -> None:
        self.token, self.opening_token = secrets.token_urlsafe(), secrets.token_urlsafe()
        self._is_opened = False
        app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
        app.before_request(self._check)
        app.after_request(_with_headers)

    def _check(self) -> AnyResponse | None:
        # Cookies do not tell ports apart, and two cohorts may be open.
        cookie = f"onh-review-{request.host.partition(':')[2]}"
        is_reading, own = request.method in ("GET", "HEAD"), f"http://{request.host}"
        if is_reading and self._admits(request.args.get("token", "")):
            answer = redirect(url_for("index"))
            answer.set_cookie(cookie, self.token, httponly=True, samesite="Strict")
            return answer
        if not _same(request.cookies.get(cookie, ""), self.token):
            abort(403, "Open the address that onh review printed, with its token.")
        origin = request.headers.get("Origin", own if is_reading else None)
        if origin != own or request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            abort(403, "onh review answers only its own pages.")
        return None

    def _admits(self, token: str) -> bool:
        if not self._is_opened and _same(token, self.opening_token):
            self._is_opened = True
            return True
        return _same(token, self.token)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _with_headers(answer: Response) -> Response:
    answer.headers.update(_HEADERS)
    return answer
