"""A fitted set of candidate rules, with the quantities that the search needs to score changes to it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from forestrules.core.arrays import Floats
from forestrules.core.compiled import kernel
from forestrules.core.fitting.losses import LossTerms, compute_loss_terms
from forestrules.core.fitting.objective import Objective
from forestrules.core.fitting.solver import DesignMatrix, Solution, Terms, solve_weights
from forestrules.core.selection.distil.candidates import Candidate
from forestrules.core.selection.distil.config import MIN_WEIGHT

SIMD_WIDTH = 8


@dataclass(eq=False)
class Model(Solution):
    rules: tuple[Candidate, ...]
    derivatives_by_head: dict[int, tuple[Floats, Floats, Floats]] = field(default_factory=dict)

    @classmethod
    def fit_intercepts(cls, objective: Objective) -> Model:
        return fit_model(objective, (), np.zeros(objective.loss.output_count))

    @cached_property
    def row_terms(self) -> LossTerms:
        return compute_loss_terms(self.objective.loss, self.scores, self.objective.targets, self.row_groups)

    @cached_property
    def importances(self) -> Floats:
        """The approximate increase of the loss if each rule is removed and the others are refitted."""
        return self.weights**2 / (2 * self.covariance.diagonal()[self.output_count :])

    def get_head_derivatives(self, head: int) -> tuple[Floats, Floats, Floats]:
        """For a new rule with this head, return each row's negative gradient and Hessian, and the cross terms."""
        if head not in self.derivatives_by_head:
            output, sign = self.objective.get_direction(head)
            cross_terms = _compute_cross_terms(
                self.design, self.group_terms.diagonal, self.group_terms.coupling, output, sign
            )
            rows = self.row_terms
            self.derivatives_by_head[head] = -sign * rows.gradient[output], rows.compute_hessian(output), cross_terms
        return self.derivatives_by_head[head]

    def compute_toggle_costs(self, index: int) -> tuple[Floats, Floats]:
        """Return, per group, 1 if rule `index` matches it and otherwise -1; and the increase of its loss beyond the
        quadratic approximation if that match is toggled, per unit of Hessian."""
        rule, terms = self.rules[index], self.group_terms
        output, sign = self.objective.get_direction(rule.head)
        match_signs, scores = np.full(self.scores.shape[1], -1.0), self.scores.copy()
        match_signs[self.row_groups[rule.rows]] = 1
        steps = match_signs * (-sign * self.weights[index])
        scores[output] += steps
        toggled_losses = compute_loss_terms(self.objective.loss, scores, self.group_targets).values
        increase = toggled_losses - terms.values - steps * terms.gradient[output]
        return match_signs, increase / (terms.compute_hessian(output) + 1e-12) - self.weights[index] ** 2 / 2

    def replace_rule(self, removed: int | None, added: Candidate | None = None, initial: Floats | None = None) -> Model:
        """Refit without the rule at index `removed` and with `added` appended. `initial` has parameters for both."""
        rules, offset = list(self.rules), self.output_count
        if initial is None:
            initial = self.parameters if added is None else np.append(self.parameters, MIN_WEIGHT)
            if added is None and removed is not None:
                covariances = self.covariance[offset + removed]
                initial = initial - covariances * (self.weights[removed] / covariances[offset + removed])
        if removed is not None:
            del rules[removed]
            initial = np.concatenate([initial[: offset + removed], initial[offset + removed + 1 :]])
        return fit_model(self.objective, (*rules, added) if added else tuple(rules), initial)


def fit_model(objective: Objective, rules: tuple[Candidate, ...], initial: Floats) -> Model:
    """Fit the weights of `rules`.

    Every weight is at least `MIN_WEIGHT`, except that a pinned regression rule may have either sign.
    """
    bitsets = np.frombuffer(b"".join(rule.coverage_bits for rule in rules), np.uint64)
    terms = Terms(
        bitsets.reshape(len(rules), -(-objective.targets.shape[1] // 64)),
        np.array([rule.head for rule in rules], np.int64),
        np.where([rule.is_pinned for rule in rules], -np.inf, MIN_WEIGHT) if objective.is_regression else MIN_WEIGHT,
        {index: rule.slope.units for index, rule in enumerate(rules) if rule.slope},
    )
    return Model(**vars(solve_weights(objective, terms, initial)), rules=rules)


@kernel
def _compute_cross_terms(design: DesignMatrix, diagonal: Floats, coupling: Floats, output: int, sign: float) -> Floats:
    """Return (groups, parameters): the Hessian between a new rule and each parameter, per unit of the rule's own.

    Rows are zero-padded to a multiple of `SIMD_WIDTH`; dense vector sums are faster here than sparse ones.
    """
    starts, indices, outputs, signs, values = design
    cross_terms = np.zeros((len(starts) - 1, -(-len(signs) // SIMD_WIDTH) * SIMD_WIDTH))
    for group in range(len(starts) - 1):
        scaled_diagonal, scaled_coupling = diagonal[output, group], coupling[output, group]
        scale = sign / (scaled_diagonal - scaled_coupling * scaled_coupling + 1e-12)
        for position in range(starts[group], starts[group + 1]):
            other = outputs[indices[position]]
            cross_terms[group, indices[position]] = values[position] * (
                scale
                * signs[indices[position]]
                * (scaled_diagonal * (other == output) - scaled_coupling * coupling[other, group])
            )
    return cross_terms
