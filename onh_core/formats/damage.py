"""Which errors during a read are the file's fault. Any other is a fault of this program, and is passed on as it is."""

import csv
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onh_core.errors import InputError
from onh_core.formats import kinds

# The modules that we hand a file's bytes to. Each fails on damaged ones in ways of its own.
_PARSERS = (
    *("PIL", "isal", "nibabel", "nrrd", "pydicom", "roifile", "tifffile"),
    *("gzip", "json", "xml", "zipfile", "numpy.lib.format", "numpy.lib._format_impl"),
)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the errors of the file system, and those raised inside a parser, into an InputError."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (InputError, ImportError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder. Check the path.") from None
    except PermissionError:
        raise InputError(f"{path}: no permission to read it. Change its permissions, or copy it.") from None
    except MemoryError:
        raise InputError(f"{path}: too large for this computer's free memory. Crop it, or free some memory.") from None
    except Exception as error:
        if _is_from_parser(error):
            raise damaged(path, error) from error
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path, or copy it.") from error
        raise


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """As `reading`, around the few lines that pick values out of a file: one that is missing or no number is damage."""
    with reading(path):
        try:
            yield
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, OverflowError, AttributeError, csv.Error) as error:
            raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> InputError:
    """A parser's own message may quote a patient's name from the header, so only its kind is passed on."""
    return InputError(
        f"{path}: cannot be read as a {kinds.suffix_of(path) or 'scan'} file ({type(error).__name__}). "
        "It is damaged, cut short or in another format: copy or export it again."
    )


def _is_from_parser(error: Exception) -> bool:
    modules = (f"{frame.f_globals.get('__name__')}." for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(module.startswith(f"{parser}.") for module in modules for parser in _PARSERS)
