"""Formats that hold a bare array."""

import zlib

import nibabel
import nrrd
import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage


def steps_mm(scan):
    """For i, j and k."""
    return [step / 1000 for step in (scan.spacing.ascan_um, scan.spacing.depth_um, scan.spacing.bscan_um)]


def save_nifti(path, volume_ijk, affine):
    nibabel.save(nibabel.Nifti1Image(volume_ijk, affine), path)
    return path


def write_nifti(path, scan):
    return save_nifti(path, scan.pixels.T, np.diag([*steps_mm(scan), 1]))


def write_nrrd(path, scan, encoding="gzip"):
    header = {"space": "left-posterior-superior", "space directions": np.diag(steps_mm(scan)), "encoding": encoding}
    nrrd.write(str(path), scan.pixels.T, header, compression_level=1)
    return path


def write_mha(path, scan, compressed=False, sized=False):
    """Compressed data has no stated length unless `sized`: ITK itself then reads it wrongly."""
    data = zlib.compress(scan.pixels.tobytes(), 1) if compressed else scan.pixels.tobytes()
    header = (
        f"ObjectType = Image\nNDims = 3\nBinaryData = True\nCompressedData = {compressed}\n"
        f"ElementSpacing = {' '.join(map(str, steps_mm(scan)))}\n"
        f"DimSize = {' '.join(map(str, scan.pixels.T.shape))}\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    )
    size = f"CompressedDataSize = {len(data)}\n" if sized else ""
    path.write_bytes(header.replace("DimSize", f"{size}DimSize").encode() + data)
    return path


def write_tiff(path, scan):
    spacing = scan.spacing
    described = {"spacing": spacing.bscan_um, "unit": "micron", "axes": "ZYX"}
    resolution = (1 / spacing.ascan_um, 1 / spacing.depth_um)
    tifffile.imwrite(path, scan.pixels, imagej=True, resolution=resolution, metadata=described)
    return path


def write_ome_tiff(path, scan):
    sizes = dict(zip(("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"), steps_mm(scan), strict=True))
    tifffile.imwrite(path, scan.pixels, metadata={"axes": "ZYX", **sizes, **{f"{key}Unit": "mm" for key in sizes}})
    return path


def with_fundus_panel(pixels, band=40):
    """B-scans as HEYEX saves them: beside a square fundus picture, and over a black band with text."""
    bscans, rows, _ = pixels.shape
    fundus = ndimage.gaussian_filter(np.random.default_rng(0).normal(120, 150, (rows, rows)), 3).astype(np.uint8)
    pictures = np.pad(np.concatenate([np.tile(fundus, (bscans, 1, 1)), pixels], axis=2), ((0, 0), (0, band), (0, 0)))
    pictures[:, rows + band // 3 : rows + band // 2, 4 : rows // 2 : 2] = 255
    return pictures


def write_npy(path, scan):
    np.save(path, scan.pixels)
    return path


def write_npz(path, scan):
    np.savez_compressed(path, scan.pixels)
    return path


def write_folder(folder, scan, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, pixels in enumerate(scan.pixels):
        Image.fromarray(pixels).save(folder / f"b{index}{suffix}")
    return folder


def write_zeiss(folder, scan, patient="P001"):
    bscans, _, ascans = scan.pixels.shape
    folder.mkdir(exist_ok=True)
    name = f"{patient}_Optic Disc Cube {ascans}x{bscans}_2-3-2020_4-5-6_{scan.eye.upper()}_sn1234_cube_z.img"
    (folder / name).write_bytes(scan.pixels[:, ::-1, ::-1].tobytes())
    return folder / name
