"""Extract the files that version 0.2.0 stored. The archive must never be regenerated.

All scans in it are simulated. It omits every `overview.png`, and `model.ts` of the exported pore bundle.

| Directory | Content |
|---|---|
| `study` | two visits of one eye, a manifest, and a review of the second visit |
| `results`, `changes` | `onh analyze study` with the weights that 0.2.0 shipped, and `onh compare results` |
| `labelled` | two scans with points and surfaces |
| `runs` | a 2-epoch training run of each bundle on `labelled`, with a tiny network and default thresholds |
| `exported` | `onh bundle` of each run |
| `served_study`, `served` | a cohort analysed with `runs`, then reviewed, fine-tuned and adopted in `onh review` |
| `expected.npz` | the networks' logits, and the runs' `ilm`, `lamina` and `pores`, for `labelled/a_od.nii.gz` |
"""

import hashlib
import json
import os
import tarfile
from decimal import Decimal
from pathlib import Path

ARCHIVE = Path(__file__).parent / "stored" / "version_0_2_0.tar.xz"
ORIGINAL_ROOT = "/tmp/onh_0_2_0"


def extract_release(root):
    """Extract the archive into `root` as if 0.2.0 had written it there, with its modification times.

    Version 0.2.0 stored absolute paths and their hashes, so those are rewritten. Rename `root` to test a moved study.
    """
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root, filter="data")
        members = [member for member in archive if member.isfile()]
    replacements = dict(zip(_list_path_strings(ORIGINAL_ROOT), _list_path_strings(root), strict=True))
    for member in members:
        path = root / member.name
        if path.suffix in ("", ".json", ".yaml", ".csv", ".log"):
            _replace_strings(path, replacements)
        modified_ns = int(Decimal(member.pax_headers.get("mtime", member.mtime)) * 10**9)
        os.utime(path, ns=(modified_ns, modified_ns))
    # The name of this marker is the checksum by which `onh analyze` recognises an unedited table.
    for marker in list(root.glob("*/.onh/written/cohort.csv/*")):
        marker.rename(marker.with_name(_compute_sha256((marker.parents[3] / "cohort.csv").read_bytes())))
    return root


def _list_path_strings(root):
    """Return `root`, the source hash of each scan under it, and the source hash of the compared pair."""
    scans = ("study/p1_od_baseline", "study/p1_od_followup", "served_study/a_od", "served_study/b_od")
    sources = [_compute_sha256(f"{root}/{scan}.nii.gz#1".encode()) for scan in scans]
    return [str(root), *sources, _compute_sha256(json.dumps(sources[:2]).encode())]


def _replace_strings(path, replacements):
    content = path.read_bytes()
    for old, new in replacements.items():
        content = content.replace(old.encode(), new.encode())
    path.write_bytes(content)


def _compute_sha256(content):
    return hashlib.sha256(content).hexdigest()
