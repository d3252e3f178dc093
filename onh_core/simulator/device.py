"""What a device makes of the returned light: blur, speckle, noise, motion and display."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from onh_core.simulator.draw import Draw
from onh_core.simulator.grain import GrainField
from onh_core.simulator.protocol import Protocol

_NOISE_MARGIN = 192


@dataclass(frozen=True)
class Device:
    """Blurs are Gaussian standard deviations. Signal and noise are in units of the RPE's reflectivity.

    `grain` is the standard deviation, in grey levels, of the coarse noise that tissue has in real OCT. Its
    autocorrelation falls to a half at `grain_um`, across the fundus and in depth.
    """

    lateral_blur_um: float
    axial_blur_um: float
    frames: float  # independent speckle patterns averaged
    noise: float
    background_removed: float  # share of the mean noise that is subtracted
    logarithmic: bool  # else fourth root
    white: float
    black_grey: float
    roll_off_per_um: float
    axial_jitter_um: float
    lateral_jitter_um: float
    flicker: float
    grain: float = 0.0
    grain_um: tuple[float, float] = (20.0, 16.0)

    @property
    def bscan_blur_um(self) -> tuple[float, float]:
        """In depth and across. The rest of the lateral blur, which also reaches other B-scans, is in the pores."""
        return self.axial_blur_um, 0.6 * self.lateral_blur_um

    @property
    def noise_sd(self) -> float:
        return self.noise / float(np.sqrt(self.frames))


def draw_device(draw: Draw) -> Device:
    logarithmic = draw.chance(0.5)
    return Device(
        lateral_blur_um=draw.uniform(3, 7.5),
        axial_blur_um=draw.uniform(1.8, 4.5),
        frames=draw.reserved(3, 16) * (6 if draw.chance(0.2) and draw.family == "train" else 1),
        noise=draw.log(0.002, 0.025),
        background_removed=draw.uniform(0, 0.6) if logarithmic else draw.uniform(0.7, 1.1),
        logarithmic=logarithmic,
        white=draw.log(1.2, 2.8),
        black_grey=draw.uniform(0, 0.15) if logarithmic else 0.0,
        roll_off_per_um=draw.uniform(-0.0003, 0.0006),
        axial_jitter_um=draw.log(0.5, 6),
        lateral_jitter_um=draw.log(0.5, 5),
        flicker=draw.log(0.04, 0.28),
    )


class Detector:
    """Turns the noise-free B-scans of one scan, in order, into 8-bit pictures."""

    def __init__(self, device: Device, protocol: Protocol, rng: np.random.Generator) -> None:
        self.device, self.rng = device, rng
        _, rows, ascans = protocol.shape
        self.shape = (ascans, rows)
        grain = (0.55 * device.lateral_blur_um / protocol.ascan_um, 0.6 * device.axial_blur_um / protocol.depth_um)
        self.blur = (device.bscan_blur_um[1] / protocol.ascan_um, device.bscan_blur_um[0] / protocol.depth_um)
        # Each B-scan takes its noise from a random window of these, which is far cheaper than fresh numbers.
        self.white_noise = rng.standard_normal((ascans + _NOISE_MARGIN, rows + _NOISE_MARGIN), np.float32)
        self.grainy_noise = ndimage.gaussian_filter(self.white_noise[::-1], grain)
        self.grainy_noise /= self.grainy_noise.std()
        self.memory = float(np.exp(-(((protocol.bscan_um or np.inf) / (1.1 * device.lateral_blur_um)) ** 2)))
        self.speckle = self._window(self.grainy_noise)
        # A child generator leaves `rng` as it is, so an eye with and without grain is otherwise identical.
        self.grain = GrainField(protocol, *device.grain_um, rng.spawn(1)[0]) if device.grain else None

    def record(self, index: int, signal: np.ndarray) -> np.ndarray:
        """The (ascan, depth) signal of B-scan `index` to (depth, ascan) grey levels."""
        device = self.device
        self.speckle = self.memory * self.speckle + (1 - self.memory**2) ** 0.5 * self._window(self.grainy_noise)
        blurred = ndimage.gaussian_filter(signal, self.blur, truncate=3)
        light = blurred * self._averaged(self.speckle)
        light += device.noise * (self._averaged(self._window(self.white_noise)) - device.background_removed)
        if device.logarithmic:
            black = 0.8 * device.noise * (1 - device.background_removed)
            grey = np.log(np.maximum(light, 1e-6) / black) * (
                (1 - device.black_grey) / float(np.log(device.white / black))
            )
            grey += device.black_grey
        else:
            grey = np.sqrt(np.sqrt(np.maximum(light, 0) / device.white))
        if self.grain:
            grey += device.grain / 255 * blurred / (blurred + 2 * device.noise) * self.grain.sample_bscan(index)
        return (np.clip(grey, 0, 1) * 255 + 0.5).astype(np.uint8).T

    def _window(self, noise: np.ndarray) -> np.ndarray:
        left, top = self.rng.integers(_NOISE_MARGIN, size=2)
        return noise[left : left + self.shape[0], top : top + self.shape[1]]

    def _averaged(self, normal: np.ndarray) -> np.ndarray:
        """The mean of `frames` unit exponentials, from a normal variate (Wilson and Hilferty's cube)."""
        variance = 1 / (9 * self.device.frames)
        root = np.maximum(normal * variance**0.5 + (1 - variance), 0)
        return root * root * root
