"""The conditions that a forest offers, as sets of bins whose sums the search can compute quickly."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forestrules.core.arrays import Floats, Ints, sum_by_group
from forestrules.core.data.dataset import Dataset
from forestrules.core.data.infinity import replace_infinities
from forestrules.core.data.schema import Attribute, AttributeKind
from forestrules.core.rules.conditions import Condition, Op, make_in_condition, make_not_in_condition
from forestrules.core.rules.precision import replace_aliases
from forestrules.core.selection.distil import config
from forestrules.core.trees.ensemble import Forest
from forestrules.core.trees.readable import count_time_digits, find_readable_threshold
from forestrules.core.trees.traversal import LEAF

N_BINS = 64  # a test is a signed 64-bit mask of the bins that pass
MISSING_BIN = N_BINS - 1
IS_MISSING = -(2**MISSING_BIN)  # the one negative mask
LABELS_PER_COLUMN = N_BINS - 2  # the other bins hold all other labels, and missing values


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """An attribute whose bins are the intervals between thresholds."""

    attribute: int
    thresholds: Floats
    kind: AttributeKind
    is_time_of_day: bool = False

    @property
    def width(self) -> int:
        return len(self.thresholds) + 1

    @cached_property
    def digits(self) -> Ints:
        """The significant digits of each threshold, beyond those of the roundest."""
        if self.kind is AttributeKind.DATE or not len(self.thresholds):
            return np.zeros(len(self.thresholds), np.int64)
        counts = np.array(list(map(count_time_digits if self.is_time_of_day else _count_digits, self.thresholds)))
        if self.thresholds[0] < 0 < self.thresholds[-1]:  # then 0.002 is less round than 0 or 0.5
            magnitudes = np.abs(self.thresholds)
            ratios = np.median(magnitudes) / np.where(magnitudes > 0, magnitudes, np.inf)
            counts += np.log10(ratios.clip(min=1)).astype(np.int64)
        return counts - counts.min()

    def assign_bins(self, values: Floats) -> Ints:
        indices = np.searchsorted(self.thresholds, replace_aliases(values), side="right")
        return np.where(np.isnan(values), MISSING_BIN, indices)

    def build_condition(self, passing: list[int]) -> Condition:
        op, cut = (Op.BELOW, passing[-1]) if passing[0] == 0 else (Op.AT_LEAST, passing[0] - 1)
        return Condition(self.attribute, op, float(self.thresholds[cut]))


@dataclass(frozen=True, eq=False)
class NominalColumn:
    """A bin for each of some labels, and a last one for any others. An attribute with many labels has several."""

    attribute: int
    codes: Ints
    n_labels: int
    width: int

    def assign_bins(self, values: Floats) -> Ints:
        bin_of_code = np.full(self.n_labels + 2, len(self.codes))
        bin_of_code[self.codes], bin_of_code[-1] = np.arange(len(self.codes)), MISSING_BIN
        return bin_of_code[np.nan_to_num(values, nan=-1).astype(np.intp)]

    def build_condition(self, passing: list[int]) -> Condition:
        """Return the shorter of the `in` and `not in` forms. The labels of the last bin cannot be listed."""
        failing, others = [position for position in range(self.width) if position not in passing], len(self.codes)
        if others in passing or (len(failing) < len(passing) and others not in failing):
            return make_not_in_condition(self.attribute, self.codes[failing].tolist())
        return make_in_condition(self.attribute, self.codes[passing].tolist())


BinnedColumn = NumericColumn | NominalColumn


def _count_digits(threshold: float) -> int:
    return len(f"{abs(threshold):.14e}"[:16].replace(".", "").rstrip("0")) or 1


def complement_mask(column: BinnedColumn, mask: int) -> int:
    """Return the mask of the column's other bins. Missing values pass neither test."""
    return ~mask & (1 << column.width) - 1


def decode_condition(column: BinnedColumn, mask: int) -> Condition:
    if mask == IS_MISSING:
        return Condition(column.attribute, Op.MISSING)
    return column.build_condition([position for position in range(column.width) if mask >> position & 1])


def build_binned_columns(forest: Forest, train: Dataset, excluded: Collection[int]) -> list[BinnedColumn]:
    """Bin each attribute that the forest splits on. Any other can still be tested for missing values."""
    inner = np.flatnonzero(forest.attribute != LEAF)
    inner = inner[np.argsort(forest.attribute[inner].astype(np.min_scalar_type(len(train.columns))), kind="stable")]
    starts = np.searchsorted(forest.attribute[inner], np.arange(len(train.columns) + 1))
    node_weights, columns = forest.node_weights, list[BinnedColumn]()
    use = sum_by_group(forest.attribute[inner], node_weights[inner], len(train.columns))
    is_offered = (use > 0) | np.isnan(train.columns).any(axis=1)
    ranked = [
        position
        for position in np.argsort(-use, kind="stable").tolist()
        if is_offered[position] and position not in excluded
    ]
    for index in sorted(ranked[: config.MAX_COLUMNS]):
        attribute, values = train.schema.attributes[index], train.columns[index]
        nodes, present = inner[starts[index] : starts[index + 1]], values[~np.isnan(values)]
        if attribute.is_nominal and len(nodes):
            columns += _build_nominal_columns(index, present.astype(np.intp), len(attribute.labels))
        else:
            distinct = replace_infinities(np.unique(replace_aliases(present)))
            thresholds = _choose_thresholds(attribute, distinct, forest.threshold[nodes], node_weights[nodes])
            columns.append(NumericColumn(index, thresholds, attribute.kind, attribute.notation.is_time_of_day))
    return columns


def _build_nominal_columns(attribute: int, codes: Ints, n_labels: int) -> list[NominalColumn]:
    """Order the bins by frequency and then by first row, so that the order of labels in a header has no effect."""
    present, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
    order = np.lexsort((first_rows, -counts))
    is_common = counts[order] >= min(config.MIN_LABEL_ROWS, len(codes) / 10)
    listed = present[order][is_common & (present[order] < n_labels)]
    chunks = np.split(listed, range(LABELS_PER_COLUMN, len(listed), LABELS_PER_COLUMN))
    return [NominalColumn(attribute, chunk, n_labels, len(chunk) + (len(chunk) < len(present))) for chunk in chunks]


def _choose_thresholds(attribute: Attribute, distinct: Floats, splits: Floats, node_weights: Floats) -> Floats:
    """Group the forest's splits into ranges of equal usage, and return the roundest number in each range."""
    inside = np.flatnonzero((splits > distinct.min(initial=np.inf)) & (splits <= distinct.max(initial=-np.inf)))
    if not len(inside):
        return np.empty(0)
    above = np.searchsorted(distinct, splits[inside])
    used = np.cumsum(sum_by_group(above, node_weights[inside], len(distinct)))
    quantiles = (np.arange(config.MAX_CUTS)[:, np.newaxis] + [0.01, 0.5, 0.99]) / config.MAX_CUTS
    runs = np.unique(np.searchsorted(used, quantiles * used[-1]).clip(min=1), axis=0).tolist()
    values, are_whole = distinct.tolist(), bool((distinct == distinct.round()).all())
    between = (distinct[1:] if are_whole else distinct[:-1] / 2 + distinct[1:] / 2).tolist()
    thresholds = np.array(
        [
            find_readable_threshold(attribute, values[first - 1], between[middle - 1], values[last])
            for first, middle, last in runs
        ]
    )
    return thresholds[np.unique(np.searchsorted(distinct, thresholds), return_index=True)[1]]
