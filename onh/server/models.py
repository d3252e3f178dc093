"""Finding the models that a cohort's results were made with. A result names them only by their checksums."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from onh.cohort.adopted import ADOPTED, BUNDLES
from onh_core.errors import InputError
from onh_core.inference.model_folder import BundleFolder


class Models:
    """`given` are further folders to look in, besides the shipped models and the adopted ones."""

    def __init__(self, out: Path, given: Sequence[Path]) -> None:
        self._out, self._given = out, given

    @cached_property
    def _by_checksum(self) -> dict[str, BundleFolder]:
        own = map(BundleFolder, [*sorted((self._out / ADOPTED).glob("*")), *self._given])
        return {one.checksum: one for one in (*map(BundleFolder.open, BUNDLES.values()), *own) if one.weights.is_file()}

    def find(self, kind: str, checksum: str) -> BundleFolder:
        """`kind` is a key of `BUNDLES`."""
        if checksum not in self._by_checksum:
            raise InputError(
                f"{self._out}: was analysed with a model ({checksum[:12]}) that is not the shipped one. Start onh "
                f"review with --{kind}-model and that model's folder, or analyse the scans again with the shipped one."
            )
        return self._by_checksum[checksum]
