"""Ophthalmic Tomography DICOM files."""

import io
from dataclasses import replace

import numpy as np
import pydicom
from format_writers.samples import PATIENT, ends_um, star_ends_um
from format_writers.topcon import jpeg2000
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from onh_core.records.scan import Spacing

OPHTHALMIC_TOMOGRAPHY = "1.2.840.10008.5.1.4.1.1.77.1.5.4"
MAESTRO_PIXEL_UM = 6.69


def item(**fields):
    dataset = pydicom.Dataset()
    for keyword, value in fields.items():
        setattr(dataset, keyword, value)
    return dataset


def dataset_of(scan, syntax=uid.ExplicitVRLittleEndian, places=None, series=1):
    """Spacing stands only in the functional groups. `places` gives each frame's position, in B-scan steps."""
    bscans, depth, ascans = scan.pixels.shape
    spacing = scan.spacing
    dataset = item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=OPHTHALMIC_TOMOGRAPHY,
        SOPInstanceUID=uid.generate_uid(),
        SeriesInstanceUID=f"1.2.3.{series}",
        SeriesNumber=series,
        Modality="OPT",
        PatientName=PATIENT,
        ImageLaterality={"od": "R", "os": "L", None: ""}[scan.eye],
        NumberOfFrames=bscans,
        Rows=depth,
        Columns=ascans,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=8 * scan.pixels.itemsize,
        BitsStored=8 * scan.pixels.itemsize,
        HighBit=8 * scan.pixels.itemsize - 1,
        PixelRepresentation=0,
    )
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if syntax == uid.RLELossless else syntax
    measures = item(PixelSpacing=[spacing.depth_um / 1000, spacing.ascan_um / 1000])
    shared = item(PixelMeasuresSequence=[measures])
    if scan.pattern == "radial":
        ends_mm = star_ends_um(bscans, (ascans - 1) * spacing.ascan_um) / 1000
        frames = [item(**_position(start), **_orientation(end - start)) for start, end in ends_mm]
    else:
        shared.update(_orientation(np.array([1.0, 0.0])))
        places = range(bscans) if places is None else places
        frames = [item(**_position((0, place * (spacing.bscan_um or 0) / 1000))) for place in places]
    dataset.SharedFunctionalGroupsSequence = [shared]
    dataset.PerFrameFunctionalGroupsSequence = frames
    if encode := {uid.JPEG2000Lossless: jpeg2000, uid.JPEGBaseline8Bit: _jpeg}.get(syntax):
        dataset.add_new("PixelData", "OB", encapsulate([encode(frame) for frame in scan.pixels]))
        dataset["PixelData"].is_undefined_length = True
    else:
        data = scan.pixels.tobytes()
        dataset.add_new("PixelData", "OB" if scan.pixels.itemsize == 1 else "OW", data + bytes(len(data) % 2))
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    return dataset


def _jpeg(pixels):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=100)
    return stream.getvalue()


def _position(fundus_mm):
    place = [round(float(fundus_mm[0]), 7), 0, round(-float(fundus_mm[1]), 7)]
    return {"PlanePositionSequence": [item(ImagePositionPatient=place)]}


def _orientation(span):
    x, y = (round(float(part), 7) for part in span / np.linalg.norm(span))
    return {"PlaneOrientationSequence": [item(ImageOrientationPatient=[x, 0, -y, 0, 1, 0])]}


def save(path, dataset):
    if int(pydicom.__version__.split(".")[0]) >= 3:
        dataset.save_as(path, enforce_file_format=True)
    else:
        dataset.is_little_endian = True
        dataset.is_implicit_VR = dataset.file_meta.TransferSyntaxUID.is_implicit_VR
        dataset.save_as(path, write_like_original=False)
    return path


def write_dicom(path, scan, syntax=uid.ExplicitVRLittleEndian, places=None):
    return save(path, dataset_of(scan, syntax, places))


def write_spectralis(path, scans, localizer_um=5.7):
    """Scans as one file, with each frame's own spacing and its place on the localizer. Circles are NONLINEAR."""
    dataset = dataset_of(replace(scans[0], pixels=np.concatenate([scan.pixels for scan in scans])))
    dataset.Manufacturer = "Heidelberg Engineering"
    dataset.SharedFunctionalGroupsSequence = [item()]
    frames = []
    for scan in scans:
        measures = item(PixelSpacing=[round(step / 1000, 8) for step in (scan.spacing.depth_um, scan.spacing.ascan_um)])
        for points in ends_um(scan):
            if scan.pattern == "circle":
                (start, centre), ascans = points @ (1, 1j), scan.pixels.shape[2]
                clockwise = scan.eye == "od" if scan.clockwise is None else scan.clockwise
                turned = centre + (start - centre) * np.exp(
                    (2j if clockwise else -2j) * np.pi * np.arange(ascans) / ascans
                )
                points = np.column_stack([turned.real, turned.imag])
            location = item(
                ReferenceCoordinates=(points[:, ::-1] / localizer_um).ravel().tolist(),
                OphthalmicImageOrientation="NONLINEAR" if scan.pattern == "circle" else "LINEAR",
            )
            frames.append(item(PixelMeasuresSequence=[measures], OphthalmicFrameLocationSequence=[location]))
    dataset.PerFrameFunctionalGroupsSequence = frames
    return save(path, dataset)


def write_converted(path, scan, steps_um=None, version="0.7.0", maker="", ends_px=None):
    """As oct-converter writes it: placeholder positions, grey levels up to 100, and `steps_um` as the spacing.

    Every multi-frame scan is coded as a cube. `ends_px` gives each frame two LINEAR coordinates, as (x, y).
    """
    scan = replace(scan, pixels=np.rint(scan.pixels / 2.55).astype(np.uint16))
    scan = replace(scan, spacing=Spacing(*steps_um)) if steps_um else scan
    dataset = dataset_of(replace(scan, pattern="raster"), places=-np.arange(len(scan.pixels)))
    dataset.ImageType, dataset.Manufacturer = ["DERIVED", "SECONDARY"], maker
    dataset.ScanPatternTypeCodeSequence = [item(CodeValue="128279" if len(scan.pixels) > 1 else "128281")]
    for frame, ends in zip(dataset.PerFrameFunctionalGroupsSequence, () if ends_px is None else ends_px, strict=False):
        frame.OphthalmicFrameLocationSequence = [make_location(ends)]
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = scan.spacing.bscan_um / 1000
    dataset.file_meta.ImplementationClassUID = uid.generate_uid(entropy_srcs=["oct_converter", version])
    return save(path, dataset)


def make_location(ends_px):
    return item(
        ReferenceCoordinates=np.array(ends_px, float)[:, ::-1].ravel().tolist(), OphthalmicImageOrientation="LINEAR"
    )


def make_maestro_dataset(scan, indices=None):
    """As Topcon writes it: no Image Position, whole localizer pixels, and a concatenation of one file.

    `indices` gives each frame's position in B-scan steps.
    """
    dataset, (bscans, _, ascans) = dataset_of(scan), scan.pixels.shape
    dataset.Manufacturer = "Topcon Healthcare"
    dataset.ConcatenationUID, dataset.ConcatenationFrameOffsetNumber = uid.generate_uid(), 0
    dataset.InConcatenationNumber = dataset.InConcatenationTotalNumber = 1
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = round(
        scan.spacing.bscan_um / 1000, 7
    )
    rows = 296.3 + np.array(range(bscans) if indices is None else indices) * scan.spacing.bscan_um / MAESTRO_PIXEL_UM
    last_column = 371 + ascans * scan.spacing.ascan_um / MAESTRO_PIXEL_UM
    dataset.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=None)],
            OphthalmicFrameLocationSequence=[make_location(np.rint([[371, row], [last_column, row]]))],
        )
        for row in rows
    ]
    return dataset


def write_dicom_frames(folder, scan, series=1):
    """A file for each B-scan, with no suffix, and named against their order."""
    folder.mkdir(exist_ok=True)
    for index, pixels in enumerate(scan.pixels):
        dataset = dataset_of(replace(scan, pixels=pixels[None]), places=[index], series=series)
        dataset.InstanceNumber = index + 1
        save(folder / f"IM{series}_{len(scan.pixels) - index}", dataset)
    return folder
