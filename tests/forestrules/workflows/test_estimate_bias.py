"""On duplicated, grouped and time-ordered rows, the estimate matches accuracy on an independent sample."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit

import forestrules as fr
from forestrules.core.data.roles import Role
from forestrules.workflows.inputs import Inputs
from forestrules.workflows.plan import Plan
from forestrules.workflows.settings import Settings
from tests.helpers.commands import run_command
from tests.helpers.support import SHARED, load_example, needs_shared

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FAST_OPTIONS = {"trees": 10, "max_rules": 8}


def generate_rows(rng, row_count, threshold=0.0, slope=1.5):
    """Generate a noisy binary target whose log-odds are `slope * x0 - threshold`."""
    frame = pd.DataFrame(rng.normal(size=(row_count, 5)).round(3), columns=[f"x{index}" for index in range(5)])
    return frame.assign(y=np.where(slope * frame.x0 + rng.logistic(size=row_count) > threshold, "yes", "no"))


def prepend_columns(frame, **columns):
    return pd.concat([pd.DataFrame(columns), frame.reset_index(drop=True)], axis=1)


def generate_duplicates(rng, row_count):
    return generate_rows(rng, row_count).sample(3 * row_count, replace=True, random_state=rng)


def generate_oversampled(rng, row_count):
    frame = generate_rows(rng, 2 * row_count, threshold=1.8)
    majority, minority = (frame[frame.y == label] for label in ("no", "yes"))
    return pd.concat([majority, minority.sample(len(majority), replace=True, random_state=rng)])


def generate_panel(rng, row_count, name="customer_id", format_id=lambda number: number):
    sizes, numbers = rng.integers(2, 6, row_count), rng.permutation(row_count) + rng.integers(10**6)
    frame = generate_rows(rng, row_count).iloc[group_indices := rng.permutation(np.repeat(np.arange(row_count), sizes))]
    frame = frame.assign(x4=(frame.x4 + rng.normal(0, 0.1, len(frame))).round(3))
    return prepend_columns(frame, **{name: [format_id(number) for number in numbers[group_indices]]}) if name else frame


def generate_serial_numbers(rng, row_count):
    """Add a serial number that is ordered by class in the training sample (`row_count` < 5000) only."""
    frame = generate_rows(rng, 2 * row_count)
    numbers = np.sort(rng.choice(3 * row_count, 2 * row_count, replace=False)) + 70_001
    return prepend_columns(frame.sort_values("y") if row_count < 5000 else frame, ticket=numbers).sample(
        frac=1, random_state=rng
    )


GENERATORS = {
    "duplicates": generate_duplicates,
    "oversampled": generate_oversampled,
    "panel": generate_panel,
    "panel with unnamed numbers": lambda rng, row_count: generate_panel(rng, row_count, "ref"),
    "panel with unnamed labels": lambda rng, row_count: generate_panel(rng, row_count, "who", "K{:x}".format),
    "panel with no ID": lambda rng, row_count: generate_panel(rng, row_count, None),
    "serial numbers": generate_serial_numbers,
}


def assert_unbiased(estimate, rules, forest, new_data):
    for performance, model in ((estimate.rules, rules), (estimate.forest, forest)):
        assert abs(performance.accuracy - np.mean(model.predict(new_data) == new_data.labels)) < max(
            0.03, performance.spread
        )


@pytest.mark.parametrize("generator_name", GENERATORS)
def test_default_estimate_matches_accuracy_on_independent_rows(generator_name):
    rng = np.random.default_rng(0)
    data, new_data = (fr.load_data(GENERATORS[generator_name](rng, row_count)) for row_count in (2000, 6000))
    result = fr.evaluate(data, **FAST_OPTIONS)
    assert_unbiased(result.estimate, result.rules, fr.train_forest(data, trees=10), new_data)
    assert set(result.rules.schema.names) == {"x0", "x1", "x2", "x3", "x4"}
    assert len(result.notes) >= 1 and re.search(r"\b(keep|independent_rows)=", result.notes[0])


@pytest.mark.parametrize("generator_name", ["panel", "serial numbers"])
def test_estimate_excludes_id_column_used_by_supplied_model(generator_name):
    rng = np.random.default_rng(1)
    frame, new_data = (GENERATORS[generator_name](rng, row_count) for row_count in (2000, 6000))
    forest_with_id = fr.train_forest(fr.load_data(frame, keep=frame.columns[0]), trees=10)
    result = fr.evaluate(fr.load_data(frame), forest_with_id, max_rules=FAST_OPTIONS["max_rules"])
    assert_unbiased(
        result.estimate, result.rules, fr.train_forest(fr.load_data(frame), trees=10), fr.load_data(new_data)
    )
    assert frame.columns[0] not in str(result.rules) and any("The model uses" in note for note in result.notes)


def generate_concept_drift(rng, days):
    """Generate a target whose dependence moves from x0 to x1 as `days` goes from 0 to 1000."""
    frame, elapsed_fraction = generate_rows(rng, len(days)), np.clip(days / 1000, 0, 1)
    y = 4 * ((1 - elapsed_fraction) * frame.x0 + elapsed_fraction * frame.x1) + rng.logistic(size=len(days)) > 0
    return prepend_columns(
        frame.assign(y=np.where(y, "yes", "no")), day=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    )


def test_time_split_estimate_matches_accuracy_on_future_rows():
    rng = np.random.default_rng(0)
    data = fr.load_data(generate_concept_drift(rng, rng.integers(0, 1000, 4000)), time="day")
    result = fr.evaluate(data, **FAST_OPTIONS)
    new_data = fr.load_data(generate_concept_drift(rng, rng.integers(1000, 1100, 4000)))
    for performance, model in (
        (result.estimate.rules, result.rules),
        (result.estimate.forest, fr.train_forest(data, trees=10)),
    ):
        # The folds predict further ahead of their training rows than the final model does, so they are conservative.
        assert -0.06 < performance.accuracy - np.mean(model.predict(new_data) == new_data.labels) < 0.03
    assert "day" not in result.rules.schema.names and "earlier rows" in str(result)


@pytest.mark.parametrize("has_date", [True, False])
def test_drift_in_latest_rows_is_reported_separately(has_date):
    rng, days = np.random.default_rng(0), np.arange(1500)
    frame = prepend_columns(
        generate_rows(rng, 1500, slope=4), day=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    )
    changed = frame.assign(y=np.where((days > 1200) & (rng.random(1500) < 0.7), "yes", frame.y))
    stationary_result, result = (
        fr.evaluate(fr.load_data(table, ignore=[] if has_date else "day"), **FAST_OPTIONS) for table in (frame, changed)
    )
    assert stationary_result.later is None and "drifts over time" not in str(stationary_result)
    later_accuracy = result.later.estimate_size(result.settings.size).rules.accuracy
    assert later_accuracy < result.estimate.rules.accuracy - 0.1 and f"{later_accuracy:.1%}" in str(result)


@pytest.mark.parametrize("seed", range(5))
def test_folds_have_disjoint_groups_and_chronological_order(seed):
    rng = np.random.default_rng(seed)
    frame = prepend_columns(
        generate_rows(rng, 200),
        shop=rng.integers(0, 30, 200),
        month=[f"Q{1 + q % 4} {2020 + q // 4}" for q in rng.integers(0, 12, 200)],
    )
    quarter_index = frame.month.str[3:].astype(int) * 4 + frame.month.str[1].astype(int)
    for roles in ({"group": "shop"}, {"time": "month"}, {"group": "shop", "time": "month"}):
        splits = Plan.create(Inputs.create(fr.load_data(frame, **roles)), Settings(seed=seed)).scoring.splits
        for train, test in ((split.rows, split.test().row_numbers - 1) for split in splits):
            assert "group" not in roles or not set(frame.shop[train]) & set(frame.shop[test])
            assert "time" not in roles or quarter_index[train].max() < quarter_index[test].min()


@pytest.mark.parametrize("seed", range(8))
def test_natural_duplicates_and_numeric_features_get_no_role(seed):
    rng, row_count = np.random.default_rng(seed), [60, 400, 3000, 9000][seed % 4]
    labels = pd.DataFrame({name: rng.choice([*"abcd"], row_count, p=[0.5, 0.3, 0.15, 0.05]) for name in "pqr"})
    age = rng.integers(18, 90, row_count)
    y = np.where((labels.p == "a") + (age > 50) * 1.0 + rng.logistic(size=row_count) / 3 > 1, "yes", "no")
    numbers = pd.DataFrame(
        {
            "age": age,
            "born": 2020 - age,
            "pay": rng.integers(9000, 99_000, row_count),
            "calls_no": rng.poisson(9, row_count),
        }
    )
    for frame in (labels, pd.get_dummies(labels), labels.assign(age=age), numbers, numbers.sort_values("age")):
        data = Inputs.create(fr.load_data(frame.assign(y=y[frame.index]))).data
        assert data.groups is None and not data.role_columns


@pytest.mark.parametrize("row_count", [100, 700, 3000])
def test_feature_that_determines_class_is_not_inferred_as_id(row_count):
    age = np.random.default_rng(0).integers(18, 80, row_count)
    for y in (age >= 40, (age >= 30) & (age < 55), age // 15):
        data = Inputs.create(
            fr.load_data(generate_rows(np.random.default_rng(1), row_count).assign(x1=age, y=y.astype(str)))
        ).data
        assert data.groups is None and not data.role_columns


def test_predictive_high_cardinality_column_remains_feature():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 30, 800)
    frame = generate_rows(rng, 800).assign(
        x1=[f"town{number}" for number in town], y=rng.normal(0, 2, 30)[town] + rng.logistic(size=800) > 0
    )
    assert "x1" in Inputs.create(fr.load_data(frame)).data.schema.names


@needs_shared
def test_public_datasets_get_no_inferred_role_and_only_true_duplicates_are_grouped():
    grouped = set()
    for path in [*(SHARED / "data").glob("*.arff"), *(SHARED / "tasks" / "classification").iterdir()]:
        data = fr.load_data(path, target="class" if path.stem == "wine" else None)
        data = Inputs.create(data.take(np.random.default_rng(0).permutation(len(data)))).data
        assert not data.role_columns, path
        grouped |= {path.name.partition(".")[0]} if data.groups is not None else set()
    assert not grouped & {"titanic", "vote", "breast-w", "compas", "adult", "mammography", "telco_churn"}
    assert {"segment", "wine_quality_3"} <= grouped


def test_each_role_inference_has_an_override_option():
    rng = np.random.default_rng(0)
    assert Inputs.create(fr.load_data(generate_duplicates(rng, 200), independent_rows=True)).data.groups is None
    assert "ticket" in Inputs.create(fr.load_data(generate_serial_numbers(rng, 200), keep="ticket")).data.schema.names
    frame = generate_panel(rng, 200)[["customer_id", "x4", "y"]]
    assert Inputs.create(fr.load_data(frame)).data.get_role_column(Role.GROUP).name == "customer_id"
    assert "customer_id" in Inputs.create(fr.load_data(frame, keep="customer_id")).data.schema.names
    assert Inputs.create(fr.load_data(frame, id="customer_id")).data.groups is None


def test_target_leakage_note_names_the_column():
    frame = generate_rows(np.random.default_rng(0), 2000, threshold=4)
    assert not Inputs.create(fr.load_data(frame)).notes
    for column in (np.where(frame.y == "yes", frame.x1, np.nan), (frame.y == "yes") * (1 + frame.x1.abs())):
        assert "'refund' alone" in Inputs.create(fr.load_data(prepend_columns(frame, refund=column))).notes[0]


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--group few", "3 groups in 'few', too few for 5 folds"),
        ("--time same", "fewer than two different values"),
        ("--time word", "order is not clear"),
        ("--weight x1", "row 1: the weight in 'x1' is -0.132"),
        ("--weight word", "does not hold numbers"),
        ("--group few --id FEW", "both as id and as group"),
        ("--target y --group y", "both as group and as target"),
    ],
)
def test_invalid_role_gives_single_line_error(tmp_path, flags, expected_message):
    frame = prepend_columns(
        generate_rows(np.random.default_rng(0), 60), few=[1, 2, 3] * 20, same=[7] * 60, word=["up", "down"] * 30
    )
    frame.to_csv(tmp_path / "rows.csv", index=False)
    process = run_command("simplify", tmp_path / "rows.csv", *flags.split())
    assert (process.returncode, process.stderr.count("\n")) == (2, 1) and expected_message in process.stderr


def test_weight_column_applies_to_training_and_test_rows(tmp_path):
    rng = np.random.default_rng(0)
    train, test = (generate_rows(rng, 300, slope=3).assign(w=rng.integers(1, 5, 300)) for _ in range(2))
    for name, frame in (("train", train), ("test", test)):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    process = run_command(
        "simplify", "train.csv", "--weight", "w", "--test", "test.csv", "--trees", 5, "--json", cwd=tmp_path
    )
    result = json.loads(process.stdout)
    assert sum(result["rule_set"]["training_class_weights"]) == pytest.approx(train.w.sum())
    assert np.sum(result["estimate"]["confusion"]) == test.w.sum()


def test_scikit_learn_splitter_defines_folds():
    frame = prepend_columns(generate_rows(np.random.default_rng(0), 120), shop=np.arange(120) % 6)
    frame.loc[0, "y"] = None
    data = fr.load_data(frame, group="shop")
    result = fr.evaluate(data, trees=5, folds=PredefinedSplit([-1] * 90 + [0] * 30))
    assert [data.classes[code] for code in result.held_out.folds[0].truth] == list(frame.y[90:])
    assert "3 folds by GroupKFold" in fr.evaluate(data, trees=5, folds=GroupKFold(3)).held_out.description
    with pytest.raises(fr.InputError, match="KFold cannot split"):
        fr.evaluate(data, folds=KFold(500))


@pytest.mark.parametrize("forest", [None, RandomForestClassifier(10)])
def test_estimator_uses_sample_weights(forest):
    frame = generate_rows(np.random.default_rng(0), 400)
    estimator = fr.RuleSetClassifier(forest=forest).fit(frame.iloc[:, :5], frame.y, np.where(frame.y == "yes", 30, 1))
    assert np.mean(estimator.predict(frame.iloc[:, :5]) == "yes") > 0.85


def test_report_discloses_pinned_rules_and_omits_their_stability(tmp_path):
    unconstrained = fr.evaluate(load_example("vote"), trees=5, folds=3)
    pinned = fr.evaluate(load_example("vote"), trees=5, folds=3, rules=3, pin="crime = y THEN republican")
    assert "assumes" in str(unconstrained) and "optimistic" not in str(unconstrained)
    for suffix in (".md", ".html", ".json"):
        pinned.save(tmp_path / f"rules{suffix}")
    for text in (
        " ".join(str(pinned).split()),
        *((tmp_path / name).read_text() for name in ("rules.md", "rules.html")),
    ):
        assert "size was set manually" in text and "was pinned" in text and "assumes" in text
    for rules in (pinned.rules, fr.load_rules(tmp_path / "rules.json")):
        assert [rule.stability is None for rule in rules] == [True, False, False]


@pytest.mark.parametrize("method", ["distil", "gain"])
def test_time_limit_truncates_folds_to_final_path_length(method):
    result = fr.evaluate(load_example("soybean"), trees=10, time_limit=1e-6, rules="all", method=method)
    assert "time limit" in result.notes[-1] and all(len(fold) == len(result.path) for fold in result.held_out.folds)


def test_distilled_rules_report_precision_and_agreement_separately(tmp_path):
    data = fr.load_data(generate_rows(np.random.default_rng(0), 500))
    forest = fr.train_forest(data, trees=10, options="-depth 2")
    fr.simplify(forest, data, rules=2, fit_to="forest").save(tmp_path / "rules.json")
    rules = fr.load_rules(tmp_path / "rules.json")
    for rule, is_covered in zip(rules, rules.coverage(data).toarray().T > 0, strict=True):
        assert rule.precision == pytest.approx(np.mean(data.labels[is_covered] == rule.label))
        assert rule.agreement == pytest.approx(np.mean(forest.predict(data)[is_covered] == rule.label))
    assert any(rule.agreement != rule.precision for rule in rules)


def test_rule_text_reports_unpredicted_classes_and_empty_rule_set():
    forest, data = fr.train_forest(load_example("soybean"), trees=5), load_example("soybean")
    rules = fr.simplify(forest, data, rules=3)
    (line,) = (line for line in str(rules).splitlines() if line.startswith("Never predicted:"))
    assert line.count(",") + 1 >= 15 and not any(f" {label}," in line for label in set(rules.predict(data)))
    assert "no rules" in str(rules[:0]) and f"Default class: {rules.default_label}" in str(rules[:0])
