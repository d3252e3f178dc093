"""The fastest form of a network on the device at hand."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Literal

import numpy as np
import torch
from monai.inferers import Inferer
from monai.networks import eval_mode
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from onh_core.errors import InputError

# None is the fastest that the device has.
Precision = Literal["float32"] | None


def check_device(name: str) -> None:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"The device is '{name}'; expected cpu or cuda. Give one of those as --device.") from None
    if device.type == "cuda" and not torch.cuda.is_available():
        raise InputError(f"The device is {name}, but PyTorch finds no CUDA GPU here. Use --device cpu.")


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware computes in it, since emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.float16
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def training_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on a GPU that has it, as float16 needs a gradient scaler, which waits for the GPU in every step."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return fast_dtype(device)


def needs_scaler(device: str | torch.device) -> bool:
    """The trainer's `amp`."""
    return training_dtype(torch.device(device)) == torch.float16


def described(device: torch.device, dtype: torch.dtype) -> dict[str, str]:
    """`device` and `precision`, as results record them."""
    name = f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type
    return {"device": name, "precision": str(dtype).removeprefix("torch.")}


def runs_on(network: nn.Module) -> dict[str, str]:
    """The network's `device` and `precision`."""
    weight = next(network.parameters())
    return described(weight.device, weight.dtype)


def as_tensor(array: np.ndarray) -> torch.Tensor:
    """A view where torch can make one."""
    return torch.from_numpy(array if array.flags.writeable and min(array.strides) >= 0 else array.copy("K"))


def unwrapped(network: nn.Module) -> Any:
    """Our own network, or its TorchScript, from inside any wrapper. It is the module that has a `threshold`."""
    return next(module for module in network.modules() if "threshold" in dict(module.named_buffers(recurse=False)))


def is_torchscript(module: nn.Module) -> bool:
    """Return whether `module` is TorchScript, as MONAI Deploy loads from `model.ts`, without using `torch.jit`."""
    return any(base.__name__ == "ScriptModule" for base in type(module).__mro__)


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    # TorchScript's optimiser would change the rounding after the first calls.
    has_torchscript = any(map(is_torchscript, network.modules()))
    with eval_mode(network), torch.jit.optimized_execution(False) if has_torchscript else nullcontext():
        yield


def fused[Network: nn.Module](network: Network, dtype: torch.dtype | None = None) -> Network:
    """A copy for inference, with batch normalisation folded into the convolutions, in `dtype` or `fast_dtype`."""
    with torch.no_grad():
        fast, device = copy.deepcopy(network).eval(), next(network.parameters()).device
    for block in [module for module in fast.modules() if isinstance(module, nn.Sequential)]:
        for index in range(len(block) - 1):
            first, second = block[index], block[index + 1]
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                block[index], block[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()
    for part in fast.children():
        part.to(device, dtype or fast_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    for weight in fast.parameters():
        weight.requires_grad_(False)
    return fast


class MixedPrecisionInferer(Inferer):
    """Runs a training batch in bfloat16 on a device that has it. float16 is left to the trainer's own `amp`."""

    def __call__(self, inputs: torch.Tensor, network: Callable, *args: Any, **kwargs: Any) -> torch.Tensor:
        has_bfloat16 = training_dtype(inputs.device) == torch.bfloat16
        with torch.autocast(inputs.device.type, torch.bfloat16) if has_bfloat16 else nullcontext():
            return network(inputs, *args, **kwargs)
