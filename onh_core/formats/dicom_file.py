"""One DICOM file: its header, whether it is an OCT scan, and its pixels."""

import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pydicom
from pydicom import encaps, uid

from onh_core.errors import InputError
from onh_core.formats.binary import BoundedFile, open_binary
from onh_core.formats.damage import parsing
from onh_core.formats.image import open_frame
from onh_core.formats.limits import CODEC_RATIO, check_holds, check_shape, shape_text
from onh_core.records.scan import AXIAL_LENGTH_RANGE_MM

OPHTHALMIC_TOMOGRAPHY = "1.2.840.10008.5.1.4.1.1.77.1.5.4"
# Converters write B-scans as secondary captures of no particular modality.
_MODALITIES = ("OPT", "OCT", "OT", "SC", "")
_PLAIN = (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)
_THROUGH_PILLOW = (uid.JPEGBaseline8Bit, uid.JPEG2000Lossless, uid.JPEG2000)
_PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"
_ZEISS_ADVICE = (
    "a Zeiss DICOM file whose frames are private or scrambled; expected standard pixel data. "
    "Export the cube as .img with the research export, or as uncompressed Ophthalmic Tomography DICOM."
)


@dataclass(frozen=True)
class DicomFile:
    path: Path
    header: pydicom.Dataset
    pixel_element_offset: int

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        frames, rows, columns = map(self.whole_number, ("NumberOfFrames", "Rows", "Columns"))
        return frames or 1, rows or 0, columns or 0

    def whole_number(self, keyword: str) -> int | None:
        with parsing(self.path):
            return None if (value := self.header.get(keyword)) in (None, "") else int(value)

    @property
    def axial_length_mm(self) -> float | None:
        """Axial Length of the Eye (0022,0030), unless it is empty or a placeholder such as 0."""
        length_mm, (min_mm, max_mm) = self.header.get("AxialLengthOfTheEye"), AXIAL_LENGTH_RANGE_MM
        return round(length_mm, 3) if isinstance(length_mm, float) and min_mm <= length_mm <= max_mm else None

    def check_size(self) -> None:
        """That the file could hold the frames which its header claims."""
        self.check_has_pixels()
        ratio = CODEC_RATIO if self._syntax.is_compressed or self._syntax.is_deflated else 8
        check_holds(self.path, check_shape(self.path, self.shape), f"{shape_text(self.shape)} pixels", ratio)

    @property
    def is_oct(self) -> bool:
        sop_class = self.header.file_meta.get("MediaStorageSOPClassUID")
        if sop_class == uid.EncapsulatedPDFStorage:
            return False
        return sop_class == OPHTHALMIC_TOMOGRAPHY or self.header.get("Modality", "") in _MODALITIES

    @property
    def acquired(self) -> tuple[str, int]:
        """A key that sorts series by time, or failing that by their numbers."""
        date, time = (
            self.header.get(f"Acquisition{part}") or self.header.get(f"Content{part}") or ""
            for part in ("Date", "Time")
        )
        return str(self.header.get("AcquisitionDateTime") or f"{date}{time}"), self.whole_number("SeriesNumber") or 0

    def check_is_oct(self) -> None:
        if not self.is_oct:
            raise InputError(
                f"{self.path}: no retina found: this is DICOM of modality {str(self.header.get('Modality'))[:8]}; "
                "expected OPT (Ophthalmic Tomography). Choose the file with the B-scans."
            )

    def check_has_pixels(self) -> None:
        if "Rows" in self.header and (self._syntax.is_deflated or self.pixel_element_offset < self.path.stat().st_size):
            return
        cause = "holds no pixel data; expected B-scans. It is cut short, or no image: copy or export the scan again."
        raise InputError(f"{self.path}: {_ZEISS_ADVICE if self._is_zeiss else cause}")

    @property
    def _is_zeiss(self) -> bool:
        return "zeiss" in str(self.header.get("Manufacturer", "")).lower()

    @property
    def _syntax(self) -> uid.UID:
        syntax = uid.UID(str(self.header.file_meta.TransferSyntaxUID))
        if not syntax.is_transfer_syntax:
            advice = _ZEISS_ADVICE if self._is_zeiss else "has no standard transfer syntax. Export it uncompressed."
            raise InputError(f"{self.path}: {advice}")
        return syntax

    def pixels(self) -> np.ndarray:
        """(frame, row, column) values as stored, brighter where higher."""
        self.check_size()
        syntax = self._syntax
        is_plain_grey = self.header.get("SamplesPerPixel", 1) == 1 and self.header.BitsAllocated in (8, 16)
        try:
            values = self._stored() if syntax in _PLAIN and is_plain_grey else self._decoded(syntax)
        except Exception as error:
            if self._is_zeiss and syntax not in _PLAIN:
                raise InputError(f"{self.path}: {_ZEISS_ADVICE}") from error
            raise
        if self.header.get("PhotometricInterpretation") == "MONOCHROME1":
            return (2 ** int(self.header.get("BitsStored") or self.header.BitsAllocated) - 1 - values).astype(
                values.dtype
            )
        return values

    def _stored(self) -> np.ndarray:
        """Read straight into the array: pydicom would hold the bytes twice."""
        dtype = f"<{'i' if self.header.get('PixelRepresentation') else 'u'}{self.header.BitsAllocated // 8}"
        needed = int(np.prod(self.shape)) * np.dtype(dtype).itemsize
        what = f"{shape_text(self.shape)} pixels"
        with open_binary(self.path) as file:
            file.require(self.pixel_element_offset, 8 + needed, what)
            start = file.read(self.pixel_element_offset, 8, what)
            element_bytes = 12 if start[4:6] in (b"OB", b"OW", b"UN") else 8
            (length,) = struct.unpack("<I", file.read(self.pixel_element_offset + element_bytes - 4, 4, what))
            if not start.startswith(_PIXEL_DATA_TAG) or length not in (needed, needed + 1):
                raise InputError(
                    f"{self.path}: expected {needed} bytes of pixel data for {what}, found {length}. "
                    "The file is damaged: export it again."
                )
            return file.array(self.pixel_element_offset + element_bytes, dtype, self.shape, what)

    def _decoded(self, syntax: uid.UID) -> np.ndarray:
        with BoundedFile(self.path) as stream:
            dataset = pydicom.dcmread(stream)
        if syntax.is_compressed:
            self._check_frames(dataset.PixelData, syntax)
        try:
            values = dataset.pixel_array
        except (RuntimeError, NotImplementedError) as error:
            raise InputError(
                f"{self.path}: its frames ({syntax.name}) cannot be decoded. They are damaged, or need a pydicom "
                "plug-in such as pylibjpeg: install one, or export the scan uncompressed."
            ) from error
        if dataset.get("SamplesPerPixel", 1) > 1:
            values = values[..., 0]
        return values.reshape(self.shape)

    def _check_frames(self, data: bytes, syntax: uid.UID) -> None:
        """Each compressed frame has a header of its own, which a decoder would believe."""
        if hasattr(encaps, "generate_frames"):
            frames = list(encaps.generate_frames(data, number_of_frames=self.shape[0]))
        else:
            frames = list(encaps.generate_pixel_data_frame(data, self.shape[0]))  # type: ignore[attr-defined]
        if len(frames) != self.shape[0]:
            raise InputError(
                f"{self.path}: holds {len(frames)} frames; expected {self.shape[0]}. Copy or export the file again."
            )
        for frame in frames if syntax in _THROUGH_PILLOW else ():
            open_frame(self.path, frame, self.shape[1:])


def open_file(path: Path) -> DicomFile:
    with BoundedFile(path) as stream:
        header = pydicom.dcmread(stream, stop_before_pixels=True)
        return DicomFile(path, header, stream.tell())
