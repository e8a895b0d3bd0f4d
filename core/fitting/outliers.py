"""Limiting the influence of outliers in a regression target, and estimating the noise that standardises it.

An outlier is extreme relative to a pilot fit, so a rare group that a rule identifies has none.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Bools, Floats
from forestrules.core.fitting.losses import SquaredLoss
from forestrules.core.fitting.solver import Solution, solve_weights

OUTLIER_FRACTION, MIN_OUTLIER_COUNT = 0.01, 3  # of rows whose residuals may be arbitrarily large
CLIP_FACTOR = 1.5  # the limit of a residual, as a multiple of the largest among the other rows
# Fewer residuals than the count, each this many times larger than all others, are data errors and not a heavy tail.
GROSS_ERROR_GAP, MAX_GROSS_ERROR_COUNT = 10.0, 10
NORMAL_MAX_RESIDUAL = 4.0  # the largest expected residual under normal errors, in standard deviations
NULL_GAIN_FACTOR = 0.75  # of the squared largest residual in excess of that
MAX_REFITS = 50
MIN_NOISE = 0.05  # of the target's standard deviation
VARIANCE_STRATA = 10


class WinsorizedTarget(NamedTuple):
    values: Floats
    loss: SquaredLoss  # its scale is the noise
    null_gain: float  # in nats: the excess over normal errors that a rule gains by fitting the largest residual
    variance_ratio: float = 1  # the largest residual variance in a range of predictions, over the mean variance
    gross_errors: tuple[float, ...] = ()  # the original values that the total omits


def winsorize_target(
    values: Floats, weights: Floats, fit_pilot: Callable[[WinsorizedTarget], tuple[Solution, int]]
) -> WinsorizedTarget:
    """Return `values` with the outliers pooled, which preserves their total except for gross errors.

    `fit_pilot` returns a model and its condition count.
    """
    median = np.median(values)
    # The quantile of the residuals ignores a point mass, such as the zeros among insurance claims.
    dispersed_count = int(np.count_nonzero(values != median))
    outlier_count = max(int(OUTLIER_FRACTION * dispersed_count), min(MIN_OUTLIER_COUNT, dispersed_count // 10))
    limit = _compute_limit(values - median, outlier_count)
    residuals = (values - median).clip(-limit, limit)
    loss = _build_standardized_loss(median + residuals, weights)
    pilot, condition_count = fit_pilot(
        WinsorizedTarget(median + residuals, loss, _compute_null_gain(residuals / loss.scale))
    )
    predictions = _refit_robustly(pilot, loss, values, weights, outlier_count)
    residuals, is_gross_error = _pool_outliers(values - predictions, weights, outlier_count)
    mean, deviation = _build_standardized_loss(predictions + residuals, weights)
    residual_dof_fraction = max(0.25, 1 - 2 * condition_count / weights.sum())  # a threshold and a weight each
    noise = math.sqrt(np.average(residuals**2, weights=weights) / residual_dof_fraction)
    loss = SquaredLoss(mean, min(max(noise, MIN_NOISE * deviation), deviation))
    return WinsorizedTarget(
        predictions + residuals,
        loss,
        _compute_null_gain(residuals / loss.scale),
        _compute_variance_ratio(predictions, residuals / loss.scale, weights),
        tuple(values[is_gross_error].tolist()),
    )


def _refit_robustly(pilot: Solution, loss: SquaredLoss, values: Floats, weights: Floats, outlier_count: int) -> Floats:
    """Return the pilot's predictions under Huber's loss, by iteratively reweighted least squares.

    If most rows of a rule are outliers, its weight converges to them geometrically.
    """
    predictions = loss.origin + loss.scale * pilot.scores[0, pilot.row_groups]
    for _ in range(MAX_REFITS):
        limit, distances = _compute_limit(values - predictions, outlier_count), np.abs(values - predictions)
        factors = np.divide(limit, distances, out=np.ones(len(values)), where=distances > limit)
        targets = loss.build_targets(values, weights * factors)
        targets[2] = 0  # a constant, whose size would hide the decrease of the loss
        pilot = solve_weights(pilot.objective._replace(targets=targets), pilot.terms, pilot.parameters)
        previous, predictions = predictions, loss.origin + loss.scale * pilot.scores[0, pilot.row_groups]
        if np.abs(predictions - previous).max() < MIN_NOISE * loss.scale:
            break
    return predictions


def _compute_limit(residuals: Floats, outlier_count: int) -> float:
    """Return the largest residual that is no outlier. If all other residuals are 0, the outliers are the signal."""
    return CLIP_FACTOR * float(np.partition(np.abs(residuals), -1 - outlier_count)[-1 - outlier_count]) or math.inf


def _pool_outliers(residuals: Floats, weights: Floats, outlier_count: int) -> tuple[Floats, Bools]:
    """Clip the gross errors, and replace each heavy tail by its mean. Also return the mask of the gross errors.

    No single row then stands out, and the tail's total stays in the rows that have it.
    """
    limit, distances = _compute_limit(residuals, outlier_count), np.abs(residuals)
    largest = -np.sort(-distances)[: min(MAX_GROSS_ERROR_COUNT, outlier_count + 1)]
    is_gap = (largest[:-1] > GROSS_ERROR_GAP * largest[1:]) & (largest[:-1] > limit)
    is_gross_error = distances >= largest[:-1][is_gap].min(initial=np.inf)
    pooled = np.where(is_gross_error, residuals.clip(-limit, limit), residuals)
    for sign in (1, -1):
        if (sign * pooled).max() > limit:
            is_in_tail = (sign * pooled >= limit / CLIP_FACTOR * (1 - 1e-9)) & ~is_gross_error
            pooled[is_in_tail] = np.average(pooled[is_in_tail], weights=weights[is_in_tail])
    return pooled, is_gross_error


def _compute_null_gain(standardized_residuals: Floats) -> float:
    return NULL_GAIN_FACTOR * max(0, float(np.abs(standardized_residuals).max()) ** 2 - NORMAL_MAX_RESIDUAL**2)


def _compute_variance_ratio(predictions: Floats, standardized_residuals: Floats, weights: Floats) -> float:
    strata = np.array_split(np.argsort(predictions, kind="stable"), min(VARIANCE_STRATA, 1 + len(weights) // 100))
    return max(1.0, *(float(np.average(standardized_residuals[rows] ** 2, weights=weights[rows])) for rows in strata))


def _build_standardized_loss(values: Floats, weights: Floats) -> SquaredLoss:
    mean, value_range = float(np.average(values, weights=weights)), float(np.ptp(values)) or 1.0
    deviation = value_range * math.sqrt(np.average(((values - mean) / value_range) ** 2, weights=weights))
    return SquaredLoss(mean, deviation or 1.0)
