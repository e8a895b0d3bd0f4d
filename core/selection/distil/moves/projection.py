"""Score a candidate rule by its Newton gain after the present rules are projected out.

That is its gain once all weights are refitted. One pass over a body's rows gives it for every test of a column.
"""

from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.compiled import kernel
from forestrules.core.selection.distil.binned_dataset import UNUSED, BinnedDataset, filter_rows
from forestrules.core.selection.distil.binning import IS_MISSING, MISSING_BIN, N_BINS
from forestrules.core.selection.distil.config import MAX_LISTED_LABELS
from forestrules.core.selection.distil.moves.beam import NO_GAIN
from forestrules.core.selection.distil.moves.moves import NEW_RULE
from forestrules.core.selection.distil.penalties import Penalties, measure_test

NO_TEST = -1  # the mask that every row passes
DESCENT, HESSIAN, SUPPORT, LIFT, EXCESS, CROSS = range(6)  # the sums of a bin; from CROSS on, one for each parameter


class QuadraticLoss(NamedTuple):
    """The loss around the present model, as it depends on a new rule for `head`."""

    head: int
    descent: Floats  # (rows,) the negative gradient
    hessian: Floats  # (rows,)
    cross: Floats  # (groups, parameters and padding)
    row_groups: Ints
    parameters: Floats
    covariance: Floats
    ridge: float
    damping: float
    units: Floats  # (rows,) how many times the rule's weight counts


class ReplacedRule(NamedTuple):
    """The rule that a candidate may replace.

    Where its weight is large, the Hessian understates what rows lose by leaving it. A candidate's excess loss is
    `total`, plus `excess` times the Hessian for each of its rows.
    """

    rule_index: int  # NEW_RULE if there is none
    parameter: int
    excess: Floats  # (groups,)
    total: float
    ridge: float  # at its weight


class Restrictions(NamedTuple):
    trends: Ints  # (columns,) see `search_beam`
    lifts: Floats  # (rows,)
    support: Floats  # (rows,)
    total_support: float
    min_support: float
    label_penalty: float  # the gain that each further label in a list needs


@kernel
def find_best_moves(
    dataset: BinnedDataset,
    penalties: Penalties,
    restrictions: Restrictions,
    prefix: Ints,
    rows: Ints,
    suffixes: Ints,
    around: QuadraticLoss,
    replaced: ReplacedRule,
) -> tuple[Ints, Ints, Ints, Floats, Floats, Floats, Floats]:
    """Choose the last test of each suffix anew: for adding the rule, and for replacing the other rule.

    Each body is the padded `prefix`, which matches `rows`, followed by a suffix. Returns the fields of `Moves`.
    """
    size, capacity, count = len(around.parameters), 2 * len(suffixes), 0
    bodies, indices = np.full((capacity, len(prefix), 2), UNUSED), np.full(capacity, NEW_RULE)
    gains, coverages, lifts = np.zeros(capacity), np.zeros(capacity), np.zeros(capacity)
    starts = np.zeros((capacity, size + 1))
    sums, prefix_length = np.empty((N_BINS, CROSS + size + around.cross.shape[1])), 0
    for position in range(len(prefix)):
        prefix_length += prefix[position, 0] != UNUSED
    for suffix in suffixes:
        inside, last = rows, 0
        while last + 1 < len(suffix) and suffix[last + 1, 0] != UNUSED:
            inside, last = filter_rows(inside, dataset.by_column[suffix[last, 0]], suffix[last, 1]), last + 1
        column, length = suffix[last, 0], prefix_length + last
        width, n_listable = dataset.widths[column], dataset.n_listable[column]
        _accumulate_histogram(dataset.by_column[column], width, restrictions, inside, around, replaced.excess, sums)
        test_gains, masks, test_sums, test_starts = _choose_test(
            column, width, n_listable, sums, penalties, restrictions, around, replaced
        )
        for move in range(2):
            if test_gains[move] > NO_GAIN and (length or masks[move] != NO_TEST):
                for position in range(length):
                    test = prefix[position] if position < prefix_length else suffix[position - prefix_length]
                    bodies[count, position, 0], bodies[count, position, 1] = test[0], test[1]
                if masks[move] != NO_TEST:
                    bodies[count, length, 0], bodies[count, length, 1] = column, masks[move]
                indices[count], gains[count] = replaced.rule_index if move else NEW_RULE, test_gains[move]
                coverages[count] = test_sums[move, SUPPORT] / restrictions.total_support
                lifts[count] = test_sums[move, LIFT]
                for parameter in range(size + 1):
                    starts[count, parameter] = test_starts[move, parameter]
                count += 1
    heads = np.full(count, around.head)
    return bodies[:count], heads, indices[:count], gains[:count], coverages[:count], lifts[:count], starts[:count]


@kernel
def _accumulate_histogram(
    bins: Ints, width: int, restrictions: Restrictions, rows: Ints, around: QuadraticLoss, excess: Floats, sums: Floats
) -> None:
    """Accumulate each bin's sums. The cross terms are followed by their product with the covariance."""
    _, descent, hessian, cross, row_groups, _, covariance, _, _, units = around
    support, lifts = restrictions.support, restrictions.lifts
    size, padded = np.uint64(len(covariance)), np.uint64(cross.shape[1])
    sums[:width] = sums[MISSING_BIN] = 0
    for row in rows:
        bin_index, group, curvature = bins[row], row_groups[row], hessian[row] * units[row]
        sums[bin_index, DESCENT] += descent[row] * units[row]
        sums[bin_index, HESSIAN] += curvature * units[row]
        sums[bin_index, SUPPORT] += support[row]
        sums[bin_index, LIFT] += lifts[row]
        sums[bin_index, EXCESS] += curvature * excess[group]
        for parameter in range(padded):
            sums[bin_index, np.uint64(CROSS) + parameter] += curvature * cross[group, parameter]
    for position in range(width + 1):
        here = np.uint64(position if position < width else MISSING_BIN)
        for parameter in range(size):
            shared = sums[here, np.uint64(CROSS + parameter)]
            for other in range(size if shared else np.uint64(0)):
                sums[here, np.uint64(CROSS + size + other)] += shared * covariance[parameter, other]


@kernel
def _choose_test(
    column: int,
    width: int,
    n_listable: int,
    sums: Floats,
    penalties: Penalties,
    restrictions: Restrictions,
    around: QuadraticLoss,
    replaced: ReplacedRule,
) -> tuple[Floats, Ints, Floats, Floats]:
    """Return the best test's gain, mask, sums and initial parameters: for an addition, and for a replacement."""
    parameters, covariance, old, size = around.parameters, around.covariance, replaced.parameter, len(around.parameters)
    gains, masks, test_sums, starts = np.full(2, NO_GAIN), np.full(2, 0), np.zeros((2, CROSS)), np.zeros((2, size + 1))
    numeric_penalties, size_penalty = (
        penalties.numeric[column],
        restrictions.label_penalty + penalties.condition[column],
    )
    order, trend = np.full(width, 0), restrictions.trends[column]
    for bin_index in range(width):  # labels are ordered by the step that each would choose
        position, step = bin_index, sums[bin_index, DESCENT] / (sums[bin_index, HESSIAN] + 4)
        while n_listable >= 0 and position:
            if sums[order[position - 1], DESCENT] / (sums[order[position - 1], HESSIAN] + 4) >= step:
                break
            order[position], position = order[position - 1], position - 1
        order[position] = bin_index
    sets = np.zeros((4, sums.shape[1]))  # the bins taken so far, the others, the missing values, and every row
    for bin_index in range(width):
        for entry in range(sums.shape[1]):
            sets[1, entry] += sums[bin_index, entry]
    for entry in range(sums.shape[1]):
        sets[2, entry], sets[3, entry] = sums[MISSING_BIN, entry], sets[1, entry] + sums[MISSING_BIN, entry]
    best, taken, every = np.full(2, NO_GAIN), 0, (1 << width) - 1
    for cut in range(width):
        if cut:
            taken |= 1 << order[cut - 1]
            for entry in range(sums.shape[1]):
                sets[0, entry] += sums[order[cut - 1], entry]
                sets[1, entry] -= sums[order[cut - 1], entry]
        for side in range(0 if cut else 2, 2 if cut else 4):
            mask, n_conditions, penalty = (taken, every & ~taken, IS_MISSING, NO_TEST)[side], 0, 0.0
            if side < 3:
                n_conditions, penalty = measure_test(mask, width, n_listable, numeric_penalties, penalties.negation)
            is_idle = side < 3 and sets[side, SUPPORT] > sets[3, SUPPORT] * (1 - 1e-9)
            is_allowed = n_conditions <= MAX_LISTED_LABELS and sets[side, SUPPORT] >= restrictions.min_support
            if is_idle or not is_allowed or (side < 2 and trend == 1 - 2 * side):
                continue
            penalty += n_conditions * size_penalty + (penalties.conflict if sets[side, LIFT] <= 0 else 0.0)
            hessian = sets[side, HESSIAN]
            for parameter in range(np.uint64(size)):
                hessian -= sets[side, np.uint64(CROSS + parameter)] * sets[side, np.uint64(CROSS + size + parameter)]
            hessian, descent = max(hessian, 0.0) + around.ridge, sets[side, DESCENT]
            damping = 1 / (1 + around.damping * abs(descent) / hessian)
            for move in range(1 if replaced.rule_index == NEW_RULE else 2):
                lost = shift = excess = 0.0
                if move:
                    shift, response = parameters[old] / covariance[old, old], sets[side, CROSS + size + old]
                    descent += response * shift
                    hessian += response * response / covariance[old, old] + replaced.ridge - around.ridge
                    lost, excess = parameters[old] * shift / 2, max(0.0, replaced.total + sets[side, EXCESS])
                gain = descent * descent / (2 * hessian) - lost
                gain = min(gain, gain * damping) - excess
                if descent > 0 and gain - penalty > best[move]:
                    best[move], gains[move], masks[move] = gain - penalty, gain, mask
                    test_sums[move, SUPPORT], test_sums[move, LIFT] = sets[side, SUPPORT], sets[side, LIFT]
                    starts[move, size] = weight = descent / hessian * (1 if move else damping)
                    if move:
                        shift -= weight * sets[side, CROSS + size + old] / covariance[old, old]
                    for parameter in range(size):
                        starts[move, parameter] = (
                            parameters[parameter]
                            - weight * sets[side, CROSS + size + parameter]
                            - shift * covariance[old, parameter]
                        )
    return gains, masks, test_sums, starts
