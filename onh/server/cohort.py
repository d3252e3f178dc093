"""The results that are served, and keeping them in step with the edits that are made to them."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from onh.cohort.index import Index
from onh.cohort.jobs import Job, load_job
from onh.cohort.lines import full_line, line_of, lines_in
from onh.cohort.run import publish
from onh.cohort.summary import write_summary
from onh.results import stored
from onh.server.open_scan import OpenScan, Saved
from onh_core.errors import InputError
from onh_core.output import writing_to
from onh_core.study.naming import say
from onh_core.study.results import OWN_FOLDER, Receipt, Store

_OPEN_AT_MOST = 3
# The files are rewritten once editing pauses. The tables take longer the more scans there are, and so wait longer.
_PAUSE_S, _PAUSE_PER_SCAN_S = 3.0, 0.01


def own_folder(out: Path) -> Path:
    return out / OWN_FOLDER / "review"


class Marks:
    """A set of scans' names that outlasts the server, as empty files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def names(self) -> set[str]:
        return {path.name for path in self.folder.iterdir()}

    def put(self, name: str, is_marked: bool) -> None:
        with writing_to(self.folder):
            (self.folder / name).touch() if is_marked else (self.folder / name).unlink(missing_ok=True)


class Cohort:
    """`done` marks the scans that a person has finished with. `behind` marks those whose files lack an edit.

    A scan is marked as behind before its review is written, so the next start makes up for a server that was killed.
    """

    def __init__(self, out: Path, pause_s: float = _PAUSE_S) -> None:
        self.out, self._store, self._pause_s = out, Store(out), pause_s
        if not (out / OWN_FOLDER).is_dir() or not (out / "index.html").is_file():
            raise InputError(f"{out}: holds no cohort's results. Give the folder that was the --out of onh analyze.")
        self.done, self._behind = Marks(own_folder(out) / "done"), Marks(own_folder(out) / "behind")
        self._open: dict[str, tuple[Any, OpenScan]] = {}
        self._lock, self._publishing = threading.RLock(), threading.Lock()
        self._timer: threading.Timer | None = None
        self._rewriting: str | None = None
        self._fault = ""
        self._edited: set[str] = set()  # since publishing last began
        self._read_index()

    def __contains__(self, name: str) -> bool:
        return name in self._index.rows and self._index.rows[name]["status"] == "ok"

    def index(self) -> Index:
        """With every edit so far, and with what `onh analyze` has written meanwhile."""
        if self._index_stamp != _stamp(self.out / "index.html"):
            self._read_index()
        for name in filter(self.__contains__, self._behind.names()):
            # One that cannot be read keeps its row, and says why when it is opened.
            with suppress(InputError):
                job, receipt = self._job(name)
                line = line_of(job, self.open(name).measured()[1])
                self._index.update(full_line(self._store, replace(receipt, line=line)))
        return self._index

    def who(self, name: str) -> tuple[str | None, str | None]:
        return self._index.rows[name]["subject"], self._index.rows[name]["visit"]

    def next_after(self, name: str | None) -> str | None:
        """The next scan in the queue that is not done."""
        start, done = self._queue.index(name) + 1 if name in self._queue else 0, self.done.names()
        waiting = (one for one in self._queue[start:] + self._queue[:start] if one not in done and one != name)
        return next(waiting, None)

    def open(self, name: str) -> OpenScan:
        """Return a scan for viewing or editing. Nothing is written."""
        with self._lock:
            stamp = _stamp(self.out / name / stored.NAME)
            opened_at, scan = self._open.pop(name, (None, None))
            if scan is None or (opened_at != stamp and name != self._rewriting):
                scan = OpenScan(self._store, self._job(name)[0])
            self._open[name] = stamp, scan
            for oldest in list(self._open)[:-_OPEN_AT_MOST]:
                del self._open[oldest]
            return scan

    def save(self, name: str, content: dict[str, Any], replacing: str) -> tuple[Saved, bool]:
        """As `OpenScan.save`."""
        with self._lock:
            scan = self.open(name)
            self._schedule_rewrite(name)
            return scan.save(content, replacing)

    def mark_done(self, name: str, is_done: bool) -> None:
        """Mark a scan. If it is done, its results take on the review that its page showed."""
        self.done.put(name, is_done)
        with self._lock, suppress(InputError):
            if is_done and not self.open(name).is_published():
                self._schedule_rewrite(name)

    def _schedule_rewrite(self, name: str) -> None:
        self._behind.put(name, True)
        self._edited.add(name)
        self.publish_soon()

    def publish(self) -> None:
        """Rewrite the folders of the scans that are behind, and then the cohort's tables."""
        with self._publishing:
            with self._lock:
                names, self._edited = sorted(filter(self.__contains__, self._behind.names())), set()
            if not names:
                return
            with self._store.claimed():
                published = [name for name in names if self._publish(name)]
                self._index = write_summary(self._store)
                self._index_stamp = _stamp(self.out / "index.html")
                with self._lock:
                    for name in set(published) - self._edited:
                        self._behind.put(name, False)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.publish()

    def _publish(self, name: str) -> bool:
        """A scan or review that cannot be read stays behind, and does not hold up the others."""
        try:
            scan = self.open(name)
            _, analysis = scan.measured()
        except InputError as error:
            say(f"error: {error}")
            return False
        self._rewriting = name
        try:
            publish(self._store, self._job(name)[0], analysis)
            with self._lock:
                scan.published = analysis.review
                self._open[name] = _stamp(self.out / name / stored.NAME), scan
        finally:
            self._rewriting = None
        return True

    def publish_soon(self) -> None:
        def attempt() -> None:
            try:
                self.publish()
                self._fault = ""
            except InputError as error:
                if str(error) != self._fault:
                    say(f"note: The reviews are saved, but the results do not follow them yet. {error}")
                self._fault = str(error)
                self.publish_soon()

        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(self._pause_s + _PAUSE_PER_SCAN_S * len(self._index.rows), attempt)
            self._timer.daemon = True
            self._timer.start()

    def _job(self, name: str) -> tuple[Job, Receipt]:
        if (receipt := self._store.receipt(name)) is None:
            raise InputError(f"{self.out / name}: is gone, or is being written. Try again, or analyse its scan again.")
        return load_job(self._store, receipt), receipt

    def _read_index(self) -> None:
        index, self._index_stamp = Index(), _stamp(self.out / "index.html")
        for line in lines_in(self._store):
            index.add(line)
        self._index = index
        rows = (row for row in index.rows.values() if row["status"] == "ok")
        self._queue = [row["scan"] for row in sorted(rows, key=lambda row: (-len(row["flags"]), row["certainty"] or 0))]


def _stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file is written anew."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
