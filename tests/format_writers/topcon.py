"""Topcon FDA and FDS files."""

import io
import struct

import numpy as np
from PIL import Image

MODES = {"line": 0, "circle": 1, "raster": 2, "radial": 3}
VERTICAL_CUBE = 6


def jpeg2000(pixels):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG2000", no_jp2=True, num_resolutions=2)
    return stream.getvalue()


def write_fda(path, scan, without=None, mode=None, patient=""):
    bscans, depth, ascans = scan.pixels.shape
    frames = b"".join(struct.pack("<I", len(frame)) + frame for frame in map(jpeg2000, scan.pixels))
    header = struct.pack("<B8x3I4x", mode or MODES[scan.pattern], ascans, depth, bscans)
    return _write(
        path,
        b"FDA",
        scan,
        {"@IMG_JPEG": header + frames, "@PATIENT_INFO_02": struct.pack("32s583s", patient.encode(), b"Name")},
        without,
    )


def write_fds(path, scan, without=None, kind=b"FDS"):
    bscans, depth, ascans = scan.pixels.shape
    header = struct.pack("<B4IBI", MODES[scan.pattern], ascans, depth, 16, bscans, 0, 2 * scan.pixels.size)
    return _write(path, kind, scan, {"@IMG_SCAN_03": header + (scan.pixels.astype("<u2") * 257).tobytes()}, without)


def _write(path, kind, scan, image, without):
    bscans, depth, ascans = scan.pixels.shape
    spacing = scan.spacing
    extents = (ascans * spacing.ascan_um / 1000, bscans * (spacing.bscan_um or 0) / 1000, spacing.depth_um)
    chunks = {
        "@CAPTURE_INFO_02": struct.pack("<2B104x6H", scan.eye == "os", MODES[scan.pattern], 2020, 2, 3, 4, 5, 6),
        **image,
        "@PARAM_SCAN_04": struct.pack("<12x3d18x", *extents),
    }
    if scan.device_ilm is not None:
        heights = np.nan_to_num(depth - scan.device_ilm[::-1]).astype("<u2").tobytes()
        chunks["@CONTOUR_INFO"] = struct.pack("<20sH3I", b"MULTILAYERS_1", 0, ascans, bscans, len(heights)) + heights
    body = b"".join(
        struct.pack(f"<B{len(name)}sI", len(name), name.encode(), len(data)) + data
        for name, data in chunks.items()
        if name != without
    )
    path.write_bytes(b"FOCT" + kind + struct.pack("<2I", 2, 1000) + body + b"\0")
    return path
