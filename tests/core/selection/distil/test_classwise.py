"""Class-wise forward selection for targets with many classes."""

import numpy as np
import pytest

import forestrules as fr
from forestrules.core.data.schema import Attribute, make_nominal
from forestrules.core.fitting.losses import compute_loss_terms
from forestrules.core.fitting.objective import compute_penalty
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.best_models import SizeBudget
from forestrules.core.selection.distil.classwise import ClasswiseSelector
from forestrules.core.selection.distil.forward_selection import ForwardSelector
from forestrules.core.selection.distil.model import fit_model
from forestrules.core.selection.distil.preparation import prepare_search
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import SelectionProblem


def generate_grid(n_rows, seed, side=3, unused_classes=()):
    """Generate data with one class per grid cell and 5% label noise."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 10 * side, (4, n_rows)).astype(float)
    y = np.where(rng.random(n_rows) < 0.05, rng.integers(0, side**2, n_rows), x[0] // 10 * side + x[1] // 10)
    target = make_nominal("class", *(f"c{index}" for index in range(side**2)), *unused_classes)
    return fr.Dataset.from_columns([*map(Attribute, "abcd"), target], [*x, y]).with_target()


@pytest.fixture
def classwise_search(monkeypatch):
    monkeypatch.setattr(config, "MAX_JOINT_SCORES", 0)


@pytest.mark.parametrize("counts_rules", [True, False])
@pytest.mark.parametrize("n_joint_steps", [0, 4])
def test_recorded_loss_equals_joint_loss_and_is_near_optimal(counts_rules, n_joint_steps):
    data = generate_grid(1200, 0)
    search, initial_model = prepare_search(SelectionProblem.create(fr.train_forest(data, trees=5), data), Options())
    joint_selector = ForwardSelector(search, initial_model, SizeBudget(counts_rules, 1.0 * counts_rules))
    for _ in range(n_joint_steps):
        joint_selector.step()
    classwise_selector = ClasswiseSelector(joint_selector)
    for _ in range(10):
        assert classwise_selector.step()
    record, objective = classwise_selector.latest, initial_model.objective
    scores = np.repeat(record.parameters[:9, np.newaxis], objective.targets.shape[1], axis=1)
    for rule, weight in zip(record.rules, record.parameters[9:], strict=True):
        scores[rule.head, rule.rows] += weight
    penalty, _ = compute_penalty(record.parameters, 9, objective.ridge)
    loss = compute_loss_terms(objective.loss, scores, objective.targets).values.sum() + penalty
    assert record.loss == pytest.approx(loss)
    assert loss - fit_model(objective, record.rules, record.parameters).loss < 0.15 * (initial_model.loss - loss)


def test_cells_of_large_grid_are_recovered():
    train, test = generate_grid(5000, 0, side=5), generate_grid(3000, 1, side=5)
    rules = fr.simplify(fr.train_forest(train, trees=5), train)
    assert np.mean(rules.predict_codes(test) == test.y) > 0.93
    assert len(rules) <= 50 and rules.antecedents.attributes == {0, 1}


def test_pin_order_is_preserved_and_empty_class_has_no_rules(classwise_search):
    data, pins = (
        generate_grid(1200, 0, unused_classes=["never"]),
        ["a >= 20 AND b >= 20 THEN c8", "a < 10 AND b < 10 THEN c0"],
    )
    rules = fr.simplify(fr.train_forest(data, trees=5), data, pin=pins, rules=12)
    assert rules.heads[:2].tolist() == [8, 0] and len(rules) == 12 and 9 not in rules.heads


def test_rule_set_is_independent_of_path_length(classwise_search):
    data = generate_grid(1200, 2)
    forest = fr.train_forest(data, trees=5)
    assert str(fr.simplify(forest, data, rules=4)) == str(fr.select(forest, data).at(4))


def test_multiclass_noise_gives_no_rules(classwise_search):
    data = generate_grid(1500, 3).drop_columns(["a", "b"])
    assert not len(fr.simplify(fr.train_forest(data, trees=5), data))


def test_excluding_every_attribute_gives_no_rules(classwise_search):
    data = generate_grid(300, 0)
    assert not len(fr.simplify(fr.train_forest(data, trees=2), data, exclude=[*"abcd"]))
