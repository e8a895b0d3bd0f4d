"""The penalised objective that the solver minimises. Parameters are the intercepts, then the rule weights."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from forestrules.core.arrays import Floats
from forestrules.core.compiled import kernel
from forestrules.core.fitting.losses import LogLoss, Loss, SquaredLoss

INTERCEPT_RIDGE = 0.01
REGRESSION_RIDGE = 4.0  # in rows
BINARY_RIDGE = 1.0  # a larger one splits the weight of a rare, pure rule among its generalisations
HUBER_DELTA = 1.5  # above this weight the penalty is linear; a ridge would reward spreading it over similar rules
DAMPING = 0.25  # keeps the Newton gain from overestimating a long step, as in Bernstein's bound
OFFSET_STEP = 0.25  # offsets are multiples of this, so that rows can still be grouped


class Objective(NamedTuple):
    loss: Loss
    targets: Floats
    ridge: float
    offsets: Floats | None = None  # (rows,) in a one-vs-rest fit, the other classes' contribution to the score

    def get_direction(self, head: Any) -> tuple[Any, Any]:
        """Return the output index and the sign of a rule with this head, or of each head in an array."""
        if self.loss.output_count > 1:
            return head, 1.0
        return 0, 2.0 * head - 1 if self.offsets is None else 1.0

    @property
    def is_regression(self) -> bool:
        return isinstance(self.loss, SquaredLoss)

    @property
    def damping(self) -> float:
        return 0.0 if self.is_regression else DAMPING


@kernel
def compute_penalty(parameters: Floats, output_count: int, ridge: float) -> tuple[float, Floats]:
    """Return the penalty, and the ridge coefficients that have the same gradient at `parameters`.

    Intercepts have a small ridge penalty, and rule weights a pseudo-Huber penalty.
    """
    penalty, ridges = 0.0, np.full(len(parameters), INTERCEPT_RIDGE)
    for index in range(len(parameters)):
        square = parameters[index] * parameters[index]
        if index < output_count:
            penalty += INTERCEPT_RIDGE * square / 2
        else:
            root = np.sqrt(1 + square / (HUBER_DELTA * HUBER_DELTA))
            penalty, ridges[index] = penalty + ridge * HUBER_DELTA * HUBER_DELTA * (root - 1), ridge / root
    return penalty, ridges


@dataclass(frozen=True, eq=False)
class FittingSample:
    """The rows that weights are fitted to, real and synthetic, with the constants of their objective."""

    columns: Floats  # (attributes, rows)
    targets: Floats  # (classes, rows), or (3, rows) for regression
    ridge: float
    squared_loss: SquaredLoss | None = None  # None for classification

    @property
    def objective(self) -> Objective:
        return Objective(self.squared_loss or LogLoss(len(self.targets)), self.targets, self.ridge)


def compute_classification_ridge(class_count: int) -> float:
    """Return the L2 penalty.

    The ridge falls with `class_count`, because a rule needs a larger weight to outscore many classes.
    """
    return BINARY_RIDGE / (class_count - 1) ** 0.7
