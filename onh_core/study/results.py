"""The output folder of `onh analyze` and of the bundle runner, which a run may leave at any moment without harm.

Each result folder holds a receipt: its scan, its key, its line of `cohort.csv` and the checksums of its own files.
A folder is written under `.onh/drafts` and renamed into place; the one that it replaces passes through `.onh/replaced`.
Result folders get passed on, so whose a scan is and where it lies stay behind, in `.onh/scans`.
`.onh/reviews` has a copy of each review, which outlives any run.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from onh_core.errors import InputError
from onh_core.labels.review import SUFFIX as REVIEW_SUFFIX
from onh_core.output import whole_file, writing_to
from onh_core.study.naming import Naming, digest_of, say

OWN_FOLDER, RECEIPT = ".onh", ".receipt.json"
SUMMARIES = ("cohort.csv", "visits.csv", "columns.csv", "methods.txt", "index.html")


@dataclass(frozen=True)
class Receipt:
    """What one directory of results was made from. Up to version 0.2.0, the last three fields were not recorded.

    Attributes:
        source: tells scans apart.
        key: changes with the settings.
        line: the row of `cohort.csv`. `line["scan"]` is the results' name.
        files: the checksum of each file of the results.
        checksum, stamp: of the scan's files.
        review_checksum: of the review that was applied, or left out on purpose; "" if there was none.
    """

    source: str
    key: str
    line: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)
    checksum: str | None = None
    stamp: str | None = None
    review_checksum: str | None = None

    @classmethod
    def read(cls, path: Path) -> "Receipt | None":
        try:
            receipt = cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        # Version 0.1.0 wrote the path and the series in full.
        return replace(receipt, source=digest_of(receipt.source)) if "#" in receipt.source else receipt

    @property
    def is_measured(self) -> bool:
        """False for the masks and tables of the bundle runner, which have no line in a cohort."""
        return "status" in self.line

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), "utf-8")


class Store:
    def __init__(self, out: Path) -> None:
        self.out, self._own = out, out / OWN_FOLDER
        self._drafts, self._replaced, self._failed = (self._own / name for name in ("drafts", "replaced", "failed"))

    @contextmanager
    def claimed(self, summaries: Iterable[str] = SUMMARIES, patience_s: float = 0) -> Iterator[None]:
        """Keep other runs out, and finish or undo what a killed one left. This run will write `summaries`."""
        if not self._own.is_dir() and (foreign := [name for name in summaries if (self.out / name).exists()]):
            raise InputError(
                f"{self.out}: holds a {foreign[0]} that onh did not write. Move it, or give another --out."
            )
        lock = FileLock(self._own / "lock")
        with self._writing(self.out):
            for folder in (self._replaced, self._failed):
                folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(patience_s)
            except Timeout:
                raise InputError(f"{self.out}: another run is writing here. Wait, or give another --out.") from None
        try:
            with self._writing(self.out):
                shutil.rmtree(self._drafts, ignore_errors=True)
                self._drafts.mkdir()
                for old in list(self._replaced.iterdir()):
                    self._retire(old)
            yield
        finally:
            lock.release()

    def names(self) -> list[str]:
        """Of everything in the folder, ours or not, and of the scans that failed."""
        return sorted({path.name for folder in (self.out, self._failed) for path in folder.iterdir()})

    def receipt(self, name: str) -> Receipt | None:
        """Of the latest attempt at the scan that has this name."""
        receipt = Receipt.read(self._failed / name) or Receipt.read(self.out / name / RECEIPT)
        # A folder that the user copied or renamed is theirs.
        return receipt if receipt and receipt.line["scan"] == name else None

    def receipts(self) -> Iterator[Receipt]:
        return filter(None, map(self.receipt, self.names()))

    def naming(self, measured: bool = True) -> Naming:
        """For a run that writes measures, or only masks. The second kind never replaces results of the first."""
        receipts = sorted(self.receipts(), key=lambda receipt: receipt.is_measured)
        known = {receipt.source: receipt.line["scan"] for receipt in receipts if measured or not receipt.is_measured}
        return Naming(known, [*self.names(), *SUMMARIES])

    def is_finished(self, name: str, key: str) -> bool:
        receipt = self.receipt(name)
        if receipt is None or receipt.key != key or not receipt.files:
            return False
        return all((self.out / name / file).is_file() for file in receipt.files)

    def publish(self, receipt: Receipt, write: Callable[[Path], None], adding: bool = False) -> None:
        """Replace a scan's results by what `write` puts in a folder. If `adding`, its other files stay as they are."""
        name = receipt.line["scan"]
        folder, draft, old = (parent / name for parent in (self.out, self._drafts, self._replaced))
        earlier = self.receipt(name) if adding else None
        with self._writing(folder):
            try:
                draft.mkdir()
                write(draft)
                files = {path.name: _checksum(path) for path in sorted(draft.iterdir())}
                for file, checksum in earlier.files.items() if earlier else ():
                    if file not in files and file == Path(file).name and _is_unchanged(folder / file, checksum):
                        shutil.copy2(folder / file, draft / file)
                        files[file] = checksum
                replace(receipt, files=files).write(draft / RECEIPT)
                if folder.is_symlink():
                    say(f"note: {folder}: new results replace this link. What is in {folder.readlink()} stays there.")
                if os.path.lexists(folder):
                    folder.rename(old)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
                if os.path.lexists(old):
                    self._retire(old)
            (self._failed / name).unlink(missing_ok=True)

    def publish_failure(self, receipt: Receipt) -> None:
        """Earlier results of the scan stay where they are, but its line says that it failed."""
        self._put(self._failed / receipt.line["scan"], asdict(receipt))

    def update_receipt(self, receipt: Receipt) -> None:
        """Replace the receipt of results that stay as they are."""
        with whole_file(self.out / receipt.line["scan"] / RECEIPT) as temporary_path:
            receipt.write(temporary_path)

    def rename(self, old: str, new: str) -> None:
        """Give a scan's results, reviews and marks another name. The results count as unfinished."""
        receipt = Receipt.read(self.out / old / RECEIPT)
        with self._writing(self.out):
            fingerprint = receipt.line.get("scan_fingerprint", "") if receipt else ""
            if (review := self.get_review_path(old, fingerprint)).is_file():
                shutil.copyfile(review, self.get_review_path(new, fingerprint))
            for directory in (self.out, self._own / "scans", *self._own.glob("review/*/")):
                if (directory / old).exists():
                    (directory / old).replace(directory / new)
            if receipt:
                self.update_receipt(replace(receipt, key="", line=receipt.line | {"scan": new}))
            (self._failed / old).unlink(missing_ok=True)

    def get_review_path(self, name: str, fingerprint: str) -> Path:
        """Return where the copy of a scan's review lies. One for other pixels never replaces it."""
        return self._own / "reviews" / fingerprint / f"{name}{REVIEW_SUFFIX}"

    def identity(self, name: str) -> dict[str, Any]:
        """What `identify` was last told of the scan that has this name."""
        try:
            return dict(json.loads((self._own / "scans" / name).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def identify(self, name: str, identity: dict[str, Any]) -> None:
        if identity != self.identity(name):
            self._put(self._own / "scans" / name, identity)

    def publish_summary(self, name: str, write: Callable[[Path], object]) -> None:
        """One that the user has edited is kept. Empty files named by checksum tell which versions are ours."""
        path, draft, marks = self.out / name, self._drafts / name, self._own / "written" / name
        with self._writing(path):
            write(draft)
            marks.mkdir(parents=True, exist_ok=True)
            (mark := marks / _checksum(draft)).touch()
            if path.exists() and not (marks / _checksum(path)).exists():
                _keep(path, self.out)
            draft.replace(path)
            for earlier in set(marks.iterdir()) - {mark}:
                earlier.unlink()

    def _put(self, path: Path, content: dict[str, Any]) -> None:
        with self._writing(self.out):
            path.parent.mkdir(exist_ok=True)
            (self._drafts / path.name).write_text(json.dumps(content), "utf-8")
            (self._drafts / path.name).replace(path)

    def _retire(self, old: Path) -> None:
        """Put a replaced folder back if nothing took its place. Else hand on what the user added or edited in it."""
        folder = self.out / old.name
        if not os.path.lexists(folder):
            old.rename(folder)
            return
        # A folder that was moved and linked back is no longer ours to change.
        if old.is_symlink():
            old.unlink()
            return
        receipt = Receipt.read(old / RECEIPT)
        ours = receipt.files if receipt else {}
        for path in sorted(set(old.iterdir()) - {old / RECEIPT}):
            if path.name in ours and _is_unchanged(path, ours[path.name]):
                path.unlink()
            else:
                _keep(path, folder)
        (old / RECEIPT).unlink(missing_ok=True)
        old.rmdir()

    @staticmethod
    @contextmanager
    def _writing(path: Path) -> Iterator[None]:
        """As `writing_to`, but an error from deeper down also names `path`, and not a draft that is gone."""
        with writing_to(path):
            try:
                yield
            except InputError as error:
                if isinstance(error.__cause__, OSError):
                    raise error.__cause__ from None
                raise


def _keep(path: Path, folder: Path) -> None:
    name = path.name
    while os.path.lexists(folder / name):
        name = f"edited_{name}"
    path.rename(folder / name)


def _is_unchanged(path: Path, checksum: str) -> bool:
    return path.is_file() and _checksum(path) == checksum


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
