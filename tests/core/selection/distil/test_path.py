"""The path of distil: its default, its order, and the search that it defers."""

import pickle

import numpy as np
import pytest

import forestrules as fr
from tests.helpers.support import load_example, train_example_forest

NAMES = "credit-g", "vote", "iris", "labor"


@pytest.mark.parametrize("name", NAMES)
def test_default_is_a_point_of_both_paths(name):
    forest, data = train_example_forest(name), load_example(name)
    path, default = fr.select(forest, data), fr.simplify(forest, data)
    assert (
        str(default)
        == str(path.at())
        == str(path.at(len(default)))
        == str(fr.simplify(forest, data, rules=len(default)))
    )
    assert set(path.at(conditions=default.n_conditions)) == set(default)


@pytest.mark.parametrize("name", NAMES)
def test_fewer_rules_seldom_have_more_conditions(name):
    path = fr.select(train_example_forest(name), load_example(name))
    counts = np.array([path.at(size).n_conditions for size in range(len(path) + 1)])
    assert counts[: path.suggested + 1].max() == path.at().n_conditions
    assert np.mean(np.diff(counts) < 0) <= 0.1


def test_search_by_rules_runs_only_on_request_and_once():
    forest, data = train_example_forest("credit-g"), load_example("credit-g")
    path = fr.select(forest, data)
    path.at(), path.at(conditions=10)
    assert "_path_by_rules" not in vars(path)
    assert str(path.at(3)) == str(fr.simplify(forest, data, rules=3))
    deferred = vars(path)["_path_by_rules"]
    path.at(5)
    assert vars(path)["_path_by_rules"] is deferred and deferred.select_by_rules is None


def test_deferred_search_survives_pickling():
    path = fr.select(train_example_forest("vote"), load_example("vote"))
    assert str(pickle.loads(pickle.dumps(path)).at(4)) == str(path.at(4))
