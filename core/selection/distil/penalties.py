"""The penalties of a rule, in nats: for its size, for being hard to read, and for being likely to be spurious."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.compiled import kernel
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import UNUSED, BinnedDataset
from forestrules.core.selection.distil.binning import IS_MISSING, N_BINS, BinnedColumn, NumericColumn
from forestrules.core.selection.distil.config import HIGH_COVERAGE
from forestrules.core.selection.distil.knots import FIRST_MASK, PAIRS, Knots
from forestrules.core.selection.distil.sampling import SearchSample
from forestrules.core.selection.distil.significance import ColumnSignificance


class Penalties(NamedTuple):
    base: float  # of any condition. It chooses the default size; the following are in addition
    condition: Floats  # (columns,)
    entry: Floats  # (columns,) paid once, however many rules test the column
    numeric: Floats  # (columns, bins + knot pairs) for the digits of each threshold, then the bends of each slope
    negation: float  # for each negated label
    conjunction: float  # for each AND
    exception: float  # replaces `conjunction` in a rule that matches most rows
    conflict: float  # for a rule whose points oppose its lift


def compute_penalties(
    sample: SearchSample,
    columns: list[BinnedColumn],
    knots: dict[int, Knots],
    significance: ColumnSignificance,
    null_loss: float,
) -> Penalties:
    """Compute the penalties. `null_loss` is the loss with no rules."""
    strength, row_count = sample.teacher_strength, significance.weights.sum()
    min_penalty = (1 - strength) * config.MIN_PENALTY + strength * config.MIN_TEACHER_PENALTY
    null_gains = significance.null_gains * significance.inflation
    if sample.is_regression:
        base = max(min_penalty, config.REGRESSION_PENALTY * null_loss)
    else:
        class_count = np.count_nonzero(sample.targets.any(axis=1))
        relative_penalty = config.RELATIVE_PENALTY * null_loss * (1 - sample.label_noise)
        base = max(min_penalty, min(relative_penalty, config.MAX_CLASS_PENALTY * row_count / class_count))
        null_gains *= 2 - row_count / sample.targets.sum()  # added rows repeat the noise that their teacher has learnt
    condition = min_penalty * ((1 + config.INSIGNIFICANCE_PENALTY * (null_gains > 0)) * significance.inflation - 1)
    numeric = np.zeros((len(columns), N_BINS + len(PAIRS)))
    for index, column in enumerate(columns):
        if isinstance(column, NumericColumn):
            numeric[index, : len(column.digits)] = config.DIGIT_PENALTY * column.digits
        if index in knots:
            numeric[index, N_BINS:] = config.BEND_PENALTY * knots[index].bend_counts
    tie_unit = base + config.TIE_PENALTY * strength
    return Penalties(
        float(base),
        condition,
        np.maximum(0, null_gains - base - condition),
        tie_unit * numeric,
        float(base * config.NEGATION_PENALTY),
        float(tie_unit * config.CONJUNCTION_PENALTY),
        float(base * config.EXCEPTION_PENALTY),
        0.0 if sample.is_regression else float(base * config.CONFLICT_PENALTY),
    )


@kernel
def measure_test(mask: int, width: int, n_listable: int, numeric: Floats, negation: float) -> tuple[int, float]:
    """Return a test's number of conditions, and its readability penalty. `numeric` is its column's row."""
    if mask < 0:
        return 1, 0.0 if mask == IS_MISSING else numeric[N_BINS + FIRST_MASK - mask]
    n_passing, remaining = 0, mask
    while remaining:
        n_passing, remaining = n_passing + 1, remaining & (remaining - 1)
    n_failing = width - n_passing
    if n_listable < 0:
        return 1, numeric[(n_passing if mask & 1 else n_failing) - 1]
    is_negated = n_failing < n_passing if n_listable == width else (mask >> n_listable & 1) == 1
    return (n_failing, n_failing * negation) if is_negated else (n_passing, 0.0)


@kernel
def measure_bodies(
    dataset: BinnedDataset,
    penalties: Penalties,
    entry_penalties: Floats,
    bodies: Ints,
    coverages: Floats,
    lifts: Floats,
) -> tuple[Ints, Floats]:
    """Return each body's number of conditions, and its penalty beyond the base. See `Moves` for the arguments."""
    sizes, totals = np.full(len(bodies), 0), np.zeros(len(bodies))
    for body in range(len(bodies)):
        totals[body] = penalties.conflict if lifts[body] <= 0 else 0.0
        for position in range(bodies.shape[1]):
            column, mask = bodies[body, position, 0], bodies[body, position, 1]
            if column == UNUSED:
                break
            size, penalty = measure_test(
                mask, dataset.widths[column], dataset.n_listable[column], penalties.numeric[column], penalties.negation
            )
            is_new_column = True
            for earlier in range(position):
                is_new_column = is_new_column and bodies[body, earlier, 0] != column
            if is_new_column:
                penalty += entry_penalties[column]
            if is_new_column and position:
                penalty += penalties.exception if coverages[body] > HIGH_COVERAGE else penalties.conjunction
            sizes[body] += size
            totals[body] += penalty + size * penalties.condition[column]
    return sizes, totals
