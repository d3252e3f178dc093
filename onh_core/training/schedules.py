"""Learning rates as a function of the step, for `LambdaLR`. They keep no state, so a resumed run can be lengthened."""

import math
from collections.abc import Callable

from torch.optim.lr_scheduler import LambdaLR


def warm_cosine(steps: int, warm_share: float = 0.03) -> Callable[[int], float]:
    return lambda step: min((step + 1) / (warm_share * steps + 1), 0.5 + 0.5 * math.cos(math.pi * min(step / steps, 1)))


def poly(steps: int, power: float = 0.9) -> Callable[[int], float]:
    return lambda step: max(1 - step / steps, 0) ** power


def set_step(scheduler: LambdaLR, step: int) -> None:
    """Give the optimiser the learning rate of this step."""
    scheduler.last_epoch = step - 1
    scheduler.step()
