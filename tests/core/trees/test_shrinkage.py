"""Hierarchical shrinkage, compared with its definition on scikit-learn's trees."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import forestrules as fr
from forestrules.core.trees.shrinkage import shrink_trees
from tests.helpers.support import load_example, train_example_forest


@pytest.mark.parametrize("shrinkage_rows", [0, 5, 100])
def test_predictions_match_the_definition(shrinkage_rows):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 20, (200, 3)).astype(float)
    model = RandomForestRegressor(3, random_state=0).fit(x, x[:, 0] + rng.normal(size=200))
    expected = np.zeros(200)
    for estimator in model.estimators_:
        means, counts = estimator.tree_.value[:, 0, 0], estimator.tree_.weighted_n_node_samples
        for row, is_visited in enumerate(estimator.decision_path(x).toarray()):
            nodes = np.flatnonzero(is_visited)
            expected[row] += means[0] + (np.diff(means[nodes]) / (1 + shrinkage_rows / counts[nodes[:-1]])).sum()
    trees = shrink_trees(fr.load_forest(model), shrinkage_rows / 200, (-np.inf, np.inf))
    assert trees.sum_leaves(np.ascontiguousarray(x.T))[:, 0] == pytest.approx(expected)


def test_weka_forest_with_missing_values_shrinks_to_its_base_rates():
    forest, data = train_example_forest("soybean"), load_example("soybean")
    assert shrink_trees(forest, 0.01).sum_leaves(data.columns).sum(axis=1) == pytest.approx(forest.n_trees)
    probabilities = shrink_trees(forest, 1e9).predict_proba(data)
    assert probabilities == pytest.approx(np.tile(forest.class_weights / len(data), (len(data), 1)), abs=1e-6)
