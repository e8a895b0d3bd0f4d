"""Comparing the teacher with the labels: correcting its confidence, and measuring what it has missed."""

from collections.abc import Sequence

import numpy as np

from forestrules.core.arrays import Floats
from forestrules.core.fitting.losses import Loss, compute_loss_terms
from forestrules.core.fitting.objective import Objective
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import BinnedDataset, Test, filter_rows
from forestrules.core.selection.distil.moves.beam import Residuals, search_beam

MIN_CURVATURE = 1e-3


def calibrate_scores(loss: Loss, scores: Floats, labels: Floats, out_of_fold: Floats) -> Floats:
    """Scale and shift `scores` until their residuals sum to 0 and are orthogonal to the `out_of_fold` scores.

    The first rows of `scores` have the `labels`, and have learnt their noise, so maximum likelihood would make them
    overconfident. The out-of-fold scores have not, and serve as an instrumental variable.
    """
    training, scale, shifts = scores[:, : labels.shape[1]], 1.0, np.zeros((len(scores), 1))
    shift_rate = 1 if len(scores) == 1 else 0.5  # shifts of several classes compete, so full steps would oscillate
    for _ in range(config.CALIBRATION_STEPS):
        _, gradient, diagonal, coupling = compute_loss_terms(loss, scale * training + shifts, labels)
        hessian = diagonal - coupling**2
        totals = hessian.sum(axis=1, keepdims=True) + MIN_CURVATURE
        score_means, instrument_means = (
            (hessian * x).sum(axis=1, keepdims=True) / totals for x in (training, out_of_fold)
        )
        instrument = out_of_fold - instrument_means
        curvature = max((diagonal * instrument * (training - score_means)).sum(), MIN_CURVATURE)
        step = float(np.clip(scale - (gradient * instrument).sum() / curvature, *config.CALIBRATION_SCALES)) - scale
        scale += step
        shifts -= shift_rate * (gradient.sum(axis=1, keepdims=True) / totals).clip(-1, 1) + step * score_means
    return scale * scores + shifts


def measure_misfit(
    dataset: BinnedDataset, objective: Objective, scores: Floats, interaction_tests: Sequence[Test]
) -> float:
    """Return the largest gain of a rule on the residuals of `scores`, which are those of the objective's rows."""
    terms, rows = (
        compute_loss_terms(objective.loss, scores, objective.targets),
        np.arange(scores.shape[1], dtype=np.uint32),
    )
    subsets = [rows, *(filter_rows(rows, dataset.by_column[column], mask) for column, mask in interaction_tests)]
    penalties, trends = np.full(len(dataset.widths), config.MISFIT_TEST_PENALTY), np.zeros_like(dataset.widths)
    max_gain = 0.0
    for output, sign in map(objective.get_direction, range(max(2, len(scores)))):
        hessian = terms.compute_hessian(output)
        residuals = Residuals(
            -sign * terms.gradient[output], hessian, hessian.sum() + 1e-9, objective.ridge, objective.damping
        )
        for subset in subsets:
            _, gains = search_beam(dataset, penalties, trends, subset, residuals, np.array(config.BREADTHS))
            max_gain = gains.max(initial=max_gain)
    return max_gain
