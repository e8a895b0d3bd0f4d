"""Numerical routines of the distil method, compared with reference computations."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from forestrules.core.fitting.linear import solve_positive_definite
from forestrules.core.fitting.losses import LogLoss, SquaredLoss, compute_loss_terms
from forestrules.core.fitting.objective import HUBER_DELTA, INTERCEPT_RIDGE
from forestrules.core.formatting import format_date
from forestrules.core.selection.distil.best_models import SizeBudget
from forestrules.core.selection.distil.config import MIN_WEIGHT
from forestrules.core.selection.distil.forward_selection import ForwardSelector
from forestrules.core.selection.distil.model import fit_model
from forestrules.core.selection.distil.preparation import prepare_search
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import SelectionProblem
from forestrules.core.trees.thresholds import find_roundest_date, find_shortest_decimal
from tests.helpers.support import generate_problem


def run_forward_selection(seed, n_steps=4):
    search, initial_model = prepare_search(SelectionProblem.create(*generate_problem(seed, 400)), Options())
    selector = ForwardSelector(search, initial_model, SizeBudget(counts_rules=False))
    for _ in range(n_steps):
        selector.step()
    return search, selector


@pytest.mark.parametrize(("loss", "target_count"), [(LogLoss(2), 2), (LogLoss(4), 4), (SquaredLoss(0, 1), 3)])
def test_loss_derivatives_match_finite_differences(loss, target_count):
    rng = np.random.default_rng(0)
    scores, targets = rng.normal(size=(loss.output_count, 5)), rng.random((target_count, 5))
    values, gradient, diagonal, coupling = compute_loss_terms(loss, scores, targets)
    for output, unit in enumerate(np.eye(loss.output_count)[:, :, np.newaxis]):
        perturbed = compute_loss_terms(loss, scores + 1e-6 * unit, targets)
        assert (perturbed.values - values) / 1e-6 == pytest.approx(gradient[output], abs=1e-4)
        hessian_column = (perturbed.gradient - gradient) / 1e-6
        assert hessian_column == pytest.approx(unit * diagonal - coupling * coupling[output], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_fit_matches_scipy_optimum(seed):
    model = run_forward_selection(seed)[1].current.model
    (loss, targets, ridge, _), n_outputs = model.objective, model.output_count

    def compute_objective(parameters):
        base, weights = np.split(parameters, [n_outputs])
        scores = np.repeat(base[:, np.newaxis], targets.shape[1], axis=1)
        for rule, weight in zip(model.rules, weights, strict=True):
            output, sign = model.objective.get_direction(rule.head)
            scores[output, rule.rows] += sign * weight
        penalty = INTERCEPT_RIDGE * base @ base / 2 + ridge * HUBER_DELTA**2 * np.sum(
            np.sqrt(1 + (weights / HUBER_DELTA) ** 2) - 1
        )
        return compute_loss_terms(loss, scores, targets).values.sum() + penalty

    assert model.loss == pytest.approx(compute_objective(model.parameters))
    bounds = [(None, None)] * n_outputs + [(MIN_WEIGHT, None)] * len(model.rules)
    assert (
        fit_model(model.objective, model.rules, 0 * model.parameters).loss
        < minimize(compute_objective, model.parameters, bounds=bounds).fun + 0.1
    )


def test_loss_decreases_along_pareto_front():
    front = run_forward_selection(0, 12)[1].records.compute_front()
    assert len(front) > 8
    assert all(
        smaller.n_conditions < larger.n_conditions and smaller.loss > larger.loss for smaller, larger in pairwise(front)
    )


def test_solver_matches_lapack():
    rng = np.random.default_rng(0)
    factor, right_hand_side = rng.normal(size=(9, 9)), rng.normal(size=(9, 4))
    matrix, solution = factor @ factor.T + np.eye(9), right_hand_side.copy()
    solve_positive_definite(matrix.copy(), solution)
    assert solution == pytest.approx(np.linalg.solve(matrix, right_hand_side))


@settings(derandomize=True)
@given(st.lists(st.integers(-30_000, 30_000), min_size=3, max_size=3, unique=True))
def test_shortest_decimal_matches_brute_force(thousandths):
    lower, preferred, upper = sorted(thousandths)
    digit_counts = {n: len(str(abs(n)).rstrip("0")) for n in range(lower + 1, upper + 1)}
    assert digit_counts[round(find_shortest_decimal(lower / 1000, preferred / 1000, upper / 1000) * 1000)] == min(
        digit_counts.values()
    )


def test_date_thresholds_use_coarsest_calendar_unit():
    milliseconds_per_day = 86_400_000
    assert (
        format_date(
            find_roundest_date(360 * milliseconds_per_day, 362 * milliseconds_per_day, 400 * milliseconds_per_day)
        )
        == "1971-01-01"
    )
    assert (
        format_date(find_roundest_date(3 * milliseconds_per_day, 3.5 * milliseconds_per_day, 4 * milliseconds_per_day))
        == "1970-01-05"
    )
