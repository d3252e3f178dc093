"""The pore paper's learning-rate rule."""

from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau


class SmoothedPlateau(ReduceLROnPlateau):
    """Divide the rate by 5 when the moving average of the epochs' loss has not fallen by 0.005 in 30 epochs.

    The paper leaves the average's `memory` open; 0.93 is nnU-Net's, whose rule this is.
    """

    def __init__(self, optimizer: Optimizer, memory: float = 0.93) -> None:
        super().__init__(optimizer, factor=0.2, patience=30, threshold=5e-3, threshold_mode="abs")
        self.memory = memory
        self.average: float | None = None

    def step(self, metrics: float) -> None:  # type: ignore[override]
        self.average = metrics if self.average is None else self.memory * self.average + (1 - self.memory) * metrics
        super().step(self.average)
