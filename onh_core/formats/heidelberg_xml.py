"""Heidelberg's XML export: one XML file that describes the images beside it."""

from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, XMLParser, parse

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.damage import parsing
from onh_core.formats.folder import stack_images
from onh_core.formats.patterns import BScanPlace, Stated, split_series, step_between_ends_um, stored_surface
from onh_core.formats.series import Series, eye_from_letter
from onh_core.formats.volume import white_on_black
from onh_core.records.scan import Scan

_CONTEXT = "OphthalmicAcquisitionContext"
_ILM, _RNFL = ("ILM",), ("RNFL", "NFL")


def open_series(path: Path) -> list[Series]:
    # Only digits and file names are read, so Latin-1 does no harm, and it accepts whatever bytes a name holds.
    root = parse(path, XMLParser(encoding="iso-8859-1")).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    found = []
    for patient in root.iter("Patient"):
        # `ID` is a row number in one HEYEX database, which another database gives to another patient.
        patient_id = patient.findtext("PatientID") or patient.findtext("PatientIDList/PatientID/ID") or ""
        for study in patient.iter("Study"):
            for series in study.iterfind("Series"):
                if images := _find_images(series, "OCT"):
                    with parsing(path):
                        found.append((_acquired(study, images[0]), _split_series(path, series, images, patient_id)))
    if not found:
        raise InputError(f"{path}: lists no OCT image; expected Heidelberg's XML export. Export the scan as XML again.")
    return [part for _, parts in sorted(found, key=lambda pair: pair[0]) for part in parts]


def _find_images(series: Element, image_type: str) -> list[Element]:
    return [image for image in series.iterfind("Image") if image.findtext("ImageType/Type") == image_type]


def _split_series(path: Path, series: Element, images: list[Element], patient_id: str) -> list[Series]:
    um_per_degree = next(map(_get_um_per_degree, _find_images(series, "LOCALIZER")), None)
    stated = Stated(eye_from_letter(series.findtext("Laterality")), um_per_degree=um_per_degree, patient_id=patient_id)
    files = tuple(path.parent / PureWindowsPath(image.findtext("ImageData/ExamURL") or "").name for image in images)
    parts = split_series(path, [_place(image) for image in images], partial(_load, path, images, files), stated)
    return [replace(part, files=(path, *files)) for part in parts]


def _get_um_per_degree(localizer: Element) -> float | None:
    columns, pixel_mm, angle_deg = (_number(localizer, f"{_CONTEXT}/{tag}") for tag in ("Width", "ScaleX", "Angle"))
    return 1000 * columns * pixel_mm / angle_deg if angle_deg > 0 else None


def _number(element: Element, place: str) -> float:
    return float((element.findtext(place) or "").strip().replace(",", ".") or "nan")


def _acquired(study: Element, image: Element) -> list[float]:
    date = [_number(study, f"StudyDate/Date/{part}") for part in ("Year", "Month", "Day")]
    time = [_number(image, f"AcquisitionTime/Time/{part}") for part in ("Hour", "Minute", "Second")]
    return list(np.nan_to_num([*date, *time]))


def _place(image: Element) -> BScanPlace:
    is_circle = image.find(f"{_CONTEXT}/Center") is not None and image.find(f"{_CONTEXT}/End") is None
    ends = ("Start", "Center" if is_circle else "End")
    ends_mm = np.array([[_number(image, f"{_CONTEXT}/{end}/Coord/{axis}") for axis in "XY"] for end in ends])
    depth_mm, ascan_mm = (np.nan_to_num(_number(image, f"{_CONTEXT}/{scale}")) for scale in ("ScaleY", "ScaleX"))
    ascans = int(np.nan_to_num(_number(image, f"{_CONTEXT}/Width")))
    ascan_um = 1000 * ascan_mm or step_between_ends_um(1000 * ends_mm, is_circle, ascans)
    return BScanPlace(1000 * ends_mm, is_circle, 1000 * depth_mm or None, ascan_um, bool(_layer_text(image, _ILM)))


def _layer_text(image: Element, names: tuple[str, ...]) -> str | None:
    lines = (line for line in image.iterfind("Segmentation/SegLine") if line.findtext("Name") in names)
    return next((line.findtext("Array") for line in lines), None)


def _load(path: Path, images: list[Element], every_file: tuple[Path, ...], indices: list[int]) -> Scan:
    files = [every_file[index] for index in indices]
    for index, file in zip(indices, files, strict=True):
        if not file.is_file():
            raise InputError(
                f"{path}: the image of B-scan {index}, {file.name}, is missing; expected it beside the XML file. "
                "Copy the whole export."
            )
    pixels, notes = white_on_black(stack_images(files))

    def surface(names: tuple[str, ...]) -> np.ndarray | None:
        texts = [_layer_text(images[index], names) for index in indices]
        with parsing(path):
            lines = [np.array(text.replace(",", ".").split(), float) if text else None for text in texts]
        return stored_surface(lines, pixels.shape)

    return Scan(pixels, device_ilm=surface(_ILM), device_rnfl=surface(_RNFL), notes=notes)
