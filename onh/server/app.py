"""The server's addresses. A page has the address that its file has in the cohort's folder, so the same links work."""

import json
from typing import Any

from flask import Flask, Response, abort, redirect, request, send_file, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as AnyResponse

from onh.report.page import measured_parts, report_page
from onh.report.rendering import TEMPLATES
from onh.server.cohort import Cohort
from onh.server.open_scan import Saved
from onh.server.training import DEFAULT_STEPS, STEPS_RANGE, Training
from onh_core.errors import InputError
from onh_core.study.naming import as_text

_LARGEST_REVIEW_BYTES = 64 * 2**20


def create_app(cohort: Cohort, training: Training) -> Flask:
    """It needs a `Guard`."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REVIEW_BYTES
    app.register_error_handler(InputError, lambda error: _text(str(error), 409))
    app.register_error_handler(HTTPException, lambda error: _text(error.description, error.code))
    _add_cohort(app, cohort)
    _add_scans(app, cohort)
    _add_training(app, cohort, training)
    return app


def _add_cohort(app: Flask, cohort: Cohort) -> None:
    @app.get("/index.html")
    def index() -> str:
        return cohort.index().page(cohort.done.names())

    @app.get("/")
    def start() -> AnyResponse:
        return redirect(url_for("index"))

    @app.get("/<any(cohort, visits, columns):table>.csv")
    def table(table: str) -> Response:
        cohort.publish()
        if not (path := cohort.out / f"{table}.csv").is_file():
            abort(404, f"The results have no {path.name}. Run onh analyze on the study again.")
        return send_file(path, "text/csv", as_attachment=True)

    @app.get("/next")
    @app.get("/<name>/next")
    def next_scan(name: str | None = None) -> AnyResponse:
        following = cohort.next_after(name)
        return redirect(url_for("report", name=following) if following else url_for("index"))


def _add_scans(app: Flask, cohort: Cohort) -> None:
    def known(name: str) -> str:
        """A name from a request becomes part of a path only if it is that of one of the cohort's scans."""
        return name if name in cohort else abort(404, "The cohort has no such scan.")

    @app.get("/<name>/report.html")
    def report(name: str) -> str:
        try:
            saved, analysis = cohort.open(known(name)).measured()
        except InputError as error:
            return _page("unopened.html", name=name, reason=as_text(str(error)))
        return report_page(analysis, {"revision": saved.revision, "notice": saved.notice, "who": cohort.who(name)})

    @app.get("/<name>/<any('thumbnail.jpg', 'stored.html'):file>")
    def stored_file(name: str, file: str) -> Response:
        path = cohort.out / known(name) / file.replace("stored", "report")
        return send_file(path) if path.is_file() else abort(404, "The scan's folder has no such file.")

    @app.get("/<name>/measures")
    def measures(name: str) -> str:
        return measured_parts(cohort.open(known(name)).measured()[1])

    @app.get("/<name>/review")
    def review(name: str) -> Response:
        return _state(cohort.open(known(name)).saved())

    @app.put("/<name>/review")
    def save(name: str) -> Response:
        return _state(*cohort.save(known(name), _sent("review", dict), _sent("revision", str)))

    @app.put("/<name>/done")
    def done(name: str) -> str:
        cohort.mark_done(known(name), _sent("isDone", bool))
        return ""


def _add_training(app: Flask, cohort: Cohort, training: Training) -> None:
    @app.get("/training")
    def training_page() -> str:
        state = training.state()
        reviewed = [row for row in cohort.index().rows.values() if row["reviewed"]]
        subjects = {row["subject"] for row in reviewed}
        steps = (DEFAULT_STEPS, *STEPS_RANGE)
        return _page("training.html", reviewed=reviewed, subjects=subjects, steps=steps, **state)

    @app.post("/training/start")
    def start_training() -> str:
        training.start(_sent("steps", int))
        return ""

    @app.post("/training/stop")
    def stop_training() -> str:
        training.stop()
        return ""

    @app.post("/training/adopt")
    def adopt() -> str:
        # Adopting needs the results to itself.
        cohort.publish()
        training.adopt()
        return ""


def _sent(key: str, kind: type) -> Any:
    content = request.get_json()
    value = content.get(key) if isinstance(content, dict) else None
    return value if isinstance(value, kind) else abort(400, f"The request has no {key} of the kind {kind.__name__}.")


def _state(saved: Saved, is_written: bool = False) -> Response:
    state = {"revision": saved.revision, "review": saved.content, "isWritten": is_written}
    state |= {"notice": saved.notice} if saved.notice else {}
    return Response(json.dumps(state), mimetype="application/json")


def _page(template: str, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(served=True, simulated=(), **values)


def _text(text: str, status: int) -> Response:
    return Response(as_text(text), status, mimetype="text/plain")
