"""Importing PyTorch and MONAI, which is half of the time that a first scan takes."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Keep the garbage collector from searching the modules' objects, again and again now and once more at exit."""
    if "torch" in sys.modules:
        # Another program has called the command, and its own objects must stay collectable.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
