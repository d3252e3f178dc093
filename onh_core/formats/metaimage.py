"""MetaImage, `.mha` and `.mhd`, read by ITK."""

import re
import tempfile
import zlib
from pathlib import Path

import itk
import numpy as np

from onh_core.errors import InputError
from onh_core.formats.damage import damaged
from onh_core.formats.headers import match_metaimage_header
from onh_core.formats.limits import check_data_size, check_shape, data_file
from onh_core.formats.nifti import LPS_TO_RAS

_COMPRESSED = re.compile(rb"CompressedData\s*=\s*[Tt1]\w*")
_PIECE_BYTES = 2**14


def load(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The (i, j, k) array and its affine to RAS millimetres."""
    if (header := match_metaimage_header(path)) is None:
        raise InputError(f"{path}: has no ElementDataFile line; expected a whole MetaImage header. Export it again.")
    try:
        image = _read(path, header)
    except (RuntimeError, zlib.error) as error:
        raise damaged(path, error) from error
    space = min(image.ndim, 3)
    affine = np.eye(4)
    affine[:space, :space] = (itk.array_from_matrix(image.GetDirection()) * image.GetSpacing())[:space, :space]
    affine[:space, 3] = tuple(image.GetOrigin())[:space]
    return itk.array_from_image(image).T, LPS_TO_RAS @ affine


def _read(path: Path, header: re.Match[bytes]) -> "itk.Image":
    io = itk.MetaImageIO.New()
    io.SetFileName(str(path))
    io.ReadImageInformation()
    shape = [io.GetDimensions(axis) for axis in range(io.GetNumberOfDimensions())]
    check_shape(path, shape)
    if io.GetNumberOfComponents() != 1 or not 2 <= len(shape) <= 4 or not io.GetComponentType():
        raise InputError(f"{path}: holds no grey image or volume of a known type. Save one channel of the scan.")
    name, needed = header[2].decode(errors="replace").strip(), io.GetImageSizeInBytes()
    source, offset = (path, header.end()) if name.upper() == "LOCAL" else (data_file(path, name), 0)
    if not _COMPRESSED.search(header[1]):
        found = source.stat().st_size - offset
        check_data_size(source, needed, min(found, needed) if b"HeaderSize" in header[1] else found, shape)
        return itk.imread(path, imageio=io)
    # Given compressed data that is damaged, or whose length is not stated, ITK returns stray memory and no error.
    with tempfile.TemporaryDirectory() as folder, source.open("rb") as stream:
        plain, inflater, found = Path(folder, "plain.mha"), zlib.decompressobj(32 + zlib.MAX_WBITS), 0
        stream.seek(offset)
        with plain.open("wb") as out:
            out.write(_COMPRESSED.sub(b"CompressedData = False", header[1]) + b"ElementDataFile = LOCAL\n")
            while not inflater.eof and found <= needed and (packed := stream.read(_PIECE_BYTES)):
                found += out.write(inflater.decompress(packed))
        check_data_size(source, needed, found, shape)
        if not inflater.eof:
            raise zlib.error("no checksum")
        return itk.imread(plain, imageio=io)
