"""Heidelberg VOL, XML and E2E files."""

import struct

import numpy as np
from format_writers.samples import PATIENT, ends_um
from PIL import Image

INVALID = np.finfo(np.float32).max
PATTERN_CODES = {"line": 1, "circle": 2, "raster": 3, "radial": 5}
LETTERS = {"od": "R", "os": "L", None: ""}
SLO_SIDE = 16
SLO_MM = 0.5
SLO_DEG = 30


def linear(pixels):
    return ((pixels / 255) ** 4).astype("<f4")


def stored_line(scan, name, index):
    lines = getattr(scan, f"device_{name}")
    rows = np.full(scan.pixels.shape[2], np.nan) if lines is None else lines[index]
    return np.where(np.isnan(rows), INVALID, rows).astype("<f4")


def write_vol(path, scans, ends=None, patient=PATIENT, um_per_degree=None):
    """A scan, or a list of a star and its circles."""
    scans = scans if isinstance(scans, list) else [scans]
    bscans = [(scan, index, place) for scan in scans for index, place in enumerate(ends_um(scan))]
    first = scans[0]
    _, depth, ascans = first.pixels.shape
    spacing = first.spacing
    block_bytes = 256 + 3 * 4 * ascans
    header = bytearray(2048)
    steps_mm = [(step or 0) / 1000 for step in (spacing.ascan_um, spacing.bscan_um, spacing.depth_um)]
    sizes = (ascans, len(bscans), depth, *steps_mm, SLO_SIDE, SLO_SIDE, SLO_MM, SLO_MM)
    struct.pack_into("<12s3i3d2i2d", header, 0, b"HSF-OCT-103", *sizes)
    eye, pattern = (first.eye or "").upper().encode(), 6 if len(scans) > 1 else PATTERN_CODES[first.pattern]
    struct.pack_into("<4s8x2i36x21s", header, 84, eye, pattern, block_bytes, patient.encode())
    if um_per_degree:
        struct.pack_into("<2di", header, 56, *[um_per_degree * SLO_DEG / SLO_SIDE / 1000] * 2, SLO_DEG)
    with path.open("wb") as stream:
        stream.write(header + bytes(SLO_SIDE**2))
        for scan, index, place_um in bscans:
            place_mm = (place_um if ends is None else ends[index]).ravel() / 1000
            fields = struct.pack("<12si4d2i", b"HSF-BS-103", block_bytes, *place_mm, 3, 256)
            layers = [stored_line(scan, "ilm", index), np.full(ascans, INVALID), stored_line(scan, "rnfl", index)]
            stream.write(fields.ljust(256, b"\0") + np.array(layers, "<f4").tobytes())
            stream.write(linear(scan.pixels[index]).tobytes())
    return path


def write_xml(path, *series, hours=None, patient="", um_per_degree=None):
    """Each series is a scan, or a list of scans stored as one. Images are RGB TIFF with unordered names."""
    nodes = [
        _series_node(
            path,
            number,
            parts if isinstance(parts, list) else [parts],
            hours[number] if hours else number,
            um_per_degree,
        )
        for number, parts in enumerate(series)
    ]
    date = "<Date><Year>2020</Year><Month>2</Month><Day>3</Day></Date>"
    path.write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n<HEDX><BODY><SWVersion><Version>6.16</Version></SWVersion>'
        f"<Patient><ID>7</ID><PatientID>{patient}</PatientID><LastName>{PATIENT}</LastName><Birthdate>{date}</Birthdate>"
        f"<Study><StudyDate>{date}</StudyDate>\n{''.join(nodes)}</Study></Patient></BODY></HEDX>\n",
        encoding="utf-8",
    )
    return path


def _series_node(path, number, scans, hour, um_per_degree):
    def image(kind, pixels, name, context, extra=""):
        Image.fromarray(pixels).convert("RGB").save(path.parent / name)
        return (
            f"<Image><ImageType><Type>{kind}</Type></ImageType>"
            f"<AcquisitionTime><Time><Hour>{hour}</Hour><Minute>5</Minute><Second>1.5</Second></Time></AcquisitionTime>"
            f"<OphthalmicAcquisitionContext><Width>{pixels.shape[1]}</Width><Height>{pixels.shape[0]}</Height>"
            f"{context}</OphthalmicAcquisitionContext>"
            f"<ImageData><ExamURL>file:///C:\\export\\{name}</ExamURL></ImageData>{extra}</Image>\n"
        )

    def point(tag, place_um):
        return f"<{tag}><Coord><X>{place_um[0] / 1000:.6f}</X><Y>{place_um[1] / 1000:.6f}</Y></Coord></{tag}>"

    def line(scan, name, index):
        rows = " ".join("3e+038" if row == INVALID else f"{row:g}" for row in stored_line(scan, name, index))
        node = f"<SegLine><Name>{name.upper()}</Name><Array>{rows}</Array></SegLine>"
        return "" if getattr(scan, f"device_{name}") is None else node

    scales = f"<ScaleX>{SLO_MM}</ScaleX><ScaleY>{SLO_MM}</ScaleY>"
    if um_per_degree:
        scales = f"<ScaleX>{um_per_degree * SLO_DEG / SLO_SIDE / 1000}</ScaleX><Angle>{SLO_DEG}</Angle>"
    images = [image("LOCALIZER", np.zeros((SLO_SIDE, SLO_SIDE), np.uint8), f"{path.stem}{number}A.tif", scales)]
    for scan in scans:
        scales = f"<ScaleX>{scan.spacing.ascan_um / 1000}</ScaleX><ScaleY>{scan.spacing.depth_um / 1000}</ScaleY>"
        for index, (start, end) in enumerate(ends_um(scan)):
            place = point("Start", start) + point("Center" if scan.pattern == "circle" else "End", end)
            lines = "".join(line(scan, name, index) for name in ("ilm", "rnfl"))
            layers = f"<Segmentation>{lines}</Segmentation>" if lines else ""
            name = f"{path.stem}{number}{len(images) * 7919 % 4099:03X}0.tif"
            images.append(image("OCT", scan.pixels[index], name, scales + place, layers))
    eye = f"<Laterality>{LETTERS[scans[0].eye]}</Laterality>" if scans[0].eye else ""
    return f"<Series><ID>{number}</ID>{eye}\n{''.join(images)}</Series>"


def e2e_codes(pixels):
    """The 16-bit floats nearest to the pixels' linear intensity."""
    fraction, exponent = np.frexp((np.arange(256) / 255) ** 4)
    table = (exponent + 62) * 1024 + np.rint((2 * fraction - 1) * 1024)
    table[0] = 0
    return table.astype("<u2")[pixels]


def write_e2e(
    path, *series, hours=None, keep=lambda kind, index: True, alignments=(), alignment_kind=0x271C, patient=""
):
    """Each series is a scan, or a list of scans stored as one. `keep` can leave out records.

    `alignments` has each B-scan's x scale, dx, shear and dy.
    """
    records = [((1, -1, -1, -1), 9, struct.pack("102s25s", PATIENT.encode("latin-1"), patient.encode()))]
    for number, parts in enumerate(series):
        scans = parts if isinstance(parts, list) else [parts]
        key = (1, 2, 30 + number)
        if scans[0].eye:
            records.append(((*key, -1), 11, bytes(14) + LETTERS[scans[0].eye].encode() + bytes(5)))
        names = struct.pack("<2I", 2, 8) + "IR\0\0IR\0\0".encode("utf-16le")
        records += [((*key, -1), kind, names) for kind in (9005, 9006, 9007, 9008)]
        localizer = struct.pack("<5I", SLO_SIDE**2, 0x02010201, SLO_SIDE**2, SLO_SIDE, SLO_SIDE) + bytes(SLO_SIDE**2)
        records.append(((*key, -1), 0x40000000, localizer))
        bscans = [(scan, index) for scan in scans for index in range(len(scan.pixels))]
        time = 132 * 10**15 + 36 * 10**9 * (hours[number] if hours else number)
        for place, (scan, index) in enumerate(bscans):
            slice_id = 2 * place if len(bscans) > 1 else 2
            own = _bscan_records(scan, index, len(bscans), time)
            if len(alignments):
                x_scale, dx, shear, dy = alignments[place]
                own.append(
                    (alignment_kind, struct.pack("<I24f", 1, *[x_scale, 0, dx, 0, 0, 0, shear, 1, dy, 0, 0, 0] * 2))
                )
            records += [((*key, slice_id), kind, data) for kind, data in own if keep(kind, place)]
    path.write_bytes(_container(records))
    return path


def _bscan_records(scan, index, count, time):
    _, depth, ascans = scan.pixels.shape
    ends = (ends_um(scan)[index] - 4000) / 289.6
    centre = ends[1] if scan.pattern == "circle" else ends.mean(axis=0)
    place = (depth, ascans, *ends.ravel(), scan.spacing.depth_um / 1000)
    meta = struct.pack("<4x2I4f8xf20x4I2f4xQ", *place, ascans, count, index, PATTERN_CODES[scan.pattern], *centre, time)
    image = struct.pack("<5I", 2 * depth * ascans, 0x02200201, depth * ascans, depth, ascans)
    records = [(10004, meta.ljust(428, b"\0")), (0x40000000, image + e2e_codes(scan.pixels[index]).tobytes())]
    for name, layer, kind in (("ilm", 0, 5), ("rnfl", 2, 7)):
        if getattr(scan, f"device_{name}") is not None:
            rows = stored_line(scan, name, index).tobytes()
            records.append((10019, struct.pack("<4I20x", 2, layer, kind, ascans) + rows))
    return records


def _container(records, per_directory=8):
    def directory(magic, count, current, previous):
        return struct.pack("<12sI20x4I", magic, 100, count, current, previous, 0)

    body, previous = bytearray(), 0
    for first in range(0, len(records), per_directory):
        some = records[first : first + per_directory]
        place = 88 + len(body)
        entries, data = bytearray(), bytearray()
        for number, (key, kind, content) in enumerate(some):
            entry, start = place + 52 + 44 * number, place + 52 + 44 * len(some) + len(data)
            shared = struct.pack("<4I4i2H2I", entry, start, len(content), 0, *key, key[3] >= 0, 0, kind, 0)
            entries += shared
            data += struct.pack("<12sI", b"MDbData", 0) + shared + content
        body += directory(b"MDbDir", len(some), place, previous) + entries + data
        previous = place
    return struct.pack("<12sI20x", b"CMDb", 100) + directory(b"MDbMDir", per_directory, previous, 0) + body
