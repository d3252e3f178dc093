"""Eyes beyond the simulator's usual ranges, for training: what real laminae and real cups have."""

from typing import Any

from onh_core.simulator.draw import Draw, Family
from onh_core.simulator.mesh import draw_mesh

# Each has a chance, and a range that then replaces the usual one.
_WIDER = {
    "pore_ratio": (0.35, (0.02, 0.14)),
    "wander": (0.35, (0.35, 0.8)),
    "diameter_um": (0.12, (20, 32)),
    "beam_um": (0.08, (7, 12)),
    "lamina_end_um": (0.2, (300, 600)),
    "frames": (0.06, (1, 3)),
}


def mesh_changes(seed: int, family: Family = "train") -> dict[str, Any]:
    """`changes` for `simulate_eye` that pack the pores as slits and polygons."""
    return {"mesh": draw_mesh(Draw(seed, 6, family))}


def varied_changes(seed: int) -> dict[str, Any]:
    """`changes` for a training eye: often a mesh of pores, a trunk of vessels, and bright tissue in the cup."""
    draw = Draw(seed, 7, "train")
    changes: dict[str, Any] = {
        name: draw.uniform(*span) for name, (chance, span) in _WIDER.items() if draw.chance(chance)
    }
    if draw.chance(0.45):
        changes |= mesh_changes(seed)
    if draw.chance(0.65):
        beam = draw.log(0.7, 2.4)
        changes |= {
            "beam": beam,
            "prelaminar": beam * draw.log(0.12, 0.6),
            "trunk_radius_um": draw.uniform(35, 80),
            "trunk_lean": draw.uniform(0.1, 1.1),
            "trunk_mound_um": draw.uniform(0, 280) * draw.chance(0.7),
            "sheath": beam * draw.uniform(0.4, 1.2),
            "glia": beam * draw.uniform(0.2, 0.9),
            "clefts": draw.uniform(0, 0.9),
        }
    if draw.chance(0.07):  # like adaptive optics
        changes |= {"frames": 400, "noise": 0.002, "lateral_blur_um": draw.uniform(2, 4)}
        changes["pore_ratio"] = draw.uniform(0.01, 0.14)
    if draw.chance(0.1):
        changes["present"] = max(draw.uniform(-0.2, 0.15), 0)
    if draw.chance(0.12):
        changes |= {"grain": draw.uniform(3, 22), "grain_um": (draw.uniform(12, 26), draw.uniform(8, 22))}
    return changes
