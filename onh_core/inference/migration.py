"""The configs of a model folder from an earlier version, in today's terms.

Whoever renames a class, a function or an argument that such a config names adds the change here.
"""

import re
from typing import Any


def _moved(old: str, new: str, names: str) -> dict[str, str]:
    """`names` are moved as they are, or as `old:new`."""
    return {f"{old}.{name.split(':')[0]}": f"{new}.{name.split(':')[-1]}" for name in names.split()}


_NAMES = {
    **_moved("onh_core.bundle", "onh_core.inference", "acceleration:devices folder:model_folder runner"),
    **_moved("onh_core.bundle", "onh_core.inference", "transforms:adapters"),
    **_moved("onh_core.surfaces", "onh_core", "columns:nn.columns transforms:training.bscan_transforms"),
    **_moved("onh_core.training.loader", "onh_core.training.loader", "AheadLoader:PrefetchLoader"),
    **_moved("ilm_bundle", "ilm_bundle", "inferer:adapters transforms:adapters"),
    **_moved("ilm_bundle", "ilm_bundle.networks", "cace_net small_net unet"),
    **_moved("ilm_bundle", "ilm_bundle.training", "losses metrics"),
    **_moved("lc_pore_bundle", "lc_pore_bundle", "inferer:adapters transforms:adapters"),
    **_moved("lc_pore_bundle", "lc_pore_bundle", "transforms.FindPoresd:adapters.PoreMaskd"),
    **_moved("lc_pore_bundle", "lc_pore_bundle.networks", "ensemble network:pore_net"),
    **_moved("lc_pore_bundle", "lc_pore_bundle.baselines", "chan_vese lamina_mask w_net"),
    **_moved("lc_pore_bundle", "lc_pore_bundle.training", "examples:loading losses metrics plateau sampling targets"),
    **_moved("lc_pore_bundle", "lc_pore_bundle.training", "sampling.RandLookd:appearance.RandAppearanced"),
    **_moved("lc_pore_bundle.training.sampling", "lc_pore_bundle.training.appearance", "RandAppearanced"),
    "split.inference_items": "runner.inference_items",
    "runner.start(@": "hosted.start(@",
}
_OLD_NAME = re.compile(rf"(?<![\w./])({'|'.join(map(re.escape, sorted(_NAMES, key=len, reverse=True)))})(?:\b|(?<=@))")
# By the name of a `_target_`, or else of the key that holds them.
_DROPPED_ARGUMENTS = {
    "PoreMaskd": ("local_maxima",),
    "PoreScores": ("local_maxima",),
    "RandAppearanced": ("single_plane",),
    "thresholds": ("bias",),
}
# They were constants in the code.
_THRESHOLDS = {
    "ilm_bundle": {"retina_share": 0.15, "retina_confidence": 0.4},
    "lc_pore_bundle": {"margin": 0.24, "picture_margin": 0.24, "saddle": 1, "contrast_to_noise": 2.75},
}


def migrated(config: dict[str, Any], bundle: str) -> dict[str, Any]:
    """A config of the named bundle, or an overlay for one. One that is up to date comes back equal."""
    new = _renamed(config)
    if "$import onh_core.bundle.runner as runner" not in config.get("imports", ()):
        return new
    new["thresholds"] = dict(_THRESHOLDS[bundle])
    for section in (new, new.get("validate", {})):
        if "inferer" in section:
            section["inferer"]["thresholds"] = "@thresholds"
    if "train" in new:
        new["imports"].append("$import onh_core.training.hosted as hosted")
    for step in new.get("postprocessing", {}).get("transforms", ()):
        if bundle == "ilm_bundle" and step.get("write") == "$results.write_results":
            step["write"] = "$results.write_surfaces"
    return new


def _renamed(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_renamed(item) for item in value]
    if isinstance(value, dict):
        new = {name: _renamed(item, str(name)) for name, item in value.items()}
        dropped = _DROPPED_ARGUMENTS.get(new.get("_target_", key).rpartition(".")[2], ())
        return {name: item for name, item in new.items() if name not in dropped}
    is_code = isinstance(value, str) and (key.endswith("_target_") or value.startswith("$"))
    return _OLD_NAME.sub(lambda match: _NAMES[match[1]], value) if is_code else value
