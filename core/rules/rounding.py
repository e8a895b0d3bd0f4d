"""Rounding regression coefficients to few significant digits, with a bounded effect on the predictions."""

import numpy as np

from forestrules.core.arrays import Floats
from forestrules.core.trees.thresholds import find_shortest_decimal

ROUNDING_TOLERANCE = 0.04  # of the RMSE: how far rounding one coefficient may move the predictions
MAX_MEAN_BIAS = 0.005  # of the mean: how far rounding the intercept may move the mean prediction


def round_coefficients(
    mean: float, coefficients: Floats, term_means: Floats, term_deviations: Floats, rmse: float
) -> tuple[float, Floats]:
    """Return the intercept that preserves the target's `mean`, and the rounded `coefficients`."""
    max_effect = float(np.abs(coefficients * term_deviations).max(initial=0))
    tolerance = ROUNDING_TOLERANCE * max(rmse, 1e-3 * max_effect, 1e-12 * abs(mean))
    margins = np.minimum(tolerance / np.maximum(term_deviations, 1e-300), np.abs(coefficients) / 10)
    rounded = np.array(list(map(_round_within, coefficients.tolist(), margins.tolist())))
    # The RMSE of a skewed target can be many times its mean. The lower bound is for a mean near 0.
    intercept_margin = float(np.clip(MAX_MEAN_BIAS * abs(mean), tolerance / 100, tolerance / 4))
    return _round_within(float(mean - rounded @ term_means), intercept_margin), rounded


def _round_within(value: float, margin: float) -> float:
    return find_shortest_decimal(value - margin, value, value + margin)
