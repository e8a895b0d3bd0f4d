"""Mixing the teacher's predictions into the search's targets, with a strength that is chosen from the data."""

from dataclasses import replace

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.data.dataset import Dataset
from forestrules.core.fitting.losses import SquaredLoss, apply_inverse_link, compute_loss_terms
from forestrules.core.fitting.objective import BINARY_RIDGE, Objective
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import BinnedDataset
from forestrules.core.selection.distil.binning import BinnedColumn
from forestrules.core.selection.distil.model import Model
from forestrules.core.selection.distil.sampling import SearchSample, binarize_target, generate_synthetic_rows
from forestrules.core.selection.distil.significance import ColumnSignificance, assign_clusters
from forestrules.core.selection.distil.teacher.boosting import fit_boosted_scores
from forestrules.core.selection.distil.teacher.calibration import calibrate_scores, measure_misfit
from forestrules.core.selection.problem import SelectionProblem
from forestrules.core.trees.combination import Average
from forestrules.core.trees.ensemble import Forest
from forestrules.core.trees.shrinkage import shrink_trees


def apply_teacher(
    problem: SelectionProblem,
    rows: Dataset,
    sample: SearchSample,
    columns: list[BinnedColumn],
    significance: ColumnSignificance,
    rule_loss: float,
    rng: np.random.Generator,
) -> SearchSample:
    """Return `sample`, whose targets are the labels of `rows`, with the teacher's targets and synthetic rows.

    `rule_loss` is the expected loss of a few rules that are fitted to the labels.
    """
    loss, labels, row_count = sample.loss, sample.targets, significance.weights.sum()
    # For regression, synthetic rows would teach the steps that trees extrapolate, in place of linear terms.
    synthetic = rows.take([]) if sample.is_regression else generate_synthetic_rows(rows, rng)
    values = np.hstack([rows.columns, synthetic.columns])
    dataset, null_model = (
        BinnedDataset.from_values(columns, values),
        Model.fit_intercepts(Objective(loss, labels, BINARY_RIDGE)),
    )
    boosted = fit_boosted_scores(dataset, loss, labels, null_model.parameters, _assign_folds(rows, rng), rng)
    sample = replace(sample, label_noise=min(1, min(boosted.out_of_fold_loss, rule_loss) / null_model.loss))
    noise_level = float(np.interp(sample.label_noise, config.NOISE_RANGE, (0, 1)))
    augmentation = _compute_augmentation_weight(rows, row_count)
    if not noise_level and not augmentation:
        return sample
    scores, forest = calibrate_scores(loss, boosted.mean, labels, boosted.out_of_fold), problem.forest
    # Only averaged trees can be shrunk, and an excluded attribute must not reach the rules through the teacher.
    if isinstance(forest.combination, Average) and forest.tested_attributes.isdisjoint(problem.constraints.excluded):
        forest_scores = _predict_shrunk_forest(
            forest, sample, values, config.SHRINKAGE * sample.label_noise / row_count
        )
        blend = calibrate_scores(
            loss, boosted.mean + config.FOREST_SHARE * (forest_scores - boosted.mean), labels, boosted.out_of_fold
        )
        # A forest that fails this test even on its training rows has missed something, such as missingness in Weka.
        if compute_loss_terms(loss, blend[:, : len(rows)], labels).values.sum() < boosted.out_of_fold_loss:
            scores = blend
    misfit = measure_misfit(dataset, null_model.objective, scores[:, : len(rows)], significance.interaction_tests)
    # The missed pattern then costs the rules at most MISFIT_GAIN: the squared factor times the misfit.
    trust = config.MISFIT_GAIN / max(config.MISFIT_GAIN, misfit, boosted.out_of_fold_loss - rule_loss)
    means, _ = apply_inverse_link(loss.kind, scores)
    if sample.is_regression:  # the third statistic keeps the labels' noise in the loss
        strength = config.MAX_REGRESSION_STRENGTH * noise_level * trust
        targets = labels + strength * (np.array([labels[0], labels[0] * means[0], labels[2]]) - labels)
        return replace(sample, targets=targets, teacher_strength=strength)
    strength = min(config.MAX_STRENGTH, 1 / (1 + row_count / config.HALF_STRENGTH_ROWS)) * noise_level * trust
    probabilities = np.vstack([1 - means, means]) if len(means) == 1 else means
    synthetic_share = len(synthetic) / values.shape[1]
    teacher_weights = strength * (1 - synthetic_share) * significance.weights
    targets = (1 - strength) * labels + teacher_weights * probabilities[:, : len(rows)]
    augmentation *= (1 - noise_level) * trust
    synthetic_weights = synthetic.weights * (strength * synthetic_share * row_count + augmentation)
    return replace(sample, targets=targets, teacher_strength=strength).append_rows(
        synthetic.columns, probabilities[:, len(rows) :] * synthetic_weights
    )


def add_imitation_rows(forest: Forest, rows: Dataset, sample: SearchSample, rng: np.random.Generator) -> SearchSample:
    """Add synthetic rows to a small `sample`, labelled by the unchanged `forest` that the rules are to imitate."""
    if not (weight := _compute_augmentation_weight(rows, sample.targets.sum())):
        return sample
    synthetic = generate_synthetic_rows(rows, rng)
    votes = forest.predict_decision_scores(synthetic).clip(0).T ** config.SHARPENING  # Weka's can be -1e-17
    return sample.append_rows(
        synthetic.columns, votes * (weight * synthetic.weights / np.maximum(votes.sum(axis=0), 1e-300))
    )


def _compute_augmentation_weight(rows: Dataset, row_count: float) -> float:
    """Return the weight that synthetic rows add. Among many classes, most mixtures resemble no real row."""
    if rows.schema.is_regression:
        return 0
    weight = config.AUGMENTATION_WEIGHT * max(0, 1 - row_count / config.MAX_AUGMENTED_ROWS)
    return float(weight / (np.count_nonzero(rows.class_weights) - 1) ** 0.5)


def _assign_folds(rows: Dataset, rng: np.random.Generator) -> Ints:
    """Keep dependent rows in one fold; stratify independent rows, whatever the order of the class labels."""
    if clusters := assign_clusters(rows):
        return rng.permutation(int(clusters[0].max()) + 1)[clusters[0]] % config.BOOSTING_FOLDS
    _, first_rows, classes = np.unique(binarize_target(rows).y, return_index=True, return_inverse=True)
    return np.lexsort((rng.random(len(rows)), first_rows[classes])).argsort() % config.BOOSTING_FOLDS


def _predict_shrunk_forest(forest: Forest, sample: SearchSample, values: Floats, shrinkage: float) -> Floats:
    """Return the scores, (outputs, rows), of the shrunk forest on the attribute `values`."""
    loss, labels = sample.loss, sample.targets
    if isinstance(loss, SquaredLoss):  # the forest has learnt the outliers that the sample no longer has
        winsorized = loss.origin + loss.scale * labels[1] / labels[0]
        trees = shrink_trees(forest, shrinkage, (winsorized.min(), winsorized.max()))
        return loss.standardize_values(forest.combination(trees, values).T)
    floors = config.PROBABILITY_FLOOR * (labels.sum(axis=1, keepdims=True) + 1e-3) / labels.sum()
    scores = np.log(forest.combination(shrink_trees(forest, shrinkage), values).T + floors)
    return scores[1:] - scores[:1] if loss.output_count == 1 else scores
