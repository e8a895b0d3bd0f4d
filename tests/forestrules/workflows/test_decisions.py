"""Scorecards, metrics, cutoffs, rule editing and drift checks."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import forestrules as fr
from forestrules.core.evaluation.metrics import METRICS
from forestrules.core.rules.decision import Decision
from forestrules.core.rules.scoring import ADDITIVE_CLASSIFIER
from tests.helpers.commands import run_command
from tests.helpers.rule_sets import generate_rules
from tests.helpers.support import generate_churn, load_example, train_example_forest


@pytest.fixture(scope="module")
def data():
    return fr.load_data(generate_churn(0, 3000), id="customer")


@pytest.fixture(scope="module")
def result(data):
    return fr.evaluate(data, trees=10, folds=3, rules=8)


@pytest.mark.parametrize("cutoff", [None, 0.2, "top:10%"])
def test_binary_metrics_match_scikit_learn(data, cutoff):
    test = fr.load_data(generate_churn(1, 1500).assign(w=np.arange(1500) % 3 + 0.5), weight="w").match_schema(
        data.schema
    )
    result = fr.evaluate(data, test=test, trees=10, cutoff=cutoff, costs={"yes": 4})
    performance, positive_index = result.estimate.rules, data.classes.index("yes")
    is_positive, is_flagged, probabilities = (
        test.y == positive_index,
        result.rules.predict(test) == "yes",
        result.rules.predict_proba(test)[:, positive_index],
    )
    for name, function, predictions in [
        ("accuracy", metrics.accuracy_score, is_flagged),
        ("balanced_accuracy", metrics.balanced_accuracy_score, is_flagged),
        ("precision", metrics.precision_score, is_flagged),
        ("found", metrics.recall_score, is_flagged),
        ("f1", metrics.f1_score, is_flagged),
        ("auc", metrics.roc_auc_score, probabilities),
        ("log_loss", metrics.log_loss, probabilities),
    ]:
        assert METRICS[name].compute(performance) == pytest.approx(
            function(is_positive, predictions, sample_weight=test.weights)
        ), name
    assert performance.lift == pytest.approx(performance.precision / np.average(is_positive, weights=test.weights))
    assert performance.cost == pytest.approx(
        np.average(np.where(is_positive, 4, 1) * (is_positive != is_flagged), weights=test.weights)
    )
    false_positive_rate, recall, _ = metrics.roc_curve(
        is_positive, probabilities.round(12), sample_weight=test.weights, drop_intermediate=False
    )
    assert (performance.ranking.false_positive_rate, performance.ranking.recall) == (
        pytest.approx(false_positive_rate[1:]),
        pytest.approx(recall[1:]),
    )


def test_multiclass_metrics_match_scikit_learn():
    data = load_example("iris")
    rules = fr.simplify(train_example_forest("iris"), data.take(slice(0, None, 7)), rules=2)
    performance, predicted = fr.check(rules, data).performance, rules.predict_codes(data)
    assert performance.precision == pytest.approx(
        metrics.precision_score(data.y, predicted, average="macro", zero_division=0)
    )
    assert performance.f1 == pytest.approx(metrics.f1_score(data.y, predicted, average="macro"))
    assert performance.auc == pytest.approx(
        metrics.roc_auc_score(data.y, rules.predict_proba(data).round(12), multi_class="ovr")
    )


def test_metric_curves_match_estimates_at_each_size(result):
    for name, metric in METRICS.items():
        if metric.is_applicable(result.held_out.decision_config):
            curve = result.held_out.compute_curve(name, np.array([2, 4]), "conditions")
            expected = [metric.compute(result.estimate_at(conditions=size).rules) for size in (2, 4)]  # not the default
            assert curve.mean == pytest.approx(expected, nan_ok=True), name
    assert pickle.loads(pickle.dumps(result)).estimate.rules.auc == result.estimate.rules.auc


def test_headline_metric_depends_on_classes_and_costs(data, result):
    assert ": AUC " in result.report().headline
    assert ": cost per row " in fr.evaluate(data, trees=5, folds=2, costs={"yes": 5}).report().headline
    assert ": accuracy " in fr.evaluate(load_example("iris"), trees=5, folds=2).report().headline


@pytest.mark.parametrize("options", [{"balance": True}, {"costs": {"yes": 6}}, {"cutoff": 0.15}])
def test_decision_options_increase_positive_rate_and_preserve_calibration(data, result, options):
    rules, positive_index = (
        fr.simplify(fr.train_forest(data, trees=10), data, rules=8, **options),
        data.classes.index("yes"),
    )
    assert rules.predict_proba(data)[:, positive_index].mean() == pytest.approx(
        np.mean(data.y == positive_index), abs=0.02
    )
    assert np.mean(rules.predict(data) == "yes") > 2 * np.mean(result.rules.predict(data) == "yes")


@pytest.mark.parametrize("seed", range(12))
def test_row_is_positive_exactly_when_probability_reaches_cutoff(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rules, rows = generate_rules(3 * seed, "softmax" if seed % 2 else "fractions", 12)
    binary_schema = replace(rules.schema, target=replace(rules.schema.target, labels=rules.classes[:2]))
    rules = replace(
        rules,
        schema=binary_schema,
        heads=rules.heads % 2,
        base=rules.base[:2],
        class_weights=rng.random(2),
        model_type=ADDITIVE_CLASSIFIER,
        covered=None,
        class_totals=None,
    )
    rules = replace(rules, weights=rules.weights.round(3) + 0.001 * (seed % 2 == 0), decision=Decision(seed % 4 // 2))
    probabilities = rules.predict_proba(rows)[:, rules.positive]
    for cutoff in (*rng.choice(probabilities.clip(1e-6, 1 - 1e-6), 3), rng.random()):
        rules.with_cutoff(cutoff).save(tmp_path / "rules.json")
        loaded = fr.load_rules(tmp_path / "rules.json")
        assert ((loaded.predict_codes(rows) == rules.positive) == (probabilities >= cutoff * (1 - 1e-9))).all()


def test_cutoff_target_is_met_on_training_rows_and_independent_of_test_labels(data, result):
    is_yes = data.labels == "yes"
    top, recall, precision = (
        result.rules_at(cutoff=cutoff).predict(data) == "yes" for cutoff in ("top:10%", "recall:80%", "precision:50%")
    )
    assert abs(top.mean() - 0.1) < 0.03 and 0.8 <= recall[is_yes].mean() < 0.95 and is_yes[precision].mean() >= 0.5
    flipped_folds = [replace(fold, truth=1 - fold.truth) for fold in result.held_out.folds]
    flipped_estimate = replace(result, held_out=replace(result.held_out, folds=flipped_folds)).estimate_at(
        cutoff="recall:80%"
    )
    assert flipped_estimate.rules.flagged == result.estimate_at(cutoff="recall:80%").rules.flagged


@pytest.mark.parametrize(
    "options",
    [
        {"cutoff": 2},
        {"cutoff": "top:"},
        {"cutoff": "most:5%"},
        {"cutoff": 0.3, "method": "gain"},
        {"positive": "maybe"},
    ],
)
def test_invalid_decision_options_are_rejected(options):
    with pytest.raises(fr.InputError):
        fr.simplify(train_example_forest("vote"), load_example("vote"), **options)


def test_scorecard_points_sum_to_log_odds(data, result):
    rules, view = result.rules, result.rules.view
    totals = view.intercept + rules.coverage(data) @ view.weight_column.values
    assert 1 / (1 + np.exp(-totals)) == pytest.approx(rules.predict_proba(data)[:, data.classes.index("yes")])
    assert "Target: left = yes (base rate " in str(rules)
    assert f"{totals[5]:+.1f}  total log-odds" in str(rules.explain(data, 5))
    columns = {column.heading: column.values[:2] for column in view.columns}
    assert ((columns["lift"] > 1) == (columns["points"] > 0)).all()


def test_fit_rules_weights_match_logistic_regression(data):
    rules = fr.fit_rules(
        ["tenure < 12 THEN yes", "plan = monthly AND calls >= 3 THEN yes", "plan = yearly THEN yes"], data
    )
    reference = LogisticRegression(C=1).fit(rules.coverage(data).toarray(), data.labels == "yes")
    assert rules.view.weight_column.values == pytest.approx(reference.coef_[0], abs=0.06)
    assert [rule.body for rule in rules] == ["tenure < 12", "plan = monthly AND calls >= 3", "plan = yearly"]
    assert rules[2].label == "no"


@pytest.mark.parametrize("suffix", [".txt", ".csv"])
@pytest.mark.parametrize("seed", range(9))
def test_exported_rules_round_trip_with_equal_predictions(tmp_path, suffix, seed):
    rules, rows = generate_rules(seed, "voting" if seed == 8 else "softmax", 12, hostile=seed > 2)
    rows = rows.match_schema(rules.schema)
    rules = replace(rules, class_weights=rows.class_weights).measure_on(rows)
    if rules.link == "softmax":
        rules = replace(rules, decision=Decision(costs=tuple(range(1, len(rules.classes) + 1))))
    rules.save(tmp_path / f"rules{suffix}")
    reloaded_rules = fr.fit_rules(tmp_path / f"rules{suffix}", rows, keep_weights=True)
    assert [str(rule) for rule in reloaded_rules] == [str(rule) for rule in rules]
    assert (reloaded_rules.predict(rows) == rules.predict(rows)).all()


def test_scorecard_with_ambiguous_names_round_trips(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "total": rng.normal(size=200),
            "2nd +1": rng.choice(["-1", "a  b", "x +2"], 200),
            "y": rng.choice(["is = ?", "-1"], 200),
        }
    )
    data = fr.load_data(frame)
    rule_texts = ["total < -0.5 THEN -1", '2nd +1 = -1 AND -1 <= total < 1 THEN "is = ?"', "2nd +1 = x +2 THEN -1"]
    rules = fr.fit_rules(rule_texts, data, cutoff=0.45)
    rules.save(tmp_path / "rules.txt")
    assert str(fr.fit_rules(tmp_path / "rules.txt", data, keep_weights=True)) == str(rules)


def test_edit_preserves_other_rules(result):
    rules = result.rules
    edited = rules.with_rule("tenure < 10", at=1).with_rule("calls >= 6", -0.4).without_rule(0)
    assert (edited[0].body, edited[0].weight, edited[-1].label, edited[-1].weight) == (
        "tenure < 10",
        rules[1].weight,
        "no",
        0.4,
    )
    assert [(str(rule), rule.weight) for rule in edited[1:-1]] == [(str(rule), rule.weight) for rule in rules[2:]]


def test_fit_command_reads_edited_text_and_reports_invalid_line(tmp_path, result):
    for name, seed in (("train", 0), ("test", 1)):
        generate_churn(seed, 1500).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "edited.txt").write_text(f"{result.rules}\ncalls >= 7   +0.5\n")
    process = run_command("fit", "edited.txt", "train.csv", "-o", "new.json", cwd=tmp_path)
    assert "optimistic" in process.stdout, process.stderr
    assert [rule.body for rule in fr.load_rules(tmp_path / "new.json")] == [
        *(rule.body for rule in result.rules),
        "calls >= 7",
    ]
    process = run_command("fit", "new.json", "train.csv", "--test", "test.csv", cwd=tmp_path)
    assert process.returncode == 0 and "optimistic" not in process.stdout + process.stderr
    (tmp_path / "edited.txt").write_text("tenure < 5 THEN yes\ncals >= 7 THEN yes\n")
    process = run_command("fit", "edited.txt", "train.csv", cwd=tmp_path)
    assert (
        process.returncode == 2 and "edited.txt, line 2" in process.stderr and "did you mean 'calls'" in process.stderr
    )


def test_check_reports_only_significant_drift(data, tmp_path):
    rules = fr.fit_rules(["tenure < 12 THEN yes", "plan = yearly THEN no", "calls >= 4 THEN yes"], data)
    drift_flags = [
        fr.check(rules, fr.load_data(generate_churn(seed, 2000))).to_frame().filter(like="shifted")
        for seed in range(1, 21)
    ]
    assert np.sum(drift_flags) <= 1
    monitoring_frame = generate_churn(1, 4000)
    monitoring_frame = monitoring_frame.assign(
        calls=monitoring_frame.calls + 1,
        left=monitoring_frame.left.mask((monitoring_frame.plan == "yearly") & (monitoring_frame.index % 8 == 0), "yes"),
    )
    frame = fr.check(rules, fr.load_data(monitoring_frame)).to_frame()
    assert frame.share_shifted.tolist() == [False, False, True] and frame.rate_shifted[1]
    assert frame.share_now[2] == pytest.approx(np.mean(monitoring_frame.calls >= 4))
    rules.save(tmp_path / "rules.json")
    for columns in (monitoring_frame.columns, ["calls", "plan", "tenure"]):
        monitoring_frame[columns].to_csv(tmp_path / "later.csv", index=False)
        report = json.loads(run_command("check", "rules.json", "later.csv", "--json", cwd=tmp_path).stdout)
        assert (report["auc"] is None) == (report["rules"][0]["rate_now"] is None) == ("left" not in columns)
        assert (
            report["rules"][2]["share_shifted"]
            and "coverage drifted" in run_command("check", "rules.json", "later.csv", cwd=tmp_path).stdout
        )


def test_distillation_reports_fidelity_and_importance_of_supplied_model(data):
    forest = fr.train_forest(fr.load_data(generate_churn(5, 2000), id="customer"), trees=10, options="-depth 3")
    test = fr.load_data(generate_churn(1, 1000))
    result = fr.evaluate(data, forest, test=test, fit_to="forest")
    assert result.estimate.rules.accuracy == pytest.approx(np.mean(result.rules.predict(test) == forest.predict(test)))
    importance = {name: fractions for name, *fractions in result.report().importance}
    assert min(importance["tenure"]) > 3 * max(importance["noise"]) and "fidelity" in result.report().headline
