"""Any record as an `.npz` archive, field by field. Nothing is pickled, and an archive names no class.

A record is a dataclass of arrays, plain values, paths, slices, other records, and tuples, lists or dictionaries of
those. Its type annotations say how to read it back. A field that an archive lacks takes its default, and one
that the record no longer has is skipped.
"""

import io
import json
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

_TREE, _ARRAY = "fields", "$array"


def to_bytes(record: object, compress: bool = False) -> bytes:
    arrays: dict[str, Any] = {}

    def encoded(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {_ARRAY: name}
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, slice):
            return [value.start, value.stop]
        return str(value) if isinstance(value, Path) else value.item()

    tree, archive = json.dumps(record, default=encoded), io.BytesIO()
    arrays[_TREE] = np.array(tree.encode())
    with zipfile.ZipFile(archive, "w", compresslevel=1) as members:
        for name, array in arrays.items():
            # Labels and masks shrink a hundredfold. Grey levels and floats would only take time.
            is_sparse = compress and array.dtype.kind in "bi"
            members.compression = zipfile.ZIP_DEFLATED if is_sparse else zipfile.ZIP_STORED
            with members.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)
    return archive.getvalue()


def from_bytes[Record](kind: type[Record], content: bytes) -> Record:
    with np.load(io.BytesIO(content)) as archive:
        tree = json.loads(archive[_TREE].item(), object_hook=lambda own: archive[own[_ARRAY]] if _ARRAY in own else own)
    return _decoded(kind, tree)


def _decoded(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if value is None or isinstance(value, np.ndarray):
        return value
    if origin in (Union, UnionType):
        return _decoded(next(part for part in parts if part is not NoneType), value)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _decoded(hints[name], item) for name, item in value.items() if name in hints})
    if origin is dict:
        return {parts[0](key): _decoded(parts[1], item) for key, item in value.items()}
    if origin in (tuple, list):
        kinds = parts if origin is tuple and parts[-1] is not ... else parts[:1] * len(value)
        return origin(map(_decoded, kinds, value))
    return slice(*value) if kind is slice else Path(value) if kind is Path else value
