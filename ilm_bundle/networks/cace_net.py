"""CACE-Net at the paper's size, and CE-Net, which it extends."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from monai.networks.nets import ResNet
from torch import nn
from torch.nn import functional

from ilm_bundle.networks.boundary import extract_boundary
from ilm_bundle.networks.context import POOL_SIZES, context_extractor
from ilm_bundle.networks.tracer import Tracer
from onh_core.errors import InputError
from onh_core.nn.blocks import conv_block
from onh_core.nn.columns import Reading

_IMAGENET_MODEL = "timm/resnet34.tv_in1k"


class MaskTracer(Tracer):
    """The paper's way to trace: one map of the tissue from the ILM down, at `size` x `size`, and its boundary."""

    def __init__(self, size: int) -> None:
        super().__init__(("ilm",))
        self.size, self.logit_names = size, ("tissue",)

    def working_shape(self, rows: int, columns: int) -> tuple[int, int]:
        return self.size, self.size

    def trace(self, logits: torch.Tensor, threshold: float) -> Reading:
        tissue = logits[:, 0].float().sigmoid()
        ilm = torch.from_numpy(extract_boundary(tissue.cpu().numpy(), threshold)).to(logits.device)
        found = (~ilm.isnan()).float()
        doubtful_rows = torch.minimum(tissue, 1 - tissue).sum(1)
        return Reading(ilm.nan_to_num()[:, None], found[:, None], (found / (1 + doubtful_rows / 4))[:, None])


class CaceNet(MaskTracer):
    """ResNet-34 encoder, context extractor and decoder. Without `attention` it is CE-Net."""

    def __init__(self, widths: Sequence[int] = (64, 128, 256, 512), attention: bool = True, size: int = 448) -> None:
        super().__init__(size)
        self.values_per_pixel = 2 * widths[0]
        self.encoder = _Encoder(widths)
        self.context = context_extractor(widths[3], attention)
        rising = [widths[3] + len(POOL_SIZES), widths[2], widths[1], widths[0], widths[0]]
        self.decoder = nn.ModuleList(_decoder_block(*pair) for pair in pairwise(rising))
        last = widths[0] // 2
        self.head = nn.Sequential(
            nn.ConvTranspose2d(widths[0], last, 4, 2, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(last, last, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(last, 1, 3, padding=1),
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, bscans: torch.Tensor) -> torch.Tensor:
        rows, columns = bscans.shape[2], bscans.shape[3]
        x = functional.pad((bscans - 0.45) / 0.225, [0, -columns % 32, 0, -rows % 32], mode="replicate")
        skips = self.encoder(x.expand(-1, 3, -1, -1))
        x = self.context(skips.pop())
        for block in self.decoder:
            x = block(x)
            if len(skips) > 0:
                x = x + skips.pop()
        return self.head(x)[:, :, :rows, :columns]


class _Encoder(ResNet):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(
            "basic", [3, 4, 6, 3], list(widths), 2, conv1_t_stride=2, bias_downsample=False, feed_forward=False
        )

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:  # type: ignore[override]
        first = self.layer1(self.maxpool(self.act(self.bn1(self.conv1(x)))))
        second = self.layer2(first)
        third = self.layer3(second)
        return [first, second, third, self.layer4(third)]


def _decoder_block(inputs: int, outputs: int) -> nn.Sequential:
    """Section 2.2: a 1 x 1 convolution, a 3 x 3 transposed one, and another 1 x 1."""
    narrow = inputs // 4
    return nn.Sequential(
        conv_block(inputs, narrow, kernel=1),
        nn.ConvTranspose2d(narrow, narrow, 3, 2, 1, output_padding=1),
        nn.BatchNorm2d(narrow),
        nn.ReLU(inplace=True),
        conv_block(narrow, outputs, kernel=1),
    )


def load_imagenet_encoder(network: CaceNet, weights: str | None = None) -> CaceNet:
    """Start the encoder from ImageNet's ResNet-34: a safetensors file, or else a download from Hugging Face."""
    try:
        from safetensors.torch import load_file

        if weights is None:
            from huggingface_hub import hf_hub_download

            weights = hf_hub_download(_IMAGENET_MODEL, "model.safetensors")
        state = load_file(weights)
    except ImportError as error:
        raise InputError('The ImageNet encoder needs an extra: pip install ".[imagenet]" in the checkout.') from error
    except OSError as error:
        raise InputError(
            f"{weights or _IMAGENET_MODEL}: cannot be had ({error}). Give a copy with --imagenet_weights."
        ) from error
    try:
        network.encoder.load_state_dict({key: value for key, value in state.items() if not key.startswith("fc.")})
    except RuntimeError as error:
        raise InputError(f"{weights}: does not fit this encoder. With other widths, give --imagenet False.") from error
    return network
