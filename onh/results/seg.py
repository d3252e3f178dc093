"""A DICOM Segmentation of a scan's tissue and pores, which refers to the scan's own frames.

It is written with pydicom alone, since many devices give their frames no position, which other writers demand.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid

from onh.analysis import Analysis
from onh_core import __version__
from onh_core.errors import InputError
from onh_core.formats import dicom, kinds
from onh_core.formats.damage import reading
from onh_core.formats.dicom_frames import Frame
from onh_core.formats.entry import Entry
from onh_core.output import whole_file
from onh_core.records.scan import Eye
from onh_core.records.surfaces import tissue_mask

_MAKER = "onh-bundles"
# A SEG must have these, empty if they are unknown. The others are copied where the source has them.
_REQUIRED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
_OPTIONAL = (
    *("StudyInstanceUID", "IssuerOfPatientID", "PatientIdentityRemoved", "DeidentificationMethod"),
    *("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod"),
)
_TISSUE = ("85756007", "SCT", "Tissue")
_SIDES = {"od": ("24028007", "SCT", "Right"), "os": ("7771000", "SCT", "Left")}
_SEGMENTS = {
    "Tissue below the ILM": (_TISSUE, _TISSUE),
    "Lamina cribrosa pores": (("91723000", "SCT", "Anatomical Structure"), ("LCPORE", "99ONH", "Lamina cribrosa pore")),
}


def why_no_seg(analysis: Analysis, path: Path) -> str | None:
    if not _dicom_files(path):
        return "the scan is not DICOM, so it has no frames to refer to"
    if analysis.surfaces is None and (analysis.findings is None or analysis.findings.withheld):
        return "there is neither an ILM nor pores to put in it"
    return None


def write_seg(path: Path, analysis: Analysis, source: Entry | Path) -> None:
    """Write a SEG with a segment for each bundle that ran, unless its result was withheld. It names the patient.

    Args:
        path: the file to write.
        analysis: the scan's results.
        source: the scan's DICOM file or directory. An entry also names one of its series.

    Raises:
        InputError: the source is not the DICOM scan that was analysed, or lacks a UID that a SEG must refer to. Only
            a failure to write `path` has an `OSError` as its cause.
    """
    entry = source if isinstance(source, Entry) else Entry(source, analysis.scan.name, "")
    masks = _masks(analysis)
    # pydicom would quote a faulty name or date in a warning.
    with pydicom.config.disable_value_validation():
        try:
            with reading(entry.path):
                seg = _build_dataset(entry, analysis, list(masks))
        except InputError as error:
            # A cohort run ends at an OSError, which it takes for an unwritable output directory.
            raise error from None
        stored = [frame for mask in masks.values() for frame in analysis.scan.grid.to_file(mask).T]
        # Frames follow each other bit by bit, so only eight of them are sure to end on a whole byte.
        packed = (np.packbits(stored[start : start + 8], bitorder="little") for start in range(0, len(stored), 8))
        seg.add_new("PixelData", "OB", b"".join(part.tobytes() for part in packed))
        with whole_file(path) as draft:
            _save(seg, draft)


def _build_dataset(entry: Entry, analysis: Analysis, labels: list[str]) -> Dataset:
    """Return the SEG without its pixel data."""
    if reason := why_no_seg(analysis, entry.path):
        raise InputError(f"{entry.path}: gets no SEG, as {reason}.")
    frames = dicom.source_frames(_dicom_files(entry.path), int(entry.options.series or 1) - 1)
    first_file = frames[0][0].file
    if (len(frames), first_file.Rows, first_file.Columns) != analysis.scan.pixels.shape:
        raise InputError(f"{entry.path}: is not the scan that was analysed. Give the source of that scan.")
    _check_uids(entry.path, [frame.file for frame, _ in frames])
    seg = _header(first_file, analysis, labels)
    _describe_frames(seg, frames, len(labels), analysis)
    return seg


def _check_uids(path: Path, files: list[Dataset]) -> None:
    for keyword in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID"):
        if not all(file.get(keyword) for file in files):
            raise InputError(
                f"{path}: has no {keyword}, which a SEG must refer to. Export the scan again with its UIDs, or "
                "analyse it without --seg."
            )


def _masks(analysis: Analysis) -> dict[str, np.ndarray]:
    """Boolean (bscan, depth, ascan), by the label of the segment."""
    shape, surfaces, findings = analysis.scan.pixels.shape, analysis.surfaces, analysis.findings
    tissue = None if surfaces is None else tissue_mask(surfaces.ilm, shape[1]).view(bool)
    pores = None if findings is None or findings.withheld else findings.mask(shape).view(bool)
    return {label: mask for label, mask in zip(_SEGMENTS, (tissue, pores), strict=True) if mask is not None}


def _dicom_files(path: Path) -> list[Path]:
    return [
        file for file in (kinds.visible_children(path) if path.is_dir() else [path]) if kinds.kind_of(file) == "dicom"
    ]


def _header(source: Dataset, analysis: Analysis, labels: list[str]) -> Dataset:
    seg = _item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=uid.SegmentationStorage,
        SOPInstanceUID=uid.generate_uid(None),
        SeriesInstanceUID=uid.generate_uid(None),
        StudyInstanceUID=uid.generate_uid(None),
        Modality="SEG",
        # A paired body part requires Laterality or Image Laterality. dciodvfy rejects the first in a SEG.
        BodyPartExamined="EYE",
        ImageLaterality={"od": "R", "os": "L", None: ""}[analysis.scan.eye],
        SeriesNumber=1000 + int(source.get("SeriesNumber") or 0),
        InstanceNumber=1,
        SeriesDescription=f"{(analysis.scan.eye or '').upper()} Optic nerve head (for research only)".strip(),
        Manufacturer=_MAKER,
        ManufacturerModelName=_MAKER,
        DeviceSerialNumber="0",
        SoftwareVersions=__version__,
        ContentDate=time.strftime("%Y%m%d"),
        ContentTime=time.strftime("%H%M%S"),
        ContentLabel="ONH",
        ContentDescription="",
        ContentCreatorName="",
        ImageType=["DERIVED", "PRIMARY"],
        SegmentationType="BINARY",
        SegmentsOverlap="YES" if len(labels) > 1 else "NO",
        Rows=source.Rows,
        Columns=source.Columns,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        PixelRepresentation=0,
        LossyImageCompression="00",
    )
    for keyword in (*_REQUIRED, *_OPTIONAL):
        if (value := source.get(keyword)) or keyword in _REQUIRED:
            # As text, so that a name leaves its source's character set.
            setattr(seg, keyword, str(value) if value and source[keyword].VR == "PN" else value)
    seg.SegmentSequence = [
        _item(
            SegmentNumber=number,
            SegmentLabel=label,
            SegmentAlgorithmType="SEMIAUTOMATIC" if analysis.review else "AUTOMATIC",
            SegmentAlgorithmName=f"{_MAKER} {__version__}",
            AnatomicRegionSequence=_build_anatomic_region(analysis.scan.eye),
            SegmentedPropertyCategoryCodeSequence=_code(*_SEGMENTS[label][0]),
            SegmentedPropertyTypeCodeSequence=_code(*_SEGMENTS[label][1]),
        )
        for number, label in enumerate(labels, 1)
    ]
    return seg


def _build_anatomic_region(eye: Eye | None) -> list[Dataset]:
    region = _code("81745001", "SCT", "Eye")
    if eye:
        region[0].AnatomicRegionModifierSequence = _code(*_SIDES[eye])
    return region


def _describe_frames(seg: Dataset, frames: list[tuple[Frame, int]], segments: int, analysis: Analysis) -> None:
    """One frame for each segment and B-scan, placed as its source is."""
    first = frames[0][0]
    shared, places = _geometry([frame for frame, _ in frames], analysis)
    if "PlanePositionSequence" in places[0]:
        seg.FrameOfReferenceUID, seg.PositionReferenceIndicator = first.file.FrameOfReferenceUID, ""
    else:
        seg.PatientOrientation = first.file.get("PatientOrientation", "")
    seg.NumberOfFrames = segments * len(frames)
    seg.SharedFunctionalGroupsSequence = [_item(**shared)]
    seg.PerFrameFunctionalGroupsSequence = [
        _item(
            DerivationImageSequence=[_derivation(frame, number)],
            FrameContentSequence=[
                _item(StackID="1", InStackPositionNumber=index, DimensionIndexValues=[segment, index])
            ],
            SegmentIdentificationSequence=[_item(ReferencedSegmentNumber=segment)],
            **place,
        )
        for segment in range(1, segments + 1)
        for index, ((frame, number), place) in enumerate(zip(frames, places, strict=True), 1)
    ]
    organization = {"DimensionOrganizationUID": uid.generate_uid(None)}
    seg.DimensionOrganizationSequence = [_item(**organization)]
    seg.DimensionIndexSequence = [
        _item(DimensionIndexPointer=keyword, FunctionalGroupPointer=group, **organization)
        for keyword, group in (
            ("ReferencedSegmentNumber", "SegmentIdentificationSequence"),
            ("InStackPositionNumber", "FrameContentSequence"),
        )
    ]
    files = {id(frame.file): frame.file for frame, _ in frames}.values()
    seg.ReferencedSeriesSequence = [
        _item(
            SeriesInstanceUID=first.file.get("SeriesInstanceUID"), ReferencedInstanceSequence=[*map(_reference, files)]
        )
    ]


def _geometry(frames: list[Frame], analysis: Analysis) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return the shared functional groups and each frame's own, or none where the source's geometry is unusable.

    PS3.3 table A.51-2 allows pixel measures, positions and orientations only in a frame of reference.
    """
    first, pattern = frames[0], analysis.scan.pattern
    spacing_mm = first.get("PixelMeasuresSequence", "PixelSpacing")
    corners = [frame.get("PlanePositionSequence", "ImagePositionPatient") for frame in frames]
    cosines = [frame.get("PlaneOrientationSequence", "ImageOrientationPatient") for frame in frames]
    is_stated = spacing_mm and first.file.get("FrameOfReferenceUID") and all(corners) and all(cosines)
    parallel = all(six == cosines[0] for six in cosines)
    # Converters write a radial scan as a parallel stack, and a circle scan lies in no plane.
    if not is_stated or pattern == "circle" or (pattern == "radial" and parallel):
        return {}, [{} for _ in frames]
    between_mm = (analysis.scan.spacing.bscan_um or 1000 * spacing_mm[1]) / 1000
    thickness_mm = first.get("PixelMeasuresSequence", "SliceThickness") or f"{between_mm:.6g}"
    shared = {"PixelMeasuresSequence": [_item(PixelSpacing=spacing_mm, SliceThickness=thickness_mm)]}
    places = [{"PlanePositionSequence": [_item(ImagePositionPatient=corner)]} for corner in corners]
    for groups, six in zip([shared] if parallel else places, cosines, strict=False):
        groups["PlaneOrientationSequence"] = [_item(ImageOrientationPatient=six)]
    return shared, places


def _derivation(frame: Frame, number: int) -> Dataset:
    source = _reference(frame.file)
    if "NumberOfFrames" in frame.file:
        source.ReferencedFrameNumber = number
    source.SpatialLocationsPreserved = "YES"
    source.PurposeOfReferenceCodeSequence = _code("121322", "DCM", "Source image for image processing operation")
    return _item(SourceImageSequence=[source], DerivationCodeSequence=_code("113076", "DCM", "Segmentation"))


def _reference(file: Dataset) -> Dataset:
    return _item(ReferencedSOPClassUID=file.get("SOPClassUID"), ReferencedSOPInstanceUID=file.get("SOPInstanceUID"))


def _code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    return [_item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def _item(**fields: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in fields.items():
        setattr(dataset, keyword, value)
    return dataset


def _save(seg: Dataset, path: Path) -> None:
    seg.file_meta = pydicom.dataset.FileMetaDataset()
    seg.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    if pydicom.__version__.startswith("2."):
        seg.is_little_endian, seg.is_implicit_VR = True, False
        seg.save_as(path, write_like_original=False)
    else:
        seg.save_as(path, enforce_file_format=True)
