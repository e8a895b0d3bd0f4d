"""The knots at which the slopes on a numeric attribute may start and end."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.data.dataset import Dataset
from forestrules.core.rules.conditions import Condition, SlopeRange, make_slope
from forestrules.core.selection.distil.binned_dataset import Test
from forestrules.core.selection.distil.binning import IS_MISSING, BinnedColumn
from forestrules.core.trees.thresholds import find_shortest_decimal

# Each knot is the roundest number between two quantiles. The ends leave out the most extreme values.
WINDOWS = (0.003, 0.02), *((tenth / 10 - 0.04, tenth / 10 + 0.04) for tenth in range(1, 10)), (0.98, 0.997)
RISE = 3  # a slope's multiplier from end to end; it then varies more than a test, and is shrunk less
MIDDLE = 0.45, 0.55
PAIRS = sorted(combinations(range(len(WINDOWS)), 2), key=lambda pair: pair[0] - pair[1])  # the widest first
FIRST_MASK = -2  # in a body, a slope is a test whose mask counts down from this through the pairs of knots


@dataclass(frozen=True, eq=False)
class Knots:
    attribute: int
    values: Floats  # ascending; some may be equal
    middle: float  # the imputed value

    @classmethod
    def from_values(cls, attribute: int, values: Floats) -> Knots:
        ordered = np.sort(values[np.isfinite(values)])

        def find_roundest(first: float, last: float) -> float:
            positions = sorted([math.ceil(first * (len(ordered) - 1)), math.floor(last * (len(ordered) - 1))])
            low, high = ordered[np.clip(positions, 1, len(ordered) - 2)].tolist()
            return find_shortest_decimal(math.nextafter(low, -math.inf), low / 2 + high / 2, high)

        return cls(attribute, np.sort([find_roundest(*window) for window in WINDOWS]), find_roundest(*MIDDLE))

    @cached_property
    def spans(self) -> list[SlopeRange]:
        return [SlopeRange(low, high, min(max(self.middle, low), high)) for low, high in self.values[PAIRS].tolist()]

    def build_condition(self, mask: int) -> Condition:
        return make_slope(self.attribute, self.spans[FIRST_MASK - mask])

    @cached_property
    def bend_counts(self) -> Ints:
        """The number of each slope's ends that lie inside the range of the attribute."""
        low, high = self.values[PAIRS].T
        return np.add(low > self.values[0], high < self.values[-1], dtype=np.int64)


def build_knots(columns: list[BinnedColumn], rows: Dataset) -> dict[int, Knots]:
    """Return the knots of each numeric column with more than two distinct values."""
    knots_by_column = {}
    for index, column in enumerate(columns):
        values = rows.columns[column.attribute]
        is_number = rows.schema.attributes[column.attribute].is_plain_number
        if is_number and column.width > 2 and np.count_nonzero(np.isfinite(values)) > 2:
            knots = Knots.from_values(column.attribute, values)
            if len(np.unique(values[~np.isnan(values)].clip(knots.values[0], knots.values[-1]))) > 2:
                knots_by_column[index] = knots
    return knots_by_column


def is_slope(test: Test) -> bool:
    return IS_MISSING < test[1] <= FIRST_MASK
