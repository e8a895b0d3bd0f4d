"""Loss functions of the scores.

Targets are sufficient statistics, (any, rows). A loss is linear in them, so rows with equal scores can be summed.
"""

from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.compiled import kernel

DOWN, UP = 0, 1  # the heads of regression rules with negative and positive weights
LOGISTIC, SOFTMAX, SQUARED = range(3)  # the kinds of loss that `evaluate_loss` implements


class LossTerms(NamedTuple):
    """Each row's loss and its derivatives by score. A row's Hessian is diag(diagonal) - outer(coupling, coupling)."""

    values: Floats  # (rows,) in nats
    gradient: Floats  # this and the following are (outputs, rows)
    diagonal: Floats
    coupling: Floats

    def compute_hessian(self, output: int) -> Floats:
        return self.diagonal[output] - self.coupling[output] ** 2


class LogLoss(NamedTuple):
    """The log loss. Two classes have one score, the log odds of the second; more classes have a score each."""

    class_count: int

    @property
    def kind(self) -> int:
        return LOGISTIC if self.class_count == 2 else SOFTMAX

    @property
    def output_count(self) -> int:
        return 1 if self.class_count == 2 else self.class_count


class SquaredLoss(NamedTuple):
    """Half the squared error. The prediction is `origin + scale * score`."""

    origin: float
    scale: float

    @property
    def kind(self) -> int:
        return SQUARED

    @property
    def output_count(self) -> int:
        return 1

    def standardize_values(self, values: Floats) -> Floats:
        return ((values - self.origin) / self.scale).round(8)  # makes ties independent of the target's units

    def build_targets(self, values: Floats, weights: Floats) -> Floats:
        """Return the weighted powers 0, 1 and 2 of the standardised `values`."""
        scores = self.standardize_values(values)
        return np.array([weights, weights * scores, weights * scores**2])


Loss = LogLoss | SquaredLoss


def compute_loss_terms(loss: Loss, scores: Floats, targets: Floats, row_groups: Ints | None = None) -> LossTerms:
    """Evaluate `loss`. With `row_groups`, `scores` has a column for each group, and otherwise for each row."""
    groups = np.arange(targets.shape[1], dtype=np.uint32) if row_groups is None else row_groups
    return LossTerms(*evaluate_loss(loss.kind, np.ascontiguousarray(scores), np.ascontiguousarray(targets), groups))


@kernel
def apply_inverse_link(kind: int, scores: Floats) -> tuple[Floats, Floats]:
    """Return the expected target of each score, and the log partition function of each column of scores."""
    means, log_partitions = np.empty(scores.shape), np.empty(scores.shape[1])
    for column in range(scores.shape[1]):
        if kind == SQUARED:
            means[0, column], log_partitions[column] = scores[0, column], scores[0, column] * scores[0, column] / 2
            continue
        total = 1.0 if kind == LOGISTIC else 0.0
        for output in range(len(scores)):
            means[output, column] = np.exp(scores[output, column])
            total += means[output, column]
        for output in range(len(scores)):
            means[output, column] /= total
        log_partitions[column] = np.log(total)
    return means, log_partitions


@kernel
def evaluate_loss(
    kind: int, scores: Floats, targets: Floats, row_groups: Ints
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the fields of `LossTerms`. Row i has the scores `scores[:, row_groups[i]]`."""
    means, log_partitions = apply_inverse_link(kind, scores)
    shape, weights, values = (len(scores), len(row_groups)), np.zeros(len(row_groups)), np.empty(len(row_groups))
    gradient, diagonal, coupling = np.empty(shape), np.empty(shape), np.zeros(shape)
    for target in range(1 if kind == SQUARED else len(targets)):
        for row in range(len(row_groups)):
            weights[row] += targets[target, row]
    for row in range(len(row_groups)):
        values[row] = weights[row] * log_partitions[row_groups[row]] + (targets[2, row] / 2 if kind == SQUARED else 0)
    for output in range(len(scores)):
        observed = targets[output if kind == SOFTMAX else 1]
        for row in range(len(row_groups)):
            mean = means[output, row_groups[row]]
            values[row] -= observed[row] * scores[output, row_groups[row]]
            gradient[output, row] = weights[row] * mean - observed[row]
            if kind == SOFTMAX:
                diagonal[output, row], coupling[output, row] = weights[row] * mean, np.sqrt(weights[row]) * mean
            else:
                diagonal[output, row] = weights[row] * (mean * (1 - mean) if kind == LOGISTIC else 1)
    return values, gradient, diagonal, coupling
