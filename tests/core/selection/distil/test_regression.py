"""The distil method on regression targets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import forestrules as fr
from forestrules.core.fitting.losses import DOWN, UP
from forestrules.core.selection.distil.config import MIN_WEIGHT
from forestrules.core.selection.distil.moves.moves import NEW_RULE
from forestrules.core.selection.distil.preparation import prepare_search
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import SelectionProblem
from tests.helpers.support import generate_premiums

NOISE_STD = 2500  # standard deviation of the noise in generate_premiums


@pytest.fixture(scope="module")
def data():
    return fr.load_data(generate_premiums(0, 1200))


@pytest.fixture(scope="module")
def forest(data):
    return fr.train_forest(data, trees=10)


@pytest.fixture(scope="module")
def path(forest, data):
    return fr.select(forest, data)


def build_regression_data(x, y, **options):
    return fr.load_data(pd.DataFrame(x.T).add_prefix("x").assign(y=y), task="regression", **options)


def fit_default_rules(data, **options):
    forest = RandomForestRegressor(5, min_samples_leaf=2, random_state=0).fit(data.columns.T, data.target_values)
    return fr.simplify(fr.load_forest(forest, columns=data.schema.names, target="y"), data, **options)


def compute_rmse(rules, frame):
    return np.sqrt(np.mean((rules.predict(frame) - frame.charge) ** 2))


def get_attribute_names(rule):
    return [rule.schema.names[condition.attribute] for condition in rule.conditions]


def test_recovers_exactly_the_step_and_linear_terms(path):
    rules = path.at()
    coefficients = {(*get_attribute_names(rule), bool(rule.slope)): rule.weight for rule in rules}
    expected = {("smoker", False): 9500, ("age", True): 260, ("bmi", "smoker", True): 900}
    assert rules[1].conditions[0].span.low == 15  # the true step, 14,000, is at 20
    assert coefficients == pytest.approx(expected, rel=0.15) and rules.n_conditions == 4
    assert all(len(f"{abs(weight):g}".rstrip("0")) <= 3 for weight in [*rules.weights, *rules.base])
    assert compute_rmse(rules, generate_premiums(1, 3000)) < 1.04 * NOISE_STD


def test_size_limits_hold_and_error_decreases_with_size(path):
    frame, sizes = generate_premiums(0, 1200), [1, 2, 3, 4, 20, 40]
    assert all(path.at(conditions=n).n_conditions <= n and len(path.at(n)) <= n for n in sizes)
    for errors in (
        [compute_rmse(path.at(conditions=n), frame) for n in sizes],
        [compute_rmse(path.at(n), frame) for n in (1, 2, 3, 20)],
    ):
        assert errors == sorted(errors, reverse=True)
    assert path.at(0).predict(frame) == pytest.approx(frame.charge.mean(), rel=0.01)


def test_rules_are_sorted_by_leave_one_out_importance(path, data):
    rules = path.at()
    errors = [
        compute_rmse(fr.fit_rules(rules.without_rule(i), data), generate_premiums(0, 1200)) for i in range(len(rules))
    ]
    assert errors == sorted(errors, reverse=True)


@pytest.mark.parametrize("replaced", [NEW_RULE, 0, 1])
def test_linear_term_gain_matches_refit_gain(forest, data, replaced):
    search, model = prepare_search(SelectionProblem.create(forest, data, Options(pin=["bmi >= 30"])), Options())
    model = model.fit_intercepts(model.objective._replace(ridge=1e-6))
    smoker_body = ((2, 0b10),)
    for body in (smoker_body, ((0, -2),)):
        model = model.replace_rule(None, search.candidates.get_candidate(body, UP))
    proposals = [
        (gain, rule)
        for head in (DOWN, UP)
        for linear_term, gain, initial_parameters in zip(
            *search.slopes.find_best(model, smoker_body, head, replaced, search.test_penalties), strict=True
        )
        if initial_parameters[-1] > MIN_WEIGHT
        and (rule := search.candidates.get_candidate((*smoker_body, linear_term), head))
    ]
    assert proposals
    for gain, rule in proposals:
        refitted = model.replace_rule(None if replaced == NEW_RULE else replaced, rule)
        assert gain == pytest.approx(model.loss - refitted.loss, rel=0.01, abs=0.1)


def test_linear_term_ends_at_saturation_point():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, (2, 800)).round()
    (rule,) = fit_default_rules(build_regression_data(x, np.minimum(x[0], 40) + rng.normal(0, 3, 800)))
    assert rule.conditions[0].span.high == 40 and rule.weight == pytest.approx(1, rel=0.05)


def test_recovers_multiple_linear_coefficients():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (4, 500))
    rules = fit_default_rules(build_regression_data(x, [3, -2, 1, 0] @ x + rng.normal(size=500)))
    assert all(rule.slope for rule in rules) and rules.weights == pytest.approx([3, -2, 1], rel=0.05)


def test_slopes_false_disables_linear_terms(forest, data):
    path = fr.select(forest, data, slopes=False)
    assert (
        not any(rule.slope for rule in path.candidates)
        and compute_rmse(path.at(), generate_premiums(1, 3000)) < 1.2 * NOISE_STD
    )


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e6, 0), (3.7, -1e9)])
def test_fit_is_equivariant_to_affine_target_transform(forest, data, path, scale, offset):
    expected = path.at(conditions=15)
    rescaled = fr.select(forest, replace(data, target_values=data.target_values * scale + offset)).at(conditions=15)
    assert [rule.body for rule in rescaled] == [rule.body for rule in expected]
    assert np.std((rescaled.predict(data) - offset) / scale - expected.predict(data)) < 0.15 * NOISE_STD


@pytest.mark.parametrize("outliers", [[1e12], [-5e5, 3e5, 4e5, 9e5, 1e7, 2e5]])
def test_fit_is_robust_to_target_outliers(outliers):
    frame = generate_premiums(0, 1200)
    frame.loc[: len(outliers) - 1, "charge"] = outliers
    data = fr.load_data(frame)
    rules = fr.simplify(fr.train_forest(data, trees=10), data)
    assert rules.n_conditions <= 6 and compute_rmse(rules, generate_premiums(1, 3000)) < 1.05 * NOISE_STD


def test_rare_large_effect_is_not_treated_as_outlier():
    rng = np.random.default_rng(0)
    x = np.array([np.arange(3000) < 20, rng.normal(size=3000)])
    (rule,) = fit_default_rules(build_regression_data(x, 25 * x[0] + rng.normal(size=3000)))
    assert rule.support == 20 and rule.weight == pytest.approx(25, rel=0.1)


@pytest.mark.parametrize(("group_size", "noise"), [(16, 20), (8, 20), (16, 0)])
def test_rare_group_with_a_huge_target_is_not_shrunk(group_size, noise):
    rng = np.random.default_rng(0)
    x = np.array([np.arange(2000) < group_size, rng.normal(size=2000)])
    data = build_regression_data(x, np.where(x[0], 80_000, 150) + noise * rng.normal(size=2000))
    predictions = fit_default_rules(data).predict(data)
    assert predictions[0] == pytest.approx(80_000, rel=0.02) and predictions[-1] == pytest.approx(150, abs=15)


@pytest.mark.parametrize("claim_rate", [0.004, 0.012, 0.3, 1])
@pytest.mark.parametrize("seed", range(2))
def test_total_of_a_skewed_target_is_preserved(claim_rate, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, 6000)).round(2)
    has_claim = rng.random(6000) < claim_rate * np.where(x[0] > 1, 3, 1)
    data = build_regression_data(x, has_claim * rng.lognormal(7, 1.3, 6000))
    assert fit_default_rules(data).predict(data).mean() == pytest.approx(data.target_values.mean(), rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tail_gives_no_rules_on_noise_columns(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, 4000)).round(2)
    data = build_regression_data(x, np.exp(5 + (x[0] > 0) + (x[1] > 1) + rng.normal(0, 1.5, 4000)))
    assert fit_default_rules(data).antecedents.attributes == {0, 1}


def test_gross_errors_are_reported(forest, data, path):
    corrupted = replace(data, target_values=np.append([9e9, 2e8], data.target_values[2:]))
    (note,) = fr.select(forest, corrupted, conditions=4).notes
    assert "2 isolated target values, such as 9e+09" in note and not path.notes


@pytest.mark.parametrize("kind", ["normal", "lognormal", "standard_cauchy", "mostly zero"])
def test_noise_gives_no_rules(kind):
    def count_rules(seed):
        rng = np.random.default_rng(seed)
        y = rng.exponential(size=400) * (rng.random(400) < 0.1) if " " in kind else getattr(rng, kind)(size=400)
        return len(fit_default_rules(build_regression_data(rng.normal(size=(6, 400)), y), max_rules=3))

    assert sum(count_rules(seed) > 0 for seed in range(10)) <= 1


def test_grouped_rows_are_not_treated_as_independent():
    rng = np.random.default_rng(0)
    data = build_regression_data(*(np.repeat(rng.normal(size=shape), 12, axis=-1) for shape in ((4, 60), 60)))
    data = replace(
        data, target_values=data.target_values + rng.normal(0, 0.1, 720)
    )  # jitter prevents duplicate detection
    assert len(fit_default_rules(replace(data, groups=np.arange(720) // 12))) == 0
    assert len(fit_default_rules(replace(data, independent_rows=True), max_rules=3)) > 0


def test_sample_weights_apply_and_are_scale_invariant(forest, data):
    is_odd = np.arange(len(data)) % 2
    data = replace(data, target_values=data.target_values + 50_000 * is_odd, weights=np.where(is_odd, 1e-6, 1))
    rules, scaled = (fr.simplify(forest, replace(data, weights=data.weights * scale)) for scale in (1, 1024))
    assert (
        compute_rmse(rules, generate_premiums(1, 3000)) < 1.1 * NOISE_STD
        and rules.predict(data).tolist() == scaled.predict(data).tolist()
    )


def test_pinned_rules_come_first_with_fitted_sign(forest, data):
    rules = fr.simplify(forest, data, pin=["smoker = no THEN +5", "for each unit of age from 0 to 100"])
    assert [get_attribute_names(rule) for rule in rules] == [["smoker"], ["age"], ["bmi", "smoker"]]
    assert rules.weights[0] < 0 and rules.weights[1] == pytest.approx(260, rel=0.1)
    assert compute_rmse(rules, generate_premiums(1, 3000)) < 1.05 * NOISE_STD


def test_ban_applies_to_both_signs_and_similar_linear_terms(forest, data):
    rules = fr.simplify(forest, data, ban=["smoker = no", "for each unit of age from 20 to 60"], conditions=12)
    assert not any(
        get_attribute_names(rule) == ["smoker"] or (get_attribute_names(rule) == ["age"] and rule.slope)
        for rule in rules
    )
    assert compute_rmse(rules, generate_premiums(1, 3000)) < 1.5 * NOISE_STD


def test_exclude_max_conditions_and_min_support_hold(forest, data):
    rules = fr.simplify(forest, data, exclude=["age"], max_conditions=2, min_support=100, rules=8)
    assert len(rules) == 8
    assert all(
        "age" not in get_attribute_names(rule) and len(rule.conditions) <= 2 and rule.support >= 100 for rule in rules
    )


@pytest.mark.parametrize(("name", "direction"), [("age", "down"), ("bmi", "up"), ("noise", "up")])
def test_predictions_satisfy_monotone_constraint(forest, data, name, direction):
    rules, frame = fr.simplify(forest, data, monotone={name: direction}, conditions=30), generate_premiums(1, 200)
    predicted = np.array([rules.predict(frame.assign(**{name: value})) for value in np.arange(-3, 70, 0.5)])
    assert (np.diff(predicted, axis=0) * (1 if direction == "up" else -1) >= -1e-6).all() and rules.n_conditions > 20


def test_fit_to_forest_requires_no_target(forest):
    rows = fr.load_data(generate_premiums(2, 1200).drop(columns="charge"), labelled=False)
    rules = fr.simplify(forest, rows, fit_to="forest")
    assert np.var(rules.predict(rows) - forest.predict(rows)) < 0.04 * np.var(forest.predict(rows))


def test_selection_is_deterministic(forest, data, path):
    assert str(fr.select(forest, data).at(conditions=40)) == str(path.at(conditions=40))


@pytest.mark.parametrize("n_rows", [2, 3, 5, 12])
def test_tiny_datasets_give_finite_predictions(n_rows):
    x = np.arange(n_rows, dtype=float)[np.newaxis]
    data = build_regression_data(x, x[0] ** 2 + 0.5)
    assert np.isfinite(fit_default_rules(data, rules=3).predict(data)).all()
