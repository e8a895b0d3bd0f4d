"""Refitting of existing rules: idempotence and agreement with the search weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import forestrules as fr
from forestrules.core.selection.refit import refit_weights
from tests.helpers.support import load_example

TASKS = "binary", "multiclass", "regression"


def make_data(task, row_count, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 4)).round(2), columns=list("abcd"))
    signal = frame.a + 2 * (frame.b > 0) * (frame.c > -0.5) + noise * rng.normal(size=row_count)
    if task == "regression":
        return fr.load_data(frame.assign(y=100 * signal + 1e5 * (frame.index == 0)))  # with one outlier
    labels = np.array(["low", "high", "top"])[np.digitize(signal, [0.5] if task == "binary" else [0, 2])]
    return fr.load_data(frame.assign(y=labels))


def make_rules(data, rule_count, seed):
    rng = np.random.default_rng(seed)
    heads = ["+1"] if data.schema.is_regression else data.classes
    bodies = (
        " AND ".join(f"{name} >= {rng.normal():.2f}" for name in rng.permutation(list("abcd"))[:2])
        for _ in range(rule_count)
    )
    return fr.fit_rules([f"{body} THEN {rng.choice(heads)}" for body in bodies], data)


def get_parameters(rules):
    return rules.heads.tolist(), rules.weights.tolist(), rules.base.tolist()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("rule_count", "seed"), [(1, 0), (8, 1), (8, 2), (40, 3), (1000, 4)])
def test_fitting_is_idempotent(task, rule_count, seed):
    data = make_data(task, 400, seed)
    rules = make_rules(data, rule_count, seed)
    assert get_parameters(fr.fit_rules(rules, data)) == get_parameters(rules)


@pytest.mark.parametrize("task", TASKS)
def test_weights_far_from_the_optimum_do_not_affect_the_fit(task):
    data = make_data(task, 400)
    rules = make_rules(data, 8, 0)
    assert get_parameters(fr.fit_rules(replace(rules, weights=rules.weights * 5), data)) == get_parameters(rules)


@pytest.mark.parametrize("task", TASKS)
def test_fitting_preserves_search_weights_if_labels_have_little_noise(task):
    data = make_data(task, 1200, noise=0.05)
    rules = fr.select(fr.train_forest(data, trees=10), data).at()
    assert task != "regression" or any(rule.slope for rule in rules)
    assert get_parameters(fr.fit_rules(rules, data)) == get_parameters(rules)


def test_fitting_to_labels_stays_close_to_the_weights_from_the_teacher():
    data = load_example("credit-g")
    rules = fr.select(fr.train_forest(data), data).at()
    refitted = fr.fit_rules(rules, data)
    assert refitted.heads.tolist() == rules.heads.tolist()
    assert np.abs(refitted.predict_proba(data) - rules.predict_proba(data)).mean() < 0.04


@pytest.mark.parametrize("task", TASKS)
def test_the_search_sample_reproduces_the_search_weights_on_small_data(task):
    data = make_data(task, 150)
    path = fr.select(fr.train_forest(data, trees=10), data, max_rules=5)
    assert (path.fitting_sample.columns.shape[1] > len(data)) == (task != "regression")
    for rules in map(path.at, range(len(path) + 1)):
        assert get_parameters(refit_weights(rules, path.train, path.fitting_sample)) == get_parameters(rules)


def test_a_contradicted_rule_changes_class():
    assert fr.fit_rules(["a >= 0 THEN low"], make_data("binary", 400))[0].label == "high"
