"""What the networks' training loops share: batches that need no padding, and the learning rate's schedule."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

T = TypeVar("T")


def batches_of_one_length(
    examples: Sequence[T], length_of: Callable[[T], int], size: int, chance: random.Random
) -> list[list[T]]:
    """Returns shuffled batches of about `size` examples."""
    by_length = defaultdict(list)
    for each in chance.sample(examples, len(examples)):
        by_length[length_of(each)].append(each)
    counts = {length: max(1, round(len(alike) / size)) for length, alike in by_length.items()}
    batches = [by_length[length][start::count] for length, count in counts.items() for start in range(count)]
    return chance.sample(batches, len(batches))


def warm_up_and_decay(optimizer: Optimizer, warm_up_steps: int, steps: int) -> LambdaLR:
    """The rate rises evenly during the warm-up, and falls evenly to zero at the last step."""
    return LambdaLR(optimizer, lambda step: min((step + 1) / warm_up_steps, 1 - step / steps))
