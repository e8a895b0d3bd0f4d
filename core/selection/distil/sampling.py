"""The rows that the rules are fitted to: the training rows or a subsample of them, and synthetic rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from forestrules.core.arrays import Floats, Ints, compute_offsets
from forestrules.core.data.dataset import Dataset
from forestrules.core.data.schema import make_nominal
from forestrules.core.fitting.losses import Loss, SquaredLoss
from forestrules.core.selection.distil import config


@dataclass(frozen=True, eq=False)
class SearchSample:
    columns: Floats  # (attributes, rows); the training rows come first
    loss: Loss
    targets: Floats  # (any, rows) the sufficient statistics of `loss`
    support: Floats  # (rows,) the number of training rows that each represents; 0 for synthetic rows
    n_training: int
    lifts: Floats  # (heads, rows) each label less the base rate, weighted; 0 for synthetic rows
    label_noise: float = 0  # the fraction of the loss with no rules that the teacher leaves out of fold
    teacher_strength: float = 0  # the fraction of the labels' weight that the teacher's predictions replace
    notes: tuple[str, ...] = ()  # for the user

    @classmethod
    def from_labels(cls, columns: Floats, loss: Loss, labels: Floats, support: Floats) -> SearchSample:
        lifts = labels - np.outer(labels.sum(axis=1) / labels.sum(), labels.sum(axis=0))
        return cls(columns, loss, labels, support, len(support), lifts)

    @property
    def is_regression(self) -> bool:
        return isinstance(self.loss, SquaredLoss)

    @property
    def n_heads(self) -> int:
        return max(2, self.loss.output_count)

    def append_rows(self, columns: Floats, targets: Floats) -> SearchSample:
        """Return the sample with synthetic rows added."""
        return replace(
            self,
            columns=np.hstack([self.columns, columns]),
            targets=np.ascontiguousarray(np.hstack([self.targets, targets])),
            lifts=np.pad(self.lifts, ((0, 0), (0, columns.shape[1]))),
            support=np.concatenate([self.support, np.zeros(columns.shape[1])]),
        )


def build_class_targets(rows: Dataset, row_weights: Floats) -> Floats:
    return (rows.y == np.arange(rows.schema.output_count)[:, np.newaxis]) * row_weights


def binarize_target(rows: Dataset) -> Dataset:
    """Split a numeric target into two halves, as equal as ties allow, so that tests on it are robust to outliers."""
    if rows.target_values is None:
        return rows
    middle = np.median(rows.target_values[rows.weights > 0])
    is_high = min(
        rows.target_values > middle,
        rows.target_values >= middle,
        key=lambda mask: abs(mask[rows.weights > 0].mean() - 0.5),
    )
    schema = replace(rows.schema, target=make_nominal(rows.schema.target.name, "low", "high"))
    return replace(rows, schema=schema, y=is_high.astype(np.int32), target_values=None)


def sample_rows(train: Dataset, row_counts: Floats, rng: np.random.Generator) -> tuple[Dataset, Floats]:
    """Subsample a large table, keeping rare classes whole. The weights and `row_counts` are scaled back up."""
    if not train.weights.all():
        train, row_counts = train.take(train.weights > 0), row_counts[train.weights > 0]
    if len(train) <= config.MAX_TRAINING_ROWS:
        return train, row_counts
    sizes = np.bincount(train.y)[train.y]
    sampling_rate = np.minimum(
        1, config.MAX_TRAINING_ROWS * np.maximum(1 / len(train), 0.2 / (train.schema.output_count * sizes))
    )
    is_drawn = rng.random(len(train)) < sampling_rate
    return replace(train, weights=train.weights / sampling_rate).take(is_drawn), (row_counts / sampling_rate)[is_drawn]


def generate_synthetic_rows(rows: Dataset, rng: np.random.Generator) -> Dataset:
    """Generate rows that each mix the values of two training rows, as in MUNGE. Their weights sum to 1.

    Rare classes are oversampled and weighted down, which lowers the sampling variance where the rules are decided.
    """
    count, class_factors = config.N_SYNTHETIC, np.sqrt(rows.class_weights[rows.y])
    first = _sample_systematically(rows.weights / class_factors, count, rng)
    by_class, sizes = np.argsort(rows.y, kind="stable"), np.bincount(rows.y)
    positions = (rng.random(count) * sizes[rows.y[first]]).astype(int)
    same_class_rows = by_class[compute_offsets(sizes)[rows.y[first]] + positions]
    any_rows = rng.permutation(_sample_systematically(rows.weights, count, rng))
    second = np.where(rng.random(count) < config.SAME_CLASS_FRACTION, same_class_rows, any_rows)
    is_mixed = rng.random((len(rows.columns), count)) < config.MIXED_FRACTION
    return replace(
        rows.take(first),
        columns=np.where(is_mixed, rows.columns[:, second], rows.columns[:, first]),
        weights=class_factors[first] / class_factors[first].sum(),
    )


def _sample_systematically(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Sample `count` rows in proportion to their weights, by systematic sampling."""
    order = rng.permutation(len(weights))
    cumulative_weights = np.cumsum(weights[order])
    return order[np.searchsorted(cumulative_weights, (np.arange(count) + 0.5) / count * cumulative_weights[-1])]
