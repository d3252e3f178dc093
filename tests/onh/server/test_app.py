import json
import shutil

import numpy as np
import pytest

from onh import InputError
from onh.cohort import analyze_cohort
from onh.comparison.reviews import load_reviewed
from onh.server.app import create_app
from onh.server.cohort import Cohort
from onh.server.guard import Guard
from onh.server.training import Training
from onh_core.labels.review import LISTS
from onh_core.study import find_scans

OWN = {"Origin": "http://localhost"}


@pytest.fixture(scope="module")
def analysed(analyzer, eye, tmp_path_factory):
    """Three B-scans, of which `blank` is flagged."""
    folder = tmp_path_factory.mktemp("served")
    for name, pixels in {"a": eye.scan.pixels[60], "b": eye.scan.pixels[5], "blank": 0 * eye.scan.pixels[0]}.items():
        np.save(folder / f"{name}.npy", pixels)
    analyze_cohort(find_scans(folder), folder / "out", analyzer)
    return folder


@pytest.fixture
def out(analysed, tmp_path):
    yield shutil.copytree(analysed / "out", tmp_path / "out")
    for review in analysed.glob("*.review.json"):
        review.unlink()


def serve(out):
    cohort = Cohort(out)
    cohort.publish_soon = lambda: None
    app = create_app(cohort, Training(out))
    guard, client = Guard(app), app.test_client()
    assert client.get(f"/?token={guard.token}").location == "/index.html"
    return client, cohort, guard


def put_review(client, out, revision="", **parts):
    lists = ("confirmed", "rejected", "added", "regions", "openings", "ilm", "left_out")
    mark = json.loads((out / "a/measures.json").read_text())["scan_fingerprint"]
    review = {"format_version": 2, "scan": mark} | {key: [] for key in lists} | parts
    return client.put("/a/review", json={"revision": revision, "review": review}, headers=OWN)


def test_only_its_own_pages_are_answered(out):
    client, _, guard = serve(out)
    assert client.get("/index.html").status_code == 200
    assert client.get("/index.html", headers={"Host": "example.org"}).status_code == 400
    assert client.get("/index.html", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    for headers, status in (({}, 403), ({"Origin": "http://localhost:81"}, 403), (OWN, 200)):
        assert client.put("/a/done", json={"isDone": True}, headers=headers).status_code == status
    stranger = client.application.test_client(use_cookies=False)
    tokens = ("", "wrong", "é", guard.opening_token, guard.opening_token)
    assert [stranger.get(f"/a/review?token={token}").status_code for token in tokens] == [403, 403, 403, 302, 403]


@pytest.mark.parametrize("path", ["/../a.npy", "/%2e%2e/thumbnail.jpg", "/.onh/stored.html", "/a/analysis.npz"])
def test_only_the_cohorts_pages_are_read(out, path):
    assert serve(out)[0].get(path).status_code == 404


@pytest.mark.parametrize("parts", [{"scan": "0" * 16}, {"left_out": [1]}, {"ilm": None}, {"lamina": [{"bscan": 0}]}])
def test_a_damaged_review_is_not_written(out, analysed, parts):
    answer = put_review(serve(out)[0], out, **{"left_out": [0]} | parts)
    assert answer.status_code == 409 and "is not a review" in answer.text
    assert not list(analysed.glob("*review*"))


def test_a_review_replaces_only_the_one_that_its_page_saw(out, analysed):
    client = serve(out)[0]
    first = put_review(client, out, left_out=[0]).json
    late = put_review(client, out, ilm=[{"bscan": 0, "ascan": 0, "rows": [5, 6]}]).json
    assert first["isWritten"] and late == first | {"isWritten": False}
    assert put_review(client, out, first["revision"]).json == {"revision": "", "review": {}, "isWritten": True}
    assert not (analysed / "a.review.json").exists()


def test_the_next_start_makes_up_for_results_that_were_not_rewritten(out):
    put_review(serve(out)[0], out, ilm=[{"bscan": 0, "ascan": 0, "rows": [None] * 75}])
    traced = json.loads((out / "a/measures.json").read_text())["traced_fraction"]
    client, cohort, _ = serve(out)
    assert "ILM partly untraced" in cohort.index().rows["a"]["flags"]
    assert "ILM partly untraced" in client.get("/cohort.csv").text
    record = json.loads((out / "a/measures.json").read_text())
    assert record["traced_fraction"] == pytest.approx(traced - 0.25, abs=0.02)


def test_the_queue_starts_with_the_flagged_and_remembers_what_is_done(out):
    client, cohort, _ = serve(out)
    assert client.get("/next").location == "/blank/report.html"
    rows = cohort.index().rows
    second, third = (rows[name] for name in (cohort.next_after("blank"), cohort.next_after(cohort.next_after("blank"))))
    assert len(second["flags"]) > len(third["flags"]) or second["certainty"] <= third["certainty"]
    for name in ("blank", "a"):
        client.put(f"/{name}/done", json={"isDone": True}, headers=OWN)
    client = serve(out)[0]
    assert (client.get("/next").location, client.get("/b/next").location) == ("/b/report.html", "/index.html")


def test_a_scan_that_cannot_be_opened_says_why_and_keeps_its_review(out, analysed):
    (review := analysed / "a.review.json").write_text("{")
    client = serve(out)[0]
    assert "a.review.json: is not a review" in client.get("/a/report.html").text
    assert put_review(client, out, left_out=[0]).status_code == 409 and review.read_text() == "{"
    (out / ".onh/scans/b").unlink()
    assert "Run onh analyze on its study again" in client.get("/b/report.html").text
    assert client.get("/b/stored.html").data == (out / "b/report.html").read_bytes()


def test_results_as_the_first_version_left_them_ask_for_a_new_analysis(out):
    (out / "visits.csv").unlink()
    receipt = json.loads((path := out / "a/.receipt.json").read_text())
    del receipt["files"]["analysis.npz"]
    path.write_text(json.dumps(receipt))
    client = serve(out)[0]
    assert "Run onh analyze on the study again" in client.get("/visits.csv").text
    assert "Run onh analyze on its study again" in client.get("/a/report.html").text


def test_what_cannot_be_done_is_refused(out):
    with pytest.raises(InputError, match="holds no cohort's results"):
        Cohort(out / "a")
    client = serve(out)[0]
    assert "no new model to adopt" in client.post("/training/adopt", json={}, headers=OWN).text
    assert "from 10 to" in client.post("/training/start", json={"steps": 0}, headers=OWN).text
    assert client.post("/training/start", json={"steps": "$1"}, headers=OWN).status_code == 400


def test_viewing_a_new_review_rewrites_nothing_until_the_scan_is_done(out, analysed):
    client, cohort, _ = serve(out)
    fingerprint = json.loads(before := (out / "a/measures.json").read_text())["scan_fingerprint"]
    review = {"format_version": 2, "scan": fingerprint} | {name: [] for name in LISTS} | {"left_out": [0]}
    (analysed / "a.review.json").write_text(json.dumps(review))
    assert client.get("/a/review").json["review"] == review and client.get("/a/report.html").status_code == 200
    cohort.close()
    assert (out / "a/measures.json").read_text() == before
    client.put("/a/done", json={"isDone": True}, headers=OWN)
    cohort.close()
    assert json.loads((out / "a/measures.json").read_text())["reviewed"]


def test_taking_back_every_edit_ends_the_review(out):
    client, cohort, _ = serve(out)
    revision = put_review(client, out, left_out=[0]).json["revision"]
    cohort.publish()
    put_review(client, out, revision)
    assert load_reviewed(out / "a").review is None
    cohort.publish()
    assert not json.loads((out / "a/measures.json").read_text())["reviewed"]


def test_study_that_was_moved_with_its_results_is_served(analysed, analyzer, tmp_path):
    (project := tmp_path / "project").mkdir()
    shutil.copy(analysed / "a.npy", project)
    analyze_cohort(find_scans(project), project / "out", analyzer)
    moved = project.rename(tmp_path / "moved")
    assert put_review(serve(moved / "out")[0], moved / "out", left_out=[0]).json["isWritten"]
    assert (moved / "a.review.json").is_file()
