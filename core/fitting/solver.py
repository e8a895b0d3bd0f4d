"""The weight solver: projected Newton steps on the intercepts and rule weights, over groups of equivalent rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Floats, Ints, compute_segment_ids
from forestrules.core.compiled import kernel
from forestrules.core.fitting.grouping import group_rows
from forestrules.core.fitting.linear import solve_positive_definite
from forestrules.core.fitting.losses import SQUARED, LossTerms, evaluate_loss
from forestrules.core.fitting.objective import OFFSET_STEP, Objective, compute_penalty

LOSS_TOLERANCE = 0.02  # in nats
MAX_STEP = 4.0  # in log-odds
MAX_HALVINGS, MIN_DECREASE = 10, 1e-4  # of the line search; the second in nats
MIN_COUPLING_FRACTION = 1e-3  # a class with less of a group's coupling is omitted from the off-diagonal Hessian


class Terms(NamedTuple):
    """The rules whose weights are fitted."""

    bitsets: Ints  # (rules, words) one bit per matching row
    heads: Ints  # (rules,) see `Objective.get_direction`
    min_weights: Floats | float
    slopes: dict[int, Floats]  # by rule index, for linear terms: the (rows,) multiplier of the weight


class DesignMatrix(NamedTuple):
    """A sparse (groups, parameters) matrix. Group i has the parameters `indices[starts[i]:starts[i + 1]]`."""

    starts: Ints
    indices: Ints
    outputs: Ints  # (parameters,) the output index of each
    signs: Floats  # (parameters,)
    values: Floats  # parallel to `indices`; 1 except for linear terms


@dataclass(eq=False)  # not frozen, which is slower to construct, since a search builds thousands
class Solution:
    objective: Objective
    terms: Terms
    parameters: Floats
    loss: float  # including the penalty
    ridges: Floats  # (parameters,) see `compute_penalty`
    hessian: Floats
    design: DesignMatrix
    row_groups: Ints  # (rows,)
    group_targets: Floats  # (any, groups)
    scores: Floats  # (outputs, groups)
    group_terms: LossTerms

    @property
    def output_count(self) -> int:
        return self.objective.loss.output_count

    @property
    def weights(self) -> Floats:
        return self.parameters[self.output_count :]

    @cached_property
    def covariance(self) -> Floats:
        inverse = np.eye(len(self.hessian))
        solve_positive_definite(self.hessian.copy(), inverse)
        return inverse


def solve_weights(objective: Objective, terms: Terms, initial: Floats, tolerance: float = LOSS_TOLERANCE) -> Solution:
    """Minimise `objective` from the `initial` parameters, until a step would gain at most `tolerance` nats."""
    loss, output_count = objective.loss, objective.loss.output_count
    outputs, signs = np.arange(len(initial), dtype=np.uint32), np.ones(len(initial))
    outputs[output_count:], signs[output_count:] = objective.get_direction(terms.heads)
    row_groups, first_rows = group_rows(terms.bitsets, _build_strata(objective, terms), objective.targets.shape[1])
    targets, starts, indices = _aggregate_groups(terms.bitsets, objective.targets, output_count, row_groups, first_rows)
    offsets = np.zeros((output_count, len(first_rows)))
    if objective.offsets is not None:
        offsets += objective.offsets[first_rows]
    design = DesignMatrix(starts, indices, outputs, signs, _build_values(starts, indices, terms, output_count))
    lower_bounds = np.full(len(initial), -np.inf)
    lower_bounds[output_count:] = terms.min_weights
    parameters, value, ridges, hessian, scores, group_terms = _minimize(
        loss.kind, design, targets, offsets, objective.ridge, lower_bounds, initial, tolerance
    )
    return Solution(
        objective,
        terms,
        parameters,
        value,
        ridges,
        hessian,
        design,
        row_groups,
        targets,
        scores,
        LossTerms(*group_terms),
    )


def _build_strata(objective: Objective, terms: Terms) -> Ints:
    """Rows in one group must have equal offsets. With linear terms, each row is its own group."""
    if terms.slopes:
        return np.arange(objective.targets.shape[1])
    return np.empty(0, np.int64) if objective.offsets is None else (objective.offsets / OFFSET_STEP).astype(np.int64)


def _build_values(starts: Ints, indices: Ints, terms: Terms, output_count: int) -> Floats:
    if not terms.slopes:
        return np.ones(len(indices))
    table = np.array([np.ones(len(starts) - 1), *terms.slopes.values()])
    table_offsets = np.zeros(output_count + len(terms.heads), np.intp)
    table_offsets[output_count:][list(terms.slopes)] = np.arange(1, len(table)) * table.shape[1]
    return table.take(table_offsets.take(indices) + compute_segment_ids(starts))


@kernel
def _aggregate_groups(
    bitsets: Ints, targets: Floats, output_count: int, row_groups: Ints, first_rows: Ints
) -> tuple[Floats, Ints, Ints]:
    """Return the summed targets of each group, and the `starts` and `indices` of the design matrix."""
    group_count = len(first_rows)
    group_targets = np.zeros((len(targets), group_count))
    for target in range(len(targets)):
        for row in range(len(row_groups)):
            group_targets[target, row_groups[row]] += targets[target, row]
    starts, count = np.zeros(group_count + 1, np.uint32), np.uint64(0)
    indices = np.empty(group_count * (output_count + len(bitsets)) + 1, np.uint32)
    for group in range(group_count):
        word, bit = np.uint64(first_rows[group] >> 6), np.uint64(first_rows[group] & 63)
        for output in range(output_count):
            indices[count], count = output, count + np.uint64(1)
        for rule in range(len(bitsets)):
            indices[count] = output_count + rule
            count += bitsets[rule, word] >> bit & np.uint64(1)
        starts[group + 1] = count
    return group_targets, starts, indices[:count].copy()


@kernel
def _minimize(
    kind: int,
    design: DesignMatrix,
    targets: Floats,
    offsets: Floats,
    ridge: float,
    lower_bounds: Floats,
    initial: Floats,
    tolerance: float,
) -> tuple[Floats, float, Floats, Floats, Floats, tuple[Floats, Floats, Floats, Floats]]:
    """Return the parameters, and at them the loss, the ridges, the Hessian, the scores and the loss terms."""
    groups, step, step_size = np.empty(offsets.shape[1], np.uint32), np.zeros(len(initial)), 0.0
    for group in range(len(groups)):
        groups[group] = group
    result = initial, np.inf, step, offsets, offsets, (step, offsets, offsets, offsets)
    rejection_count = 0
    while rejection_count < MAX_HALVINGS:
        parameters = np.empty(len(initial))
        for index in range(len(parameters)):
            parameters[index] = max(result[0][index] + step_size * step[index], lower_bounds[index])
        scores = _compute_scores(design, parameters, offsets)
        terms = evaluate_loss(kind, scores, targets, groups)
        value, ridges = compute_penalty(parameters, len(offsets), ridge)
        for group_value in terms[0]:
            value += group_value
        if step_size and not value < result[1] - MIN_DECREASE:
            step_size, rejection_count = step_size / 2, rejection_count + 1
            continue
        hessian, step, decrease = _compute_newton_step(design, *terms[1:], ridges, lower_bounds, parameters)
        result, step_size, rejection_count = (parameters, value, ridges, hessian, scores, terms), 1.0, 0
        if not decrease > tolerance:
            break
        for index in range(0 if kind == SQUARED else len(step)):
            step_size = min(step_size, MAX_STEP / abs(step[index]))
    return result


@kernel
def _compute_scores(design: DesignMatrix, parameters: Floats, offsets: Floats) -> Floats:
    (starts, indices, outputs, signs, values), scores = design, offsets.copy()
    for group in range(len(starts) - 1):
        for position in range(starts[group], starts[group + 1]):
            index = indices[position]
            scores[outputs[index], group] += signs[index] * parameters[index] * values[position]
    return scores


@kernel
def _compute_newton_step(
    design: DesignMatrix,
    gradients: Floats,
    diagonal: Floats,
    coupling: Floats,
    ridges: Floats,
    lower_bounds: Floats,
    parameters: Floats,
) -> tuple[Floats, Floats, float]:
    """Return the Hessian, the Newton step, and the predicted decrease of the loss."""
    (starts, indices, outputs, signs, values), size = design, len(parameters)
    gradient, hessian = np.zeros(size), np.zeros((size, size))
    active, active_outputs, couplings = np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size)
    active_values = np.empty(size)
    for group in range(len(starts) - 1):
        count, min_coupling = np.uint64(0), 0.0
        for output in range(len(coupling)):
            min_coupling += MIN_COUPLING_FRACTION * coupling[output, group]
        for position in range(starts[group], starts[group + 1]):
            index, value = indices[position], values[position]
            output = outputs[index]
            scaled_diagonal, scaled_coupling = diagonal[output, group] * value, coupling[output, group] * value
            gradient[index] += gradients[output, group] * value
            hessian[index, index] += scaled_diagonal * value - scaled_coupling * scaled_coupling
            if scaled_coupling >= min_coupling:
                for other in range(count):
                    shared = scaled_diagonal * active_values[other] * (active_outputs[other] == output)
                    hessian[index, active[other]] += shared - scaled_coupling * couplings[other]
                active[count], active_outputs[count], couplings[count] = index, output, scaled_coupling
                active_values[count] = value
                count += np.uint64(1)
    step, system = np.zeros((size, 1)), np.empty((size, size))
    for index in range(size):
        gradient[index] = signs[index] * gradient[index] + ridges[index] * parameters[index]
        is_at_bound = parameters[index] <= lower_bounds[index] and gradient[index] > 0
        hessian[index, index] += ridges[index]
        step[index, 0], system[index, index] = (
            0 if is_at_bound else -gradient[index],
            hessian[index, index] + is_at_bound * 1e12,
        )
        for other in range(index):
            hessian[index, other] *= signs[index] * signs[other]
            hessian[other, index] = system[other, index] = hessian[index, other]
    solve_positive_definite(system, step)
    decrease = 0.0
    for index in range(size):
        decrease -= step[index, 0] * gradient[index] / 2
    return hessian, step[:, 0].copy(), decrease
