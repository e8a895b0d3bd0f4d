"""Rule extraction, coverage, prediction and staged scores."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forestrules as fr
from forestrules.core.evaluation.staged import StagedScores
from forestrules.core.rules import antecedents
from forestrules.core.rules.antecedents import Antecedents
from forestrules.core.rules.conditions import Condition, Op, make_in_condition, make_not_in_condition, merge_conditions
from forestrules.core.trees.traversal import LEAF
from tests.helpers.support import (
    build_dataset,
    build_stumps,
    generate_dataset,
    generate_problem,
    load_example,
    matches_row,
    train_example_forest,
)

CONDITIONS = st.sampled_from(
    [
        *(Condition(a, op, t) for a in (0, 1) for op in (Op.BELOW, Op.AT_LEAST) for t in (1.0, 1.5, 3.0)),
        *(Condition(attribute, Op.MISSING) for attribute in (0, 2)),
        *(
            make_condition(2, codes)
            for make_condition in (make_in_condition, make_not_in_condition)
            for codes in ([0], [1], [2], [0, 1], [1, 2])
        ),
    ]
)


def build_voting_rules(data, *rules):
    heads = np.array([data.classes.index(label) for _, label in rules], dtype=np.int32)
    return fr.RuleSet.create_voting(
        data.schema, Antecedents.from_conditions(body for body, _ in rules), heads, data.class_weights
    )


def iterate_leaf_rules(forest, node, path=()):
    attribute = forest.attribute[node]
    if attribute == LEAF:
        if forest.leaf_weight[node] > 0:
            yield merge_conditions(path), forest.distribution[[node]].toarray().argmax()
        return
    for branch in range(forest.n_children[node]):
        if np.isnan(forest.threshold[node]):
            condition = make_in_condition(attribute, [branch])
        else:
            condition = Condition(attribute, [Op.BELOW, Op.AT_LEAST][branch], forest.threshold[node])
        yield from iterate_leaf_rules(forest, forest.first_child[node] + branch, (*path, condition))


@pytest.mark.parametrize("seed", range(6))
def test_extraction_gives_each_distinct_leaf_once_in_order(seed):
    forest = fr.train_forest(generate_dataset(seed, 60), trees=20, seed=seed)
    expected = Counter(rule for root in forest.roots for rule in iterate_leaf_rules(forest, root))
    assert [((r.conditions, r.head), r.occurrences) for r in fr.extract_rules(forest)] == list(expected.items())


@pytest.mark.parametrize("name", ["labor", "iris", "soybean"])
def test_tree_traversal_coverage_matches_condition_evaluation(name, monkeypatch):
    data, rules = load_example(name), fr.extract_rules(train_example_forest(name, 3))
    rules = rules.take(np.array([*range(len(rules)), 0, 5]))
    expected = [[matches_row(rule, data, row) for rule in list(rules)[:60]] for row in range(0, len(data), 7)]
    tree_coverage = rules.coverage(data).toarray()
    assert (tree_coverage[::7, :60] == expected).all()
    monkeypatch.setattr(antecedents, "MAX_BITSET_BITS", 1)
    monkeypatch.setattr(antecedents, "BLOCK_WORD_COUNT", 50)
    assert (
        replace(rules, antecedents=replace(rules.antecedents, leaves=None)).coverage(data).toarray() == tree_coverage
    ).all()


@settings(derandomize=True, deadline=None)
@given(st.lists(CONDITIONS, max_size=5))
def test_merge_conditions_preserves_coverage(conditions):
    data = generate_dataset(0, 200)
    unmerged = build_voting_rules(data, (set(conditions), "p"))
    expected = [matches_row(unmerged[0], data, row) for row in range(len(data))]
    assert unmerged.coverage(data).toarray()[:, 0].tolist() == expected
    if (merged := merge_conditions(conditions)) is None:
        assert not any(expected)
    else:
        assert build_voting_rules(data, (merged, "p")).coverage(data).toarray()[:, 0].tolist() == expected


def test_ties_and_uncovered_rows_use_class_frequency():
    data = build_dataset({"x": [1, 2, 3, None, 3, 3], "class": ["a", "b", "c", "c", "c", "b"]})
    rules = build_voting_rules(
        data, ([Condition(0, Op.BELOW, 2.5)], "a"), ([Condition(0, Op.AT_LEAST, 2), Condition(0, Op.BELOW, 3)], "b")
    )
    assert rules.predict(data).tolist() == ["a", "b", "c", "c", "c", "c"]
    assert rules.predict_proba(data)[:3] == pytest.approx(np.array([[1, 0, 0], [0.5, 0.5, 0], [1 / 6, 2 / 6, 3 / 6]]))
    assert (rules.n_conditions, str(rules[1])) == (3, "IF 2 <= x < 3 THEN b")
    explanation = rules.explain(data, row=1)
    assert (explanation.prediction, list(explanation.fired), explanation.scores["b"]) == ("b", [0, 1], 1)
    assert "Default class: c\n" in str(rules)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sets(CONDITIONS, max_size=2), st.sampled_from("pqrs"), st.sampled_from([0.1, 0.2, 0.3, 1, 900, 1 / 3])
        )
    )
)
def test_predict_codes_matches_argmax_of_scores(rule_specs):
    data = generate_dataset(2, 300)
    rules = build_voting_rules(data, *(rule[:2] for rule in rule_specs))
    rules = replace(
        rules, weights=np.array([rule[2] for rule in rule_specs], float), base=np.array([0, -0.2, 0.1, 0.1])
    )
    assert (rules.predict_codes(data) == rules.decide_classes(rules.scores(data))).all()


def test_decimal_weights_tie_despite_rounding_error():
    data = build_dataset({"x": [1, 1, 1], "class": ["a", "b", "b"]})
    rules = replace(build_voting_rules(data, ([], "a"), ([], "a"), ([], "b")), weights=np.array([0.1, 0.2, 0.3]))
    assert rules.predict(data).tolist() == ["b"] * 3


def test_midpoint_threshold_prints_rounded_with_equal_coverage():
    data = build_dataset({"x": [2.6, 2.65, 2.7], "class": ["a", "a", "b"]})
    forest = build_stumps(data.schema, [(0, (2.6 + 2.7) / 2, 0, 1), (0, math.nextafter(2.65, 0), 0, 1)])
    rules = fr.extract_rules(forest)
    assert [rule.body for rule in rules] == ["x <= 2.65", "x > 2.65", "x < 2.65", "x >= 2.65"]
    assert rules.coverage(data).toarray()[1].tolist() == [1, 0, 0, 1]


def test_names_containing_rule_syntax_are_quoted():
    data = build_dataset({"a AND b": ["<5", "x\ny"], "class": ["p", "q"]})
    assert (
        build_voting_rules(data, ([make_not_in_condition(0, [0, 1])], "p"))[0].body
        == '"a AND b" not in {"<5", "x\\ny"}'
    )


@pytest.mark.parametrize("method", ["gain", "flattened", "distil"])
@pytest.mark.parametrize("seed", range(4))
def test_staged_scores_match_predictions_at_every_size(seed, method):
    forest, data = generate_problem(seed)
    path, rows = fr.select(forest, data, method=method), generate_dataset(seed + 6)
    predictions, covered, *_ = StagedScores.from_path(path, rows).predict_steps(rows)
    accuracy = predictions.compute_fraction_equal(rows.y, rows.weights)
    for size in range(len(path) + 1):
        rules = path.get_step(size)
        assert (predictions.get_states(size) == rules.predict_codes(rows)).all()
        assert (covered.get_states(size) == (rules.coverage(rows).sum(axis=1) > 0)).all()
        assert accuracy[size] == pytest.approx(np.average(rules.predict(rows) == rows.labels, weights=rows.weights))
        assert path.n_conditions[size] == rules.n_conditions


def test_statistics_come_from_the_training_rows():
    data = build_dataset({"x": [1, 1, 1, 5], "class": ["a", "a", "b", "b"]}, weights=[1, 2, 1, 1])
    frame = fr.select(build_stumps(data.schema, [(0, 3, 0, 1)]), data, method="gain").at(2).to_frame()
    assert frame[["conditions", "class", "training_support", "training_precision"]].values.tolist() == [
        ["x < 3", "a", 4, 0.75],
        ["x >= 3", "b", 1, 1],
    ]
