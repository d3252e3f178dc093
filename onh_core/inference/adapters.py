"""What MONAI's runner, Label and Deploy dictate: scans and records as tensors, on the file's own grid.

All of a scan but its pixels travels in its `MetaTensor` as one string, which batching and every host leave alone.
"""

import base64
import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.inferers import Inferer
from monai.transforms import LoadImaged, MapTransform, SaveImaged
from torch import nn

from onh_core import __version__
from onh_core.errors import InputError
from onh_core.formats import read_scan, scan_from_volume
from onh_core.formats.entry import Entry
from onh_core.formats.nifti import affine_of
from onh_core.inference.devices import as_tensor, fused, is_torchscript, runs_on
from onh_core.inference.migration import migrated
from onh_core.motion.saccades import with_saccades
from onh_core.records.axial_length import corrected_for_axial_length
from onh_core.records.scan import Scan
from onh_core.records.storage import from_bytes, to_bytes
from onh_core.study.naming import Naming, as_text, say_notes, source_of
from onh_core.study.results import Receipt, Store

_HEADER, _SETTINGS = "oct_scan", "oct_settings"
# The other bundle may be writing to the same folder.
_PATIENCE_S = 60


def read_item(source: Scan | Entry | str | Path) -> Scan:
    """The scan behind an item's `image`. Hosts give paths; our own datasets give study entries."""
    if isinstance(source, Scan):
        return source
    return source.read() if isinstance(source, Entry) else read_scan(Path(source))


def pack(record: object) -> torch.Tensor:
    """A record as a flat uint8 tensor, since hosts let an inferer return only one tensor."""
    return torch.frombuffer(bytearray(to_bytes(record)), dtype=torch.uint8)


def unpack[Record](kind: type[Record], packed: torch.Tensor) -> Record:
    return from_bytes(kind, plain(packed).cpu().numpy().tobytes())


def to_tensor(scan: Scan, canonical: bool = False) -> MetaTensor:
    """uint8 (1, i, j, k) as in the scan's file, or (1, bscan, depth, ascan) if `canonical`."""
    header = to_bytes(replace(scan, pixels=np.zeros((0, 0, 0), np.uint8)))
    in_file = scan.grid.to_file(scan.pixels)
    affine = torch.tensor(affine_of(scan))
    meta = {
        _HEADER: base64.b64encode(header).decode(),
        "affine": affine,
        "original_affine": affine,
        "spatial_shape": np.array(in_file.shape),
        "filename_or_obj": str(scan.path or scan.name),
    }
    return MetaTensor(as_tensor(scan.pixels if canonical else in_file)[None], meta=meta)


def scan_of(image: torch.Tensor, canonical: bool = True) -> Scan:
    """The inverse of `to_tensor`, with or without a batch axis of 1."""
    text = image.meta[_HEADER]  # type: ignore[attr-defined]
    scan = from_bytes(Scan, base64.b64decode(text if isinstance(text, str) else text[0]))
    pixels = plain(image).cpu().numpy().reshape(image.shape[-3:])
    return replace(scan, pixels=pixels if canonical else np.ascontiguousarray(scan.grid.from_file(pixels), np.uint8))


def plain(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor without its metadata, whose upkeep slows every operation."""
    return tensor.as_tensor() if isinstance(tensor, MetaTensor) else tensor


class LoadImageScand(LoadImaged):
    """Read any supported OCT file, study entry or `Scan` to uint8 (1, i, j, k).

    Hosts recognise a loader by this base class and by "LoadImage" in its name. MONAI's own readers are never tried,
    since they invent spacings.
    """

    def __call__(self, data: Mapping[Hashable, Any], reader: Any = None) -> dict[Hashable, Any]:
        return {**data, **{key: to_tensor(self._read(data[key])) for key in self.keys}}

    @staticmethod
    def _read(source: Scan | Entry | str | Path) -> Scan:
        """A study's scan is prepared as by `onh analyze`."""
        scan = read_item(source)
        if not isinstance(source, Entry):
            return scan
        return with_saccades(corrected_for_axial_length(scan, source.axial_length_mm))


class Canonicald(MapTransform):
    """(1, i, j, k) to uint8 (1, bscan, depth, ascan). `ToFileGridd` undoes it.

    A tensor that did not come through `LoadImageScand`, as in MONAI Deploy, is taken as a NIfTI file's would be.
    """

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        out = dict(data)
        for key in self.keys:
            image = data[key]
            if _HEADER in image.meta:
                scan = scan_of(image, canonical=False)
            else:
                volume = plain(image).cpu().numpy().reshape(image.shape[-3:])
                scan = scan_from_volume(volume, image.affine.cpu().numpy())
            out[key] = to_tensor(scan, canonical=True)
            out[key].meta = {**image.meta, **out[key].meta}
        return out


class RecordInferer(Inferer):
    """A canonical scan (1, 1, bscan, depth, ascan) to a bundle's packed record, with a batch axis.

    A plain network or TorchScript is fused, once for each set of weights. One that is compiled, wrapped, subclassed
    or hooked is called as it is, since a copy would not do the same. Its device and precision are noted in the scan's
    metadata, for `SaveImageResultsd`.

    Args:
        architecture: a network of the kind that will be handed in. It is never run, and its weights do not matter.
        thresholds: the fields of the bundle's `Thresholds`.
    """

    def __init__(self, architecture: Any, thresholds: Mapping[str, Any]) -> None:
        # MONAI Label and Deploy skip the config's `initialize`, which makes this check for the runner.
        if outdated := thresholds.keys() - migrated({"thresholds": dict(thresholds)}, "")["thresholds"].keys():
            raise InputError(
                f"The bundle was written by an earlier version: its thresholds include {', '.join(sorted(outdated))}. "
                "Run `onh upgrade` on its directory."
            )
        self.architecture, self.thresholds = architecture, thresholds
        self._fused: tuple[nn.Module, list[torch.Tensor], nn.Module] | None = None

    def predict(self, scan: Scan, network: nn.Module) -> object:
        raise NotImplementedError

    def __call__(self, inputs: torch.Tensor, network: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
        network = self._fastest(network)
        inputs.meta[_SETTINGS] = json.dumps({"version": __version__} | runs_on(network))  # type: ignore[attr-defined]
        return pack(self.predict(scan_of(inputs), network))[None]

    def _fastest(self, network: nn.Module) -> nn.Module:
        own_kind = type(network) is type(self.architecture) and not any(map(_is_altered, network.modules()))
        if not own_kind and not is_torchscript(network):
            return network
        weights = list(network.state_dict().values())
        if not (self._fused and self._fused[0] is network and all(map(_same, weights, self._fused[1]))):
            self._fused = (network, [weight.clone() for weight in weights], fused(network))
        return self._fused[2]


def _is_altered(module: nn.Module) -> bool:
    compiled = module._compiled_call_impl or hasattr(module, "_orig_mod")
    return bool(compiled or module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))


def _same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.device == second.device and torch.equal(first, second)


class ToFileGridd(MapTransform):
    """Put (1, bscan, depth, ascan) results back in the (i, j, k) order of the file that `image` came from."""

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        out, image = dict(data), data["image"]
        for key in self.keys:
            volume = scan_of(image).grid.to_file(plain(data[key]).cpu().numpy()[0])
            out[key] = MetaTensor(as_tensor(volume)[None], meta=dict(image.meta))
        return out


class SaveImageResultsd(SaveImaged):
    """Call `write(folder, scan, record)` with the scan's own folder under `output_dir`.

    The version, device and precision go beside the results, as `surfaces_settings.json` or `findings_settings.json`.
    Names and edited files are treated as by `onh analyze`. What the other bundle wrote for the scan stays.

    Hosts recognise a saver, which they drop, by this base class and by "SaveImage" in its name.
    """

    def __init__(self, output_dir: str, write: Callable[[Path, Scan, Any], None]) -> None:
        super().__init__("pred", output_dir=str(output_dir))
        self.store, self.write = Store(Path(str(output_dir))), write
        self._naming: Naming | None = None

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        scan = scan_of(data["image"])
        path = scan.path or Path(scan.name)
        source = data.get("source") or source_of(Entry(path, scan.name, ""))
        record, settings = data["record"], data["image"].meta[_SETTINGS]

        def write(folder: Path) -> None:
            self.write(folder, replace(scan, name=name), record)
            (folder / f"{type(record).__name__.lower()}_settings.json").write_text(settings, "utf-8")

        with self.store.claimed((), _PATIENCE_S):
            name = self._name(source, scan.name, path)
            self.store.publish(Receipt(source, "", {"scan": name}), write, adding=True)
        say_notes(name, scan.notes)
        print(as_text(f"Wrote {self.store.out / name}"))
        return dict(data)

    def _name(self, source: str, wanted: str, path: Path) -> str:
        # Another run may have written to the folder since its names were listed.
        if self._naming is None or (source not in self._naming.known and (self.store.out / wanted).exists()):
            self._naming = self.store.naming(measured=False)
        return self._naming.name(source, wanted, path)
