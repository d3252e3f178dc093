"""Reviews that version 0.1.0 saved for a file which is now read otherwise: aligned, cropped or in another order."""

from typing import Any

import numpy as np

from onh_core.records.fingerprint import fingerprint
from onh_core.records.scan import EarlierReading, Scan


def moved_to_scan(content: dict[str, Any], earlier: EarlierReading, scan: Scan) -> dict[str, Any]:
    """A review's JSON with each place moved to where the same tissue lies now."""
    last = np.array(scan.pixels.shape) - 1

    def unclipped(places: Any) -> np.ndarray:
        voxels = np.array(places, float).reshape(-1, 3)
        maps = earlier.to_present[np.rint(voxels[:, 0]).astype(int).clip(0, last[0])]
        return np.einsum("nij,nj->ni", maps[..., :3], voxels) + maps[..., 3]

    def moved(places: Any) -> list[list[float]]:
        return unclipped(places).clip(0, last).round(2).tolist()

    def bscan_of(bscan: int) -> int:
        return int(moved([bscan, 0, 0])[0][0])

    def region(old: dict[str, Any]) -> dict[str, Any]:
        first, final = np.sort(np.rint(moved([old["first"], old["last"]])).astype(int), axis=0).tolist()
        return old | {"first": first, "last": final, "pores": moved(old["pores"])}

    def opening(old: dict[str, Any]) -> dict[str, Any]:
        ends = moved([[old["bscan"], row, ascan] for ascan, row in old["ends"]])
        return old | {"bscan": bscan_of(old["bscan"]), "ends": [[ascan, row] for _, row, ascan in ends]}

    def stretch(old: dict[str, Any]) -> dict[str, Any]:
        points = unclipped([[old["bscan"], row or 0, old["ascan"] + step] for step, row in enumerate(old["rows"])])
        points[[row is None for row in old["rows"]], 1] = np.nan
        _, rows, ascans = points[np.argsort(points[:, 2])].T
        whole = np.arange(max(round(ascans[0]), 0), min(round(ascans[-1]), last[2]) + 1)
        rows = np.interp(whole, ascans, rows).clip(0, last[1]).round(2)
        listed = [None if np.isnan(row) else row for row in rows.tolist()]
        return old | {"bscan": bscan_of(old["bscan"]), "ascan": int(whole[0]) if listed else 0, "rows": listed}

    def stretches(surface: str) -> list[dict[str, Any]]:
        return [new for old in content[surface] if old["rows"] and (new := stretch(old))["rows"]]

    return content | {
        "scan": fingerprint(scan),
        "confirmed": [moved(line) for line in content["confirmed"]],
        "rejected": [moved(line) for line in content["rejected"]],
        "added": moved(content["added"]),
        "regions": [region(old) for old in content["regions"]],
        "openings": [opening(old) for old in content["openings"]],
        "ilm": stretches("ilm"),
        "rnfl": stretches("rnfl"),
        "lamina": stretches("lamina"),
        "left_out": [bscan_of(bscan) for bscan in content["left_out"]],
    }
