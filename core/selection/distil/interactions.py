"""Screening pairs of columns for an interaction without a main effect, such as XOR, which a greedy search misses."""

import math

import numpy as np

from forestrules.core.arrays import Bools, Floats, Ints, sum_by_group
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import BinnedDataset, Test
from forestrules.core.selection.distil.binning import MISSING_BIN, N_BINS


def find_interactions(
    dataset: BinnedDataset, class_targets: Floats, inflation: Floats, is_related: Bools
) -> list[tuple[Test, Test]]:
    """Return the most significant pairs of tests, among those with a column that is not related to the class alone.

    Each column is split at its median, and a score test checks whether the product of two splits predicts a class.
    """
    weights, unrelated = class_targets.sum(axis=0), np.flatnonzero(~is_related & (dataset.widths > 1))
    if not len(unrelated):
        return []
    masks = np.array([_build_median_mask(dataset, column, weights) for column in range(len(inflation))])
    splits = (masks[:, np.newaxis] >> dataset.by_column & 1).astype(np.float32)
    splits -= (splits @ weights / weights.sum())[:, np.newaxis]
    fractions, squares = class_targets.sum(axis=1) / weights.sum(), splits**2
    null_variances = (squares[unrelated] * weights.astype(np.float32)) @ squares.T
    classes = np.flatnonzero(fractions)
    gains = np.zeros(null_variances.shape)
    for index in classes if len(classes) > 2 else classes[:1]:
        residuals = class_targets[index] - fractions[index] * weights
        scores = (splits[unrelated] * residuals.astype(np.float32)) @ splits.T
        # Either estimate of the variance alone is too small in some sparse tables.
        variances = np.maximum(
            (squares[unrelated] * (residuals**2 / weights).astype(np.float32)) @ squares.T,
            null_variances * fractions[index] * (1 - fractions[index]),
        )
        gains = np.maximum(gains, scores**2 / (2 * variances + 1e-9))
    gains /= np.maximum.outer(inflation[unrelated], inflation)
    gains[~is_related & np.less_equal.outer(unrelated, np.arange(len(masks)))] = 0  # each pair counts once
    is_significant = gains > math.log(gains.size * (len(classes) - 1) + 1) + config.NULL_GAIN_MARGIN
    best = np.argwhere(is_significant)[np.argsort(-gains[is_significant], kind="stable")][: config.MAX_INTERACTIONS]
    pairs = ((int(unrelated[first]), second) for first, second in best.tolist())
    return [((first, int(masks[first])), (second, int(masks[second]))) for first, second in pairs]


def _build_median_mask(dataset: BinnedDataset, column: int, weights: Floats) -> int:
    """Return the mask of the numbers below the median, or of the commonest label."""
    width = int(dataset.widths[column])
    if dataset.n_listable[column] >= 0 or width < 2:
        return 1
    bins: Ints = dataset.by_column[column]
    cumulative_weights = sum_by_group(bins, weights, N_BINS)[:MISSING_BIN].cumsum()
    return (2 << int(np.abs(cumulative_weights[: width - 1] - cumulative_weights[-1] / 2).argmin())) - 1
