"""Pictures and arrays as text that a page can hold."""

import base64
import io
import zlib

import numpy as np
from PIL import Image

# What `packed` makes of NaN.
_MISSING = -(2**20)
# (columns merged, rows merged, JPEG quality), best first. A-scans go first, since surfaces are judged in depth.
_LADDER = [(1, 1, 88), (1, 1, 70), (1, 1, 45), (2, 1, 55), (2, 1, 35), (2, 2, 65), (2, 2, 45)]
_LADDER += [(merged, merged, 50) for merged in (3, 4, 6, 8, 12, 16)]
_SAMPLES = 3


def jpeg_stack(stack: np.ndarray, budget_bytes: float) -> list[str]:
    """A data URL for each uint8 picture, at the best step of the ladder at which together they about fit the budget."""
    samples = stack[len(stack) // (2 * _SAMPLES) :: -(-len(stack) // _SAMPLES)]
    for step in _LADDER:
        if len(stack) * np.mean([len(_jpeg(picture, *step)) for picture in samples]) <= budget_bytes:
            break
    return [_jpeg(picture, *step) for picture in stack]


def _jpeg(picture: np.ndarray, columns: int, rows: int, quality: int) -> str:
    image = Image.fromarray(picture)
    return jpeg_url(image.reduce((columns, rows)) if columns * rows > 1 else image, quality)


def pictures_of(urls: list[str], shape: tuple[int, ...]) -> np.ndarray:
    """The inverse of `jpeg_stack`, for pictures of (rows, columns)."""
    pictures = (Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls)
    return np.array([picture.resize((shape[1], shape[0]), Image.Resampling.BILINEAR) for picture in pictures])


def jpeg_url(picture: Image.Image, quality: int) -> str:
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=quality)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"


def packed(values: np.ndarray, per_unit: int = 1) -> dict[str, str | int]:
    """The flattened values in steps of 1 / `per_unit`, as deflated differences. `unpacked` in data.js undoes it."""
    steps = np.nan_to_num(np.round(np.ravel(values).astype(float) * per_unit), nan=_MISSING)
    deflated = zlib.compress(np.diff(steps, prepend=0).astype("<i4").tobytes(), 1)
    return {"deflated": base64.b64encode(deflated).decode(), "perUnit": per_unit, "missing": _MISSING}
