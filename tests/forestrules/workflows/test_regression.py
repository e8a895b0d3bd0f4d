"""Regression rule sets, through the library and the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import forestrules as fr
from tests.helpers.commands import run_command
from tests.helpers.support import generate_premiums

RULE_TEXTS = [
    "for each unit of age from 18 to 64",
    "smoker = yes THEN +1000",
    "smoker = yes AND for each unit of bmi from 20 to 45 (30 if missing)",
    "noise < -1.5",
]


@pytest.fixture(scope="module")
def data():
    return fr.load_data(generate_premiums(0, 1500))


@pytest.fixture(scope="module")
def fitted_rules(data):
    return fr.fit_rules(RULE_TEXTS, data)


@pytest.mark.parametrize(
    ("values", "options", "is_regression"),
    [
        ([0.5, 1.5, 2.25], {}, True),
        ([3, 5, 7, 9], {}, False),
        ([0, 1, 2], {}, False),
        ([0, 1, 2], {"task": "regression"}, True),
        ([3, 5, 7, 9], {"target": "y"}, False),
        ([3, 5, 7, 9], {"task": "classification"}, False),
        (list(range(60)), {"target": "y"}, True),
    ],
)
def test_task_is_inferred_from_target_values_unless_specified(values, options, is_regression):
    data = fr.load_data(pd.DataFrame({"x": 1.5, "y": values * 5}), **options)
    assert data.schema.is_regression == is_regression and data.labels.tolist() == values * 5


def test_fit_rules_gives_rounded_coefficients_close_to_least_squares(fitted_rules):
    frame = generate_premiums(0, 1500)
    is_smoker = frame.smoker == "yes"
    design = np.column_stack(
        [frame.age - 18, is_smoker, is_smoker * (frame.bmi.fillna(30).clip(20, 45) - 20), frame.noise < -1.5]
    )
    reference = LinearRegression().fit(design, frame.charge)
    assert fitted_rules.predict(frame) == pytest.approx(fitted_rules.base[0] + design @ fitted_rules.weights)
    assert (
        np.std(fitted_rules.predict(frame) - reference.predict(design)) < 0.08 * 2500
    )  # 4% for each of 4 terms, in quadrature
    assert (
        all(len(f"{abs(weight):g}".rstrip("0")) <= 3 for weight in fitted_rules.weights)
        and fitted_rules.n_conditions == 5
    )
    assert f"{fitted_rules.predict(frame)[3]:+.10g}  total" in str(fitted_rules.explain(frame, 3))


@pytest.mark.parametrize("suffix", [".json", ".txt", ".csv"])
def test_regression_rules_round_trip(fitted_rules, data, tmp_path, suffix):
    fitted_rules.save(tmp_path / f"rules{suffix}")
    unlabelled = fr.load_data(generate_premiums(0, 1500).iloc[:, ::-1], labelled=False)
    assert fr.fit_rules(tmp_path / f"rules{suffix}", unlabelled, keep_weights=True).predict(data) == pytest.approx(
        fitted_rules.predict(data)
    )


def test_check_metrics_match_scikit_learn_and_mean_drift_is_reported(fitted_rules, tmp_path):
    monitoring_frame = generate_premiums(1, 2000)
    check, predicted = fr.check(fitted_rules, monitoring_frame), fitted_rules.predict(monitoring_frame)
    expected = (
        function(monitoring_frame.charge, predicted)
        for function in (metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error)
    )
    assert (check.r2, check.rmse, check.mae, check.auc) == (*map(pytest.approx, expected), None)
    assert not check.to_frame().mean_shifted.any()
    fitted_rules.save(tmp_path / "rules.json")
    monitoring_frame.assign(charge=monitoring_frame.charge + 4000 * (monitoring_frame.smoker == "yes")).to_csv(
        tmp_path / "later.csv", index=False
    )
    report = json.loads(run_command("check", "rules.json", "later.csv", "--json", cwd=tmp_path).stdout)
    assert report["rules"][1]["mean_shifted"] and report["r2"] < check.r2


@pytest.mark.parametrize("flag", ["--slopes", "--no-slopes"])
def test_simplify_command_fits_and_estimates_regression_rules(flag, tmp_path):
    generate_premiums(0, 600).to_csv(tmp_path / "premiums.csv", index=False)
    flags = flag, "--trees", 10, "--folds", 3, "--json", "-o", "rules.json"
    estimate = json.loads(run_command("simplify", "premiums.csv", *flags, cwd=tmp_path).stdout)["estimate"]
    rules, monitoring_frame = fr.load_rules(tmp_path / "rules.json"), generate_premiums(1, 2000)
    assert any(rule.slope for rule in rules) == (flag == "--slopes")
    assert estimate["r2"] == pytest.approx(fr.check(rules, monitoring_frame).r2, abs=0.03) and estimate["r2"] > 0.9
    assert estimate["mae"] < estimate["rmse"] < 3300
