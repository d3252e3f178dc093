from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from onh_core.records.storage import from_bytes, to_bytes


@dataclass
class Inner:
    box: tuple[slice, slice]
    paths: tuple[Path, ...]


@dataclass
class Before:
    inner: Inner | None
    by_number: dict[int, np.ndarray]
    size: float


@dataclass
class After(Before):
    added: list[str] = field(default_factory=list)


def test_a_record_comes_back_with_its_types_and_a_new_field_takes_its_default():
    inner = Inner((slice(1, 5), slice(np.int64(2), 3)), (Path("a"), Path("b")))
    back = from_bytes(After, to_bytes(Before(inner, {7: np.array([[1, 2]], np.uint16)}, np.float32("nan"))))
    assert (back.inner, back.added) == (inner, [])
    assert back.by_number[7].dtype == np.uint16
    assert back.by_number[7].tolist() == [[1, 2]]
    assert np.isnan(back.size)
