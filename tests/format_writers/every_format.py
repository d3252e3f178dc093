"""Every format that can be read, with a way to write it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from format_writers import arrays, dicom, heidelberg, topcon
from pydicom import uid


@dataclass(frozen=True)
class Format:
    name: str
    write: Callable
    has_spacing: bool = True
    has_eye: bool = True

    def save(self, folder, scan):
        return self.write(folder / self.name, scan)


FORMATS = [
    Format("eye.vol", heidelberg.write_vol),
    Format("eye.xml", heidelberg.write_xml),
    Format("eye.e2e", heidelberg.write_e2e),
    Format("eye.dcm", dicom.write_dicom),
    Format("implicit.dcm", partial(dicom.write_dicom, syntax=uid.ImplicitVRLittleEndian)),
    Format("rle.dcm", partial(dicom.write_dicom, syntax=uid.RLELossless)),
    Format("jpeg2000.dcm", partial(dicom.write_dicom, syntax=uid.JPEG2000Lossless)),
    Format("dicom_frames", dicom.write_dicom_frames),
    Format("zeiss", arrays.write_zeiss, has_spacing=False),
    Format("eye.fda", topcon.write_fda),
    Format("eye.fds", topcon.write_fds),
    Format("eye.nii", arrays.write_nifti, has_eye=False),
    Format("eye.nii.gz", arrays.write_nifti, has_eye=False),
    Format("eye.nrrd", arrays.write_nrrd, has_eye=False),
    Format("raw.nrrd", partial(arrays.write_nrrd, encoding="raw"), has_eye=False),
    Format("bzip2.nrrd", partial(arrays.write_nrrd, encoding="bzip2"), has_eye=False),
    Format("text.nrrd", partial(arrays.write_nrrd, encoding="ascii"), has_eye=False),
    Format("eye.mha", arrays.write_mha, has_eye=False),
    Format("deflated.mha", partial(arrays.write_mha, compressed=True), has_eye=False),
    Format("eye.tif", arrays.write_tiff, has_eye=False),
    Format("eye.ome.tif", arrays.write_ome_tiff, has_eye=False),
    Format("eye.npy", arrays.write_npy, has_spacing=False, has_eye=False),
    Format("eye.npz", arrays.write_npz, has_spacing=False, has_eye=False),
    Format("bscans", arrays.write_folder, has_spacing=False, has_eye=False),
]
SINGLE_FILES = [one for one in FORMATS if one.name not in ("dicom_frames", "bscans")]


def name_of(one):
    return one.name
