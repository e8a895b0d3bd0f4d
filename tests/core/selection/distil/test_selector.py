"""The distil method on classification targets, through the public API."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import forestrules as fr
from forestrules.core.data.schema import Attribute, make_nominal
from forestrules.core.rules.antecedents import Antecedents
from forestrules.core.rules.conditions import Op, merge_conditions
from forestrules.core.rules.similarity import compute_similarity
from forestrules.core.selection.distil import config
from tests.helpers.support import build_dataset, build_stumps, generate_problem, load_example, train_example_forest


def generate_planted_rules(n_rows, seed, noise=0.0):
    """Generate data whose class is yes if a >= 7 and colour = red, or if b < 2 and c is missing."""
    rng = np.random.default_rng(seed)
    a, b, c, colour, *noise_columns = (rng.integers(0, high, n_rows).astype(float) for high in (10, 10, 10, 3, 10, 10))
    c[rng.random(n_rows) < 0.5] = np.nan
    y = (((a >= 7) & (colour == 0)) | ((b < 2) & np.isnan(c))) ^ (rng.random(n_rows) < noise)
    attributes = [*map(Attribute, "abc"), make_nominal("colour", "red", "green", "blue"), *map(Attribute, "de")]
    return fr.Dataset.from_columns(
        [*attributes, make_nominal("class", "no", "yes")], [a, b, c, colour, *noise_columns, y]
    ).with_target()


def build_numeric_data(x, y):
    attributes = [*(Attribute(f"x{index}") for index in range(len(x))), make_nominal("class", "no", "yes")]
    return fr.Dataset.from_columns(attributes, [*x, y]).with_target()


def generate_logistic_data(n_rows, seed, log_odds, n_columns=8):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_columns, n_rows))
    return build_numeric_data(x, rng.logistic(size=n_rows) < log_odds(x))


def fit_default_rules(data, **options):
    return fr.simplify(fr.train_forest(data, trees=20), data, **options)


def compute_log_loss(rules, data):
    return -np.log(rules.predict_proba(data)[np.arange(len(data)), data.y]).mean()


def test_recovers_exactly_the_planted_rules():
    rules = fit_default_rules(generate_planted_rules(1500, seed=0))
    assert sorted(map(str, rules)) == ["IF a >= 7 AND colour = red THEN yes", "IF b < 2 AND c is missing THEN yes"]


def test_rare_conjunction_is_one_rule():
    data = generate_logistic_data(6000, 0, lambda x: np.where((x[:3] > 1).all(axis=0), 9, -9), n_columns=5)
    (rule,) = fit_default_rules(data)
    assert [condition.attribute for condition in rule.conditions] == [0, 1, 2]


def test_recovers_xor_interaction():
    data = generate_logistic_data(600, 0, lambda x: 6 * np.sign(x[0] * x[1]), n_columns=3)
    rules = fit_default_rules(data)
    assert rules.antecedents.attributes == {0, 1} and np.mean(rules.predict(data) == data.labels) > 0.9


@pytest.mark.parametrize("strength", [20, 2])
def test_recovers_xor_among_fifty_columns(strength):
    data = generate_logistic_data(2000, 0, lambda x: strength * np.sign(x[7] * x[31]), n_columns=50)
    rules = fit_default_rules(data)
    assert rules.antecedents.attributes == {7, 31}
    assert np.mean(rules.predict_codes(data) == (data.columns[7] * data.columns[31] > 0)) > 0.97


def test_recovers_xor_of_nominal_columns():
    values = np.random.default_rng(0).choice(["u", "v"], (30, 1000))
    columns = {f"x{index}": labels.tolist() for index, labels in enumerate(values)}
    data = build_dataset(columns | {"class": np.where(values[3] == values[20], "yes", "no").tolist()})
    rules = fit_default_rules(data)
    assert rules.n_conditions == 4 and (rules.predict(data) == data.labels).all()


def test_wide_noise_gives_no_interactions():
    tables = (generate_logistic_data(500, seed, lambda x: -2, n_columns=60) for seed in range(10))
    assert sum(len(fit_default_rules(data)) > 0 for data in tables) <= 1


@pytest.mark.parametrize(("n_rows", "log_odds"), [(100, 0), (300, -2), (1500, 0)])
def test_pure_noise_gives_no_rules(n_rows, log_odds):
    assert (
        sum(len(fit_default_rules(generate_logistic_data(n_rows, seed, lambda x: log_odds))) > 0 for seed in range(10))
        <= 1
    )


@pytest.mark.parametrize("n_rows", [400, 3000])
def test_noise_columns_are_not_selected(n_rows):
    for seed in range(3):
        assert fit_default_rules(
            generate_logistic_data(n_rows, seed, lambda x: x[0] - x[1])
        ).antecedents.attributes == {0, 1}


def generate_panel_data(seed, log_odds):
    """Generate 80 groups of 8 rows. All columns except the last are nearly constant within a group."""
    rng, groups = np.random.default_rng(seed), np.arange(640) // 8
    x = np.vstack([rng.normal(size=(4, 80))[:, groups] + rng.normal(size=(4, 640)) / 20, rng.normal(size=640)])
    return replace(build_numeric_data(x, rng.logistic(size=80)[groups] < log_odds(x)), groups=groups)


def test_grouped_rows_are_not_treated_as_independent():
    panels = [generate_panel_data(seed, lambda x: 0) for seed in range(10)]
    assert sum(len(fit_default_rules(data)) > 0 for data in panels) <= 1
    assert len(fit_default_rules(replace(panels[0], groups=None))) > 0


def test_within_group_predictor_remains_significant():
    assert fit_default_rules(generate_panel_data(0, lambda x: x[4])).antecedents.attributes == {4}


def test_spurious_temporal_correlation_gives_no_rules():
    def generate_drifting_data(seed):
        rng = np.random.default_rng(seed)
        knots = rng.normal(size=(5, 30))
        *x, log_odds = (np.interp(np.arange(1500), np.linspace(0, 1500, 30), values) for values in knots)
        return replace(build_numeric_data(x, rng.logistic(size=1500) < 2 * log_odds), times=np.arange(1500.0))

    assert sum(len(fit_default_rules(generate_drifting_data(seed))) > 0 for seed in range(6)) <= 1
    assert len(fit_default_rules(replace(generate_drifting_data(0), times=None))) > 0


@pytest.mark.parametrize("strength", [0.3, 1, 3])
def test_probabilities_are_calibrated(strength):
    train, test = (
        generate_logistic_data(n, n, lambda x: strength * (x[0] + x[1] * (x[2] > 0)) - 1) for n in (2500, 20_000)
    )
    rules = fit_default_rules(train)
    probabilities = rules.predict_proba(test)[:, 1]
    quintiles = np.array_split(np.argsort(probabilities, kind="stable"), 5)
    assert np.mean([abs(probabilities[rows].mean() - test.y[rows].mean()) for rows in quintiles]) < 0.03
    assert compute_log_loss(rules, test) < compute_log_loss(replace(rules[:0], base=np.log(train.class_weights)), test)


def test_weight_scale_is_ignored_unless_weights_count_rows():
    data = generate_logistic_data(300, 0, lambda x: x[0] + x[1] / 3)
    data = replace(data, weights=np.random.default_rng(0).integers(1, 4, 300).astype(float), independent_rows=True)
    forest = fr.train_forest(data, trees=20)

    def fit_with_weight_scale(scale, **options):
        rules = fr.simplify(forest, replace(data, weights=data.weights * scale), **options)
        return [(str(rule), rule.weight) for rule in rules]

    assert fit_with_weight_scale(1) == fit_with_weight_scale(1000) == fit_with_weight_scale(1e-3) != []
    assert len(fit_with_weight_scale(1000, weights_count_rows=True)) > len(fit_with_weight_scale(1))


@pytest.mark.parametrize("options", [{"balance": True}, {"costs": {"bad": 5}}])
def test_costs_change_neither_the_rules_nor_their_probabilities(options):
    baseline, cost_sensitive = (
        fr.simplify(train_example_forest("credit-g"), load_example("credit-g"), **overrides)
        for overrides in ({}, options)
    )
    assert list(baseline) == list(cost_sensitive)
    assert baseline.base.tolist() == cost_sensitive.base.tolist()


def test_missingness_condition_is_selected_on_column_unused_by_forest():
    data = build_dataset(
        {"x": [1, 2, 3] * 20, "income": [None] * 20 + [5, 7, 9, 12] * 10, "class": [*"b" * 20, *"g" * 40]}
    )
    rules = fr.simplify(build_stumps(data.schema, [(0, 1.5, 0, 1)]), data)
    assert [str(rule) for rule in rules] == ["IF income is missing THEN b"]


def test_conditions_omit_rare_labels():
    rng = np.random.default_rng(0)
    shops = np.where(rng.random(900) < 0.2, 0, rng.integers(1, 400, 900))
    is_yes = rng.random(900) < np.where(shops == 0, 0.9, 0.3)
    data = build_dataset({"shop": [f"s{code}" for code in shops], "class": np.where(is_yes, "yes", "no").tolist()})
    path = fr.select(fr.train_forest(data, trees=10), data)
    assert [str(rule) for rule in path.at()] == ["IF shop = s0 THEN yes"]
    listed_codes = {code for rule in path.at("all") for condition in rule.conditions for code in condition.codes}
    assert np.bincount(data.columns[0].astype(int))[list(listed_codes)].min() >= 5


def test_any_label_with_enough_support_can_be_named():
    codes = np.repeat(np.arange(200), np.arange(200, 0, -1) // 10 + 12)
    positive_codes = {5, 70, 130, 199}
    labels = ["yes" if code in positive_codes else "no" for code in codes]
    data = build_dataset({"shop": [f"s{code}" for code in codes], "class": labels})
    rules = fit_default_rules(replace(data, independent_rows=True))
    names = data.schema.attributes[0].labels
    named = {names[code] for rule in rules for condition in rule.conditions for code in condition.codes}
    assert named == {f"s{code}" for code in positive_codes}


def test_points_agree_with_lift():
    data = load_example("credit-g")
    rules = fr.simplify(train_example_forest("credit-g"), data)
    for rule, is_covered in zip(rules, rules.coverage(data).toarray().T != 0, strict=True):
        assert np.mean(data.y[is_covered] == rule.head) > np.mean(data.y == rule.head)


def test_path_is_optimized_for_both_rule_and_condition_limits():
    data = load_example("credit-g")
    path = fr.select(train_example_forest("credit-g"), data)
    assert len(path) >= 20 and path.at(conditions=40).n_conditions >= 38
    assert [path.at(conditions=limit).n_conditions for limit in range(6)] == list(range(6))
    three_rules = path.at(3)
    assert compute_log_loss(three_rules, data) < compute_log_loss(path.at(conditions=3), data)
    assert (
        compute_log_loss(path.at(conditions=three_rules.n_conditions), data)
        < compute_log_loss(three_rules, data) + 0.002
    )
    assert fr.simplify(train_example_forest("credit-g"), data, conditions=55).n_conditions > 50


def test_each_listed_label_counts_as_a_condition():
    pin = "purpose in {radio/tv, education, business} AND 20 <= age < 30 THEN bad"
    path = fr.select(train_example_forest("credit-g"), load_example("credit-g"), pin=pin, rules=1)
    assert path.at(1).n_conditions == path.at(1)[0].n_conditions == path.n_conditions[1] == 5


def test_distil_outperforms_gain_at_equal_rule_count():
    data = load_example("soybean")
    train, test = data.take(slice(0, None, 2)), data.take(slice(1, None, 2))
    forest = fr.train_forest(train)
    distil_accuracy, gain_accuracy = (
        np.mean(fr.select(forest, train, method=method, max_rules=25).at(25).predict(test) == test.labels)
        for method in ("distil", "gain")
    )
    assert distil_accuracy > max(0.8, gain_accuracy + 0.05)


@pytest.mark.parametrize("case", ["vote", "labor", "credit-g", "iris", *range(6)])
def test_rules_and_conditions_are_not_redundant(case):
    forest, data = (
        (train_example_forest(case), load_example(case)) if isinstance(case, str) else generate_problem(case, 80)
    )
    path, weighted_rows = fr.select(forest, data), data.take(data.weights > 0)
    assert all(len(path.at(size)) <= size for size in range(len(path) + 1))
    for rules in (*map(path.at, range(1, len(path) + 1, 4)), path.at(conditions=30)):
        coverage = rules.coverage(weighted_rows).toarray().T
        assert 0 < coverage.sum(axis=1).min() <= coverage.sum(axis=1).max() < len(weighted_rows)
        assert len(np.unique(coverage, axis=0)) == len(rules)
        for first, second in np.argwhere(np.triu(compute_similarity(rules, rules, weighted_rows), 1)):
            assert (
                not rules[first : first + 1].antecedents.attributes & rules[second : second + 1].antecedents.attributes
            )
        assert (rules.weights >= 0.1).all() and (rules.weights == rules.weights.round(1)).all()
        set_conditions = {condition for rule in rules for condition in rule.conditions if len(condition.codes) > 1}
        for first, second in combinations(set_conditions, 2):
            assert (
                first.attribute != second.attribute
                or first.codes == second.codes
                or not {*first.codes} & {*second.codes}
            )
        for rule, covered in zip(rules, coverage, strict=True):
            assert merge_conditions(rule.conditions) == rule.conditions
            assert {
                condition.attribute for condition in rule.conditions if condition.op is not Op.MISSING
            } <= forest.tested_attributes
            generalizations = Antecedents.from_conditions(combinations(rule.conditions, len(rule.conditions) - 1))
            assert np.diff(generalizations.find_matching_rows(weighted_rows.columns)[0]).min() > covered.sum()


def test_rules_are_sorted_by_importance_not_weight():
    rules = fit_default_rules(
        generate_logistic_data(4000, 0, lambda x: 1.5 * (x[0] > 0.5) + 5 * (x[1] > 2.2) - 1.5, n_columns=2)
    )
    assert rules[0].body.startswith("x0") and rules[0].weight < rules.weights.max()


def test_equality_is_preferred_to_negation():
    rng = np.random.default_rng(0)
    outcome = rng.choice(["success", "failure", "unknown"], 2000, p=[0.1, 0.3, 0.6])
    is_yes = rng.random(2000) < np.where(outcome == "success", 0.7, 0.1)
    data = build_dataset({"outcome": outcome.tolist(), "class": np.where(is_yes, "yes", "no").tolist()})
    assert [str(rule) for rule in fit_default_rules(data)] == ["IF outcome = success THEN yes"]


def test_thresholds_are_rounded_within_statistical_uncertainty():
    rng = np.random.default_rng(0)
    income = rng.uniform(0, 100_000, 3000)
    noisy_data = build_numeric_data([income], rng.random(3000) < np.where(income >= 30_040, 0.6, 0.3))
    assert fit_default_rules(noisy_data)[0].body == "x0 < 30000"
    separable_data = build_numeric_data([income], income >= 31_700)
    assert np.mean(fit_default_rules(separable_data).predict(separable_data) == separable_data.labels) > 0.998


@pytest.mark.parametrize(("direction", "positive", "sign"), [("up", None, 1), ("down", None, -1), ("up", "no", -1)])
def test_probabilities_satisfy_monotone_constraint(direction, positive, sign):
    data = generate_logistic_data(1500, 0, lambda x: x[0] ** 2 + x[0] * x[1] - 2, n_columns=3)
    forest, sweep = fr.train_forest(data, trees=20), np.repeat(data.columns[:, :50], 40, axis=1)
    sweep[0] = np.tile(np.linspace(-3, 3, 40), 50)

    def compute_probability_deltas(rules):
        return sign * np.diff(rules.predict_proba(build_numeric_data(sweep, np.arange(2000) % 2))[:, 1].reshape(50, 40))

    path = fr.select(forest, data, monotone={"x0": direction}, positive=positive)
    assert compute_probability_deltas(fr.simplify(forest, data)).min() < -0.1
    for rules in (path.at(), path.at(20), path.at(conditions=40)):
        assert compute_probability_deltas(rules).min() >= -1e-12 and compute_probability_deltas(rules).max() > 0.1


def test_rule_set_is_independent_of_path_length():
    for name in ("credit-g", "iris"):
        forest, data = train_example_forest(name), load_example(name)
        full_path = fr.select(forest, data)
        for size in (2, 4, 6):
            assert str(fr.select(forest, data, max_rules=size).at(size)) == str(full_path.at(size))
            assert str(fr.simplify(forest, data, conditions=2 * size)) == str(full_path.at(conditions=2 * size))


def test_row_subsampling_preserves_rare_class(monkeypatch):
    monkeypatch.setattr(config, "MAX_TRAINING_ROWS", 2000)
    data = generate_planted_rules(20_000, seed=3)
    is_rare = (data.columns[4] == 0) & (data.columns[5] == 0) & (data.columns[0] < 3)
    schema = replace(data.schema, target=make_nominal("class", "no", "yes", "rare"))
    data = replace(data, schema=schema, y=np.where(is_rare, 2, data.y))
    rules = fit_default_rules(data, balance=True)
    assert np.mean(rules.predict(data) == data.labels) > 0.95
    assert np.mean(rules.predict(data)[is_rare] == "rare") > 0.95


def test_constant_predictor_gives_no_rules():
    data = build_dataset({"x": [1] * 6, "class": [*"aaaabb"]})
    rules = fr.simplify(fr.train_forest(data, trees=3), data)
    assert (len(rules), rules.predict(data).tolist()) == (0, ["a"] * 6)
