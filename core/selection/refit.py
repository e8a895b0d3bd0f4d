"""Fitting the weights and base scores of given rules, with the objective of the distil search."""

import math
from dataclasses import replace

import numpy as np

from forestrules.core.arrays import Floats, sum_by_group
from forestrules.core.data.dataset import Dataset
from forestrules.core.fitting.losses import SquaredLoss
from forestrules.core.fitting.objective import REGRESSION_RIDGE, FittingSample, Objective, compute_classification_ridge
from forestrules.core.fitting.outliers import WinsorizedTarget, winsorize_target
from forestrules.core.fitting.solver import LOSS_TOLERANCE, Solution, Terms, solve_weights
from forestrules.core.rules.rounding import ROUNDING_TOLERANCE, round_coefficients
from forestrules.core.rules.ruleset import RuleSet
from forestrules.core.rules.scoring import ADDITIVE_CLASSIFIER, ADDITIVE_REGRESSOR
from forestrules.core.selection.distil.candidates import build_slope
from forestrules.core.selection.distil.sampling import binarize_target, build_class_targets, sample_rows
from forestrules.core.selection.distil.significance import compute_design_effect
from forestrules.core.selection.options import Options

REDUNDANT_RULE_WEIGHT = 0.01  # replaces a classification weight that rounds to 0
MAX_ROUNDING_ERROR = 0.05  # of a classification weight, which has one decimal
REFIT_LOSS_TOLERANCE = 1e-3
# The distance from the optimum, in standard errors, at which a solution within both tolerances can lie.
CONVERGENCE_RADIUS = math.sqrt(2 * LOSS_TOLERANCE) + math.sqrt(2 * REFIT_LOSS_TOLERANCE)


def refit_weights(rules: RuleSet, train: Dataset, sample: FittingSample | None = None) -> RuleSet:
    """Fit `rules` to a search's `sample`, or else to `train`. With two classes, a negative weight flips its head.

    Weights that are already optimal, within rounding and the search's tolerance, are kept. Otherwise the result does
    not depend on the given weights, so refitting is idempotent.
    """
    rules = replace(rules, class_weights=train.class_weights)
    if sample is not None:
        rows = replace(train.take(np.zeros(sample.columns.shape[1], np.int64)), columns=sample.columns)
        return _refit_on_rows(rules, rows, sample)
    train = train if train.weights.all() else train.take(train.weights > 0)
    subsample, _ = sample_rows(train, train.weights, np.random.default_rng(Options().seed))
    if len(subsample) < len(train) and _refit_on_rows(rules, subsample) is rules:
        return rules  # optimal on the subsample that a search draws from large data
    return _refit_on_rows(rules, train)


def _refit_on_rows(rules: RuleSet, rows: Dataset, sample: FittingSample | None = None) -> RuleSet:
    """Return the same `rules` object if its weights are already optimal."""
    terms, slope_lengths = _build_terms(rules, rows)
    solution = _solve_from_zero((sample or _build_sample(rules, rows, terms)).objective, terms)
    if solution.objective.is_regression:
        return _apply_regression_solution(rules, solution, slope_lengths)
    return _apply_classification_solution(rules, solution)


def _build_terms(rules: RuleSet, rows: Dataset) -> tuple[Terms, Floats]:
    """Also return each rule's attribute units per unit of its term, which is 1 except for linear terms."""
    slopes = {
        index: build_slope(rows.columns, condition.attribute, condition.span)
        for index, rule in enumerate(rules)
        for condition in rule.conditions
        if condition.span
    }
    lengths = np.array([slopes[index].length if index in slopes else 1.0 for index in range(len(rules))])
    # With a single output, every term raises the score and its weight is signed.
    heads, min_weight = (rules.heads, 0.0) if len(rules.base) > 2 else (np.ones(len(rules), np.int64), -np.inf)
    multipliers = {index: slope.units for index, slope in slopes.items()}
    return Terms(rules.compute_coverage(rows).build_bitsets(), heads, min_weight, multipliers), lengths


def _build_sample(rules: RuleSet, rows: Dataset, terms: Terms) -> FittingSample:
    """Build the search's sample as far as it needs no forest. `rules` serve as the regression pilot model."""
    has_variance = np.count_nonzero(binarize_target(rows).class_weights) > 1
    weights = rows.weights / (compute_design_effect(binarize_target(rows)) if has_variance else rows.weights.mean())
    if rows.target_values is None:
        ridge = compute_classification_ridge(len(rows.classes))
        return FittingSample(rows.columns, build_class_targets(rows, weights), ridge)

    def build_regression_sample(target: WinsorizedTarget) -> FittingSample:
        targets = target.loss.build_targets(target.values, weights)
        return FittingSample(rows.columns, targets, REGRESSION_RIDGE, target.loss)

    def fit_pilot(target: WinsorizedTarget) -> tuple[Solution, int]:
        return _solve_from_zero(build_regression_sample(target).objective, terms), rules.n_conditions

    return build_regression_sample(winsorize_target(rows.target_values, weights, fit_pilot))


def _solve_from_zero(objective: Objective, terms: Terms) -> Solution:
    initial = np.zeros(objective.loss.output_count + len(terms.heads))
    return solve_weights(objective, terms, initial, REFIT_LOSS_TOLERANCE)


def _is_converged(errors: Floats, max_rounding_errors: Floats | float, variances: Floats) -> bool:
    return bool((np.abs(errors) <= max_rounding_errors + CONVERGENCE_RADIUS * np.sqrt(variances.clip(0))).all())


def _apply_classification_solution(rules: RuleSet, solution: Solution) -> RuleSet:
    # Two classes have a single intercept; that of the first class is the constant 0.
    class_count, padding = len(rules.base), (len(rules.base) - solution.output_count, 0)
    base, covariance = np.pad(solution.parameters, padding)[:class_count], np.pad(solution.covariance, padding)
    reference = min(np.flatnonzero(rules.class_weights), key=lambda index: base[index])
    base -= base[reference]
    weights = solution.weights * (2 * rules.heads - 1 if class_count == 2 else 1)
    variances = covariance.diagonal().copy()
    variances[:class_count] += covariance[reference, reference] - 2 * covariance[reference, :class_count]
    errors = np.concatenate([rules.base - rules.base[reference] - base, rules.weights - weights])
    if rules.model_type == ADDITIVE_CLASSIFIER and _is_converged(errors, MAX_ROUNDING_ERROR, variances):
        return rules
    weights = weights.round(1)
    return replace(
        rules,
        heads=np.where(weights < 0, 1 - rules.heads, rules.heads),
        weights=np.maximum(np.abs(weights), REDUNDANT_RULE_WEIGHT),
        base=base.round(1) + 0.0,
        model_type=ADDITIVE_CLASSIFIER,
    )


def _apply_regression_solution(rules: RuleSet, solution: Solution, slope_lengths: Floats) -> RuleSet:
    loss, design, row_count = solution.objective.loss, solution.design, solution.group_targets[0].sum()
    assert isinstance(loss, SquaredLoss)
    fractions = np.repeat(solution.group_targets[0] / row_count, np.diff(design.starts))
    means, mean_squares = (
        sum_by_group(design.indices, fractions * design.values**power, len(rules) + 1)[1:] * slope_lengths**power
        for power in (1, 2)
    )
    deviations, scales = np.sqrt((mean_squares - means**2).clip(0)), loss.scale / slope_lengths
    weights, rmse = solution.weights * scales, loss.scale * math.sqrt(2 * max(0, solution.loss) / row_count)
    # Each error is the effect on the predictions, in units of `loss.scale`; the first is that of their mean.
    errors = np.append(rules.base[0] + rules.weights @ means - loss.origin, (rules.weights - weights) * deviations)
    variances = np.append(1 / row_count, solution.covariance.diagonal()[1:] * (deviations / slope_lengths) ** 2)
    if _is_converged(errors / loss.scale, ROUNDING_TOLERANCE * rmse / loss.scale, variances):
        return rules
    base, weights = round_coefficients(loss.origin, weights, means, deviations, rmse)
    return replace(rules, weights=weights, base=np.array([base]), model_type=ADDITIVE_REGRESSOR)
