"""The teacher: its strength, its calibration, and the stability that it gives."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from xgboost import XGBClassifier

import forestrules as fr
from forestrules.core.fitting.losses import LogLoss, apply_inverse_link
from forestrules.core.rules.similarity import compute_similarity
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.preparation import prepare_search
from forestrules.core.selection.distil.teacher.calibration import calibrate_scores
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import SelectionProblem
from tests.helpers.support import load_example


def generate_frame(row_count, seed, log_odds):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 6)).round(2), columns=[*"abcdef"])
    return frame.assign(y=np.where(rng.logistic(size=row_count) < log_odds(frame), "yes", "no"))


def prepare_sample(data, forest=None, **keywords):
    options = Options(**keywords)
    problem = SelectionProblem.create(forest or fr.train_forest(data, trees=20), data, options)
    return prepare_search(problem, options)[0].candidates.sample


def test_strength_grows_with_label_noise():
    strengths = [
        prepare_sample(
            fr.load_data(generate_frame(1200, 0, lambda x, scale=scale: scale * (x.a + x.b)))
        ).teacher_strength
        for scale in (100, 3, 1)
    ]
    assert 0 == strengths[0] < strengths[1] < strengths[2] == pytest.approx(config.MAX_STRENGTH, abs=0.05)


def test_noise_free_labels_are_the_only_targets():
    data = fr.load_data(generate_frame(1200, 0, lambda x: np.where((x.a > 0) & (x.b < 1), np.inf, -np.inf)))
    assert prepare_sample(data).targets == pytest.approx(np.eye(2)[data.y].T)


def test_strength_falls_if_the_teacher_misses_a_pattern():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 60)).round(2)).add_prefix("noise")
    additive, with_xor = (
        prepare_sample(fr.load_data(pd.concat([noise, generate_frame(2000, 0, log_odds)], axis=1)))
        for log_odds in (lambda x: x.a / 2 + x.b, lambda x: x.a / 2 + 1.5 * np.sign(x.b * x.c))
    )
    assert with_xor.label_noise > config.NOISE_RANGE[1]
    assert with_xor.teacher_strength < 0.3 < 0.7 < additive.teacher_strength


def test_targets_do_not_come_from_the_teacher_of_noise():
    sample = prepare_sample(fr.load_data(generate_frame(600, 0, lambda x: 0)))
    assert (sample.teacher_strength, sample.targets.shape) == (0, (2, 600))


def test_teacher_is_closer_to_the_true_probabilities_than_the_forest():
    data = fr.load_data(generate_frame(1000, 0, lambda x: x.a - x.b / 2 - 1))
    forest = fr.train_forest(data)
    sample, positive = prepare_sample(data, forest), data.classes.index("yes")
    columns, targets = sample.columns[:, 1000:], sample.targets[:, 1000:]
    truth = expit(columns[0] - columns[1] / 2 - 1)
    by_forest = forest.predict_proba(replace(data.take(np.zeros(len(truth), int)), columns=columns))[:, positive]
    assert np.mean((targets[positive] / targets.sum(axis=0) - truth) ** 2) < 0.5 * np.mean((by_forest - truth) ** 2)
    assert sample.targets.sum(axis=1) == pytest.approx(data.class_weights, rel=0.05)


def test_imitation_uses_the_unchanged_forest():
    data = fr.load_data(generate_frame(1200, 0, lambda x: x.a))
    forest = fr.train_forest(data, trees=3)
    sample = prepare_sample(data, forest, fit_to="forest")
    assert sample.teacher_strength == 0 and sample.targets == pytest.approx(np.eye(2)[forest.predict_codes(data)].T)


def test_excluded_attribute_does_not_reach_the_targets():
    frame = generate_frame(1000, 0, lambda x: x.a + 3 * x.f)
    sample = prepare_sample(fr.load_data(frame), exclude=["f"])
    probabilities = sample.targets[0, 1000:] / sample.targets[:, 1000:].sum(axis=0)
    correlations = np.abs(np.corrcoef(probabilities, sample.columns[:, 1000:])[0, 1:])
    assert correlations[5] < 0.2 < correlations[0]


def test_boosted_model_gets_a_teacher():
    frame = generate_frame(1000, 0, lambda x: x.a - x.b)
    features, y = frame.drop(columns="y"), (frame.y == "yes").astype(int)
    rules = fr.simplify(XGBClassifier(n_estimators=30, n_jobs=1).fit(features, y), features, y)
    assert rules.antecedents.attributes == {0, 1}
    assert np.abs(rules.predict_proba(features)[:, 1] - expit(frame.a - frame.b)).mean() < 0.08


@pytest.mark.parametrize("class_count", [2, 4])
def test_calibration_ignores_the_noise_that_scores_have_learnt(class_count):
    rng, loss = np.random.default_rng(0), LogLoss(class_count)
    truth = rng.normal(size=(loss.output_count, 20_000))
    logits = np.vstack([np.zeros((class_count - len(truth), 20_000)), truth])
    labels = np.eye(class_count)[(logits + rng.gumbel(size=logits.shape)).argmax(axis=0)].T
    residuals = labels[-len(truth) :] - apply_inverse_link(loss.kind, truth)[0]
    scores = np.hstack([0.7 * truth + 0.3 * residuals + 1, 0.7 * truth + 1])  # in sample, then on new rows
    calibrated = calibrate_scores(loss, scores, labels, truth + rng.normal(size=truth.shape) / 2)[:, 20_000:]
    assert np.std(calibrated) == pytest.approx(1, abs=0.07)
    assert np.abs(apply_inverse_link(loss.kind, calibrated)[0] - apply_inverse_link(loss.kind, truth)[0]).mean() < 0.02


def test_rules_recur_when_a_quarter_of_the_rows_change(monkeypatch):
    data = load_example("credit-g")
    samples = [data.take(np.arange(len(data)) % 5 != fold) for fold in range(4)]
    forests = [fr.train_forest(sample, trees=30) for sample in samples]

    def measure_stability():
        rule_sets = [
            fr.simplify(forest, sample, conditions=12) for forest, sample in zip(forests, samples, strict=True)
        ]
        return np.mean([compute_similarity(*pair, data).any(axis=1).mean() for pair in permutations(rule_sets, 2)])

    with_teacher = measure_stability()
    monkeypatch.setattr(config, "MAX_STRENGTH", 0)
    assert with_teacher > measure_stability() + 0.1
