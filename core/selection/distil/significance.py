"""The effective sample size of the rows, and the gain that a condition needs to be significant.

A search among thousands of conditions always finds one that lowers the loss a little. So a condition on a column that
is not clearly related to the class is penalised by the null gain: the expected best gain on noise.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Bools, Floats, Ints, sum_by_group
from forestrules.core.data.dataset import Dataset
from forestrules.core.fitting.outliers import WinsorizedTarget
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import BinnedDataset, Test
from forestrules.core.selection.distil.binning import MISSING_BIN, N_BINS, BinnedColumn, NominalColumn, complement_mask
from forestrules.core.selection.distil.interactions import find_interactions
from forestrules.core.selection.distil.sampling import build_class_targets


class ColumnSignificance(NamedTuple):
    weights: Floats  # (rows,) the effective number of independent rows that each represents
    inflation: Floats  # (columns,) of null gains, beyond what the weights account for
    null_gains: Floats  # (columns,) 0 for a column that is related to the class
    interaction_tests: list[Test]  # both sides of one split of each pair of columns that is related only jointly

    @property
    def has_signal(self) -> bool:
        return not self.null_gains.all()

    def adjust_to_noise(self, target: WinsorizedTarget) -> ColumnSignificance:
        """Raise the null gains for residuals that are heavy-tailed, or whose variance grows with the prediction."""
        is_unrelated = self.null_gains > 0
        return self._replace(
            inflation=self.inflation * np.where(is_unrelated, target.variance_ratio, 1),
            null_gains=self.null_gains + is_unrelated * (target.null_gain / target.variance_ratio),
        )

    @classmethod
    def compute(cls, rows: Dataset, columns: list[BinnedColumn], rows_per_weight: float) -> ColumnSignificance:
        """Test each column's association with the class, alone and in pairs."""
        dataset, inflation = BinnedDataset.from_values(columns, rows.columns), np.ones(len(columns))
        for clusters in assign_clusters(rows):
            inflation = np.maximum(inflation, _compute_cluster_effects(rows, dataset.by_column, clusters))
        common = inflation.min() if len(columns) else 1
        weights, inflation = rows.weights * (rows_per_weight / compute_design_effect(rows) / common), inflation / common
        n_heads = np.count_nonzero(rows.class_weights)
        n_tests = np.array([_count_tests(column) for column in columns]) * (n_heads if n_heads > 2 else 1)
        gains = [
            _compute_best_gain(column, bins, rows, weights)
            for column, bins in zip(columns, dataset.by_column, strict=True)
        ]
        is_related = _apply_benjamini_hochberg(n_tests * [math.erfc(math.sqrt(gain)) for gain in gains / inflation])
        pairs = find_interactions(dataset, build_class_targets(rows, weights), inflation, is_related)
        is_related[[column for pair in pairs for column, _ in pair]] = True
        splits = [
            (column, side)
            for column, mask in dict.fromkeys(first for first, _ in pairs)
            for side in (mask, complement_mask(columns[column], mask))
        ]
        null_gains = np.log(n_tests * len(columns)) + config.NULL_GAIN_MARGIN
        return cls(weights, inflation, np.where(is_related, 0, null_gains), splits)


def assign_clusters(rows: Dataset) -> list[Ints]:
    """Return each row's cluster index for each kind of dependence between rows: by group, and by period."""
    keys = rows.groups, None if rows.times is None else _assign_periods(rows.times)
    return [np.unique(key, return_inverse=True)[1] for key in keys if key is not None]


def compute_design_effect(rows: Dataset) -> float:
    """Return Kish's design effect for the residual-weighted sample weights."""
    fractions = rows.class_weights / rows.weights.sum()
    squares = rows.weights * (1 - 2 * fractions + (fractions**2).sum())[rows.y]
    return float((squares / squares.sum() * rows.weights).sum())


def _assign_periods(times: Floats) -> Ints:
    ordered = np.sort(times)
    return np.searchsorted(ordered, times) * min(config.N_PERIODS, math.isqrt(len(times))) // len(times)


def _compute_cluster_effects(rows: Dataset, bins: Ints, clusters: Ints) -> Floats:
    """Return Moulton's factor: null gains grow as both the class and the column are correlated within clusters."""
    fractions = rows.weights / rows.weights.sum()

    def measure_clustering(values: Floats) -> float:
        terms = fractions * values
        return sum((np.bincount(clusters, term) ** 2).sum() for term in terms) / max((terms**2).sum(), 1e-300)

    def centre(values: Floats) -> Floats:
        return values - (values * fractions).sum(axis=1, keepdims=True)

    of_class, utmost = (
        measure_clustering(centre(build_class_targets(rows, np.ones(len(rows))))),
        measure_clustering(np.ones((1, len(rows)))),
    )
    of_columns = np.array(
        [measure_clustering(centre(column_bins[np.newaxis])) if np.ptp(column_bins) else utmost for column_bins in bins]
    )
    return 1 + max(0, of_class - 1) * ((of_columns - 1) / max(utmost - 1, 1e-9)).clip(0, 1)


def _count_tests(column: BinnedColumn) -> int:
    return max(
        1, column.width - 1 if isinstance(column, NominalColumn) else min(column.width - 1, config.INDEPENDENT_CUTS)
    )


def _compute_best_gain(column: BinnedColumn, bins: Ints, rows: Dataset, weights: Floats) -> float:
    """Return the largest one-vs-rest log loss reduction of any single condition."""
    counts = sum_by_group(rows.y * N_BINS + bins, weights, rows.schema.output_count * N_BINS).reshape(-1, N_BINS)
    if isinstance(column, NominalColumn):
        inside = counts[:, [*range(len(column.codes)), MISSING_BIN]]
    else:
        inside = np.column_stack([counts[:, : column.width].cumsum(axis=1), counts[:, MISSING_BIN]])
    totals = counts.sum(axis=1, keepdims=True)
    gains = (
        _compute_min_log_loss(totals) - _compute_min_log_loss(inside) - _compute_min_log_loss(totals - inside)
    ).clip(min=0)
    return float(gains.max())


def _compute_min_log_loss(counts: Floats) -> Floats:
    totals = counts.sum(axis=0)
    total, inside, rest = (term * np.log(np.maximum(term, 1e-300)) for term in (totals, counts, totals - counts))
    return total - inside - rest


def _apply_benjamini_hochberg(p_values: Floats) -> Bools:
    """Return the mask of the p-values that Benjamini and Hochberg's procedure rejects."""
    ordered = np.sort(p_values)
    is_small = ordered * len(ordered) <= config.FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1)
    return p_values <= ordered[is_small].max(initial=-1)
