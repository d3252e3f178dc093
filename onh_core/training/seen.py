"""Which subjects the weights that a run starts from have learned from, and so cannot be fairly scored on."""

from collections.abc import Collection, Sequence
from pathlib import Path

from onh_core.errors import InputError
from onh_core.formats.entry import Entry
from onh_core.inference import runner
from onh_core.inference.model_folder import BundleFolder
from onh_core.records.fingerprint import fingerprint


class Unseen:
    """Called with a subject, it reads that subject's scans and says whether none has one of the `fingerprints`."""

    def __init__(self, entries: Sequence[Entry], fingerprints: Collection[str]) -> None:
        self.entries, self.fingerprints = entries, fingerprints
        self.seen: list[str] = []

    def __call__(self, subject: str) -> bool:
        own = (entry for entry in self.entries if entry.subject == subject)
        if self.fingerprints and any(fingerprint(entry.read()) in self.fingerprints for entry in own):
            self.seen.append(subject)
            return False
        return True

    def report(self, consequence: str) -> None:
        if self.seen:
            print(f"The starting weights were trained on the subjects {', '.join(sorted(self.seen))}, {consequence}.")


def starting_fingerprints() -> set[str]:
    """Of the scans behind the running config's weights. There are none from scratch, or outside the runner."""
    try:
        parser = runner.running_workflow().parser
    except InputError:
        return set()
    if "from_scratch" in parser and parser.get_parsed_content("from_scratch"):
        return set()
    return set(BundleFolder(Path(parser.get_parsed_content("bundle_root"))).metadata.get("training_scans", ()))
