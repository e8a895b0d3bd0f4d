"""Score slopes as `projection` scores tests: by their Newton gain after the present rules are projected out.

A slope is linear between knots, so it is a sum of hat functions, and one pass over the rows serves all of them.
"""

from functools import lru_cache

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.compiled import kernel
from forestrules.core.fitting.losses import DOWN, UP
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import Body, Test
from forestrules.core.selection.distil.candidates import CandidatePool
from forestrules.core.selection.distil.knots import FIRST_MASK, PAIRS, RISE, WINDOWS
from forestrules.core.selection.distil.model import Model
from forestrules.core.selection.distil.moves.moves import NEW_RULE

N_KNOTS = len(WINDOWS)


class SlopeSearch:
    def __init__(self, candidates: CandidatePool, trends: Ints) -> None:
        """Tabulate the slopes. A column whose trend is 1 may only slope up, and one with -1 down."""
        self.candidates, self.columns = candidates, np.array(list(candidates.knots), np.int64)
        self.trends, self.sums = trends[self.columns], lru_cache(8)(self._compute_sums)
        self.knot_positions = np.zeros((len(candidates.sample.support), len(self.columns)))  # of the rows, in knots
        self.heights = np.zeros((len(self.columns), len(PAIRS), N_KNOTS))  # of each slope at the knots
        self.bends = np.full((len(self.columns), len(PAIRS)), np.inf)
        for index, knots in enumerate(candidates.knots.values()):
            values = np.nan_to_num(candidates.sample.columns[knots.attribute], nan=knots.middle)
            self.knot_positions[:, index] = np.interp(values, knots.values, np.arange(N_KNOTS))
            for pair, span in enumerate(knots.spans):
                if span.low < span.high and span not in knots.spans[:pair]:
                    self.heights[index, pair] = RISE * span.compute_multipliers(knots.values) / (span.high - span.low)
                    self.bends[index, pair] = knots.bend_counts[pair]

    def find_best(
        self, model: Model, prefix: Body, head: int, replaced: int, penalties: Floats
    ) -> tuple[list[Test], Floats, Floats]:
        """Return the best slopes under `prefix`, at most one per column: their tests, gains and initial parameters."""
        descent, hessian, responses = self.sums(model, prefix)
        parameters, lost = model.parameters, 0.0
        if replaced != NEW_RULE:
            old = model.output_count + replaced
            direction, response = model.covariance[old] / model.covariance[old, old], responses[..., old]
            descent = descent + response * (parameters[old] / model.covariance[old, old])
            hessian = hessian + response**2 / model.covariance[old, old]
            responses = responses - response[..., np.newaxis] * direction
            parameters, lost = parameters - parameters[old] * direction, float(model.importances[replaced])
        sign = -1 if head == DOWN else 1
        gains = descent**2 / (2 * hessian) - lost
        is_free = (self.trends != -sign) & ~np.isin(self.columns, [column for column, _ in prefix])
        variance = 2 * max(0.0, model.loss) / model.objective.targets[0].sum()
        bend_penalty = config.BEND_PENALTY * self.candidates.penalties.base + config.BEND_NULL_GAIN * variance
        net = gains - self.bends * bend_penalty - penalties[self.columns, np.newaxis]
        net[(sign * descent <= 0) | ~is_free[:, np.newaxis]] = -np.inf
        indices = np.flatnonzero(net.max(axis=1) > -np.inf)
        best = indices, net[indices].argmax(axis=1)
        weights = (descent[best] / hessian[best])[:, np.newaxis]
        tests = list(zip(self.columns[indices].tolist(), (FIRST_MASK - best[1]).tolist(), strict=True))
        return tests, gains[best], np.hstack([parameters - weights * responses[best], np.abs(weights)])

    def _compute_sums(self, model: Model, prefix: Body) -> tuple[Floats, Floats, Floats]:
        """Return, per column and pair of knots, the descent, the projected Hessian and the parameters' response."""
        descent, products, cross = _accumulate_hat_sums(
            self.knot_positions, self.candidates.rows(prefix), *model.get_head_derivatives(UP), model.row_groups
        )
        cross = cross[..., : len(model.parameters)]
        responses = cross @ model.covariance
        products -= responses @ cross.transpose(0, 2, 1)
        hessian = (self.heights @ products * self.heights).sum(axis=2).clip(min=0) + model.objective.ridge
        return np.einsum("cpk,ck->cp", self.heights, descent), hessian, self.heights @ responses


@kernel
def _accumulate_hat_sums(
    knot_positions: Floats, rows: Ints, descent: Floats, hessian: Floats, cross: Floats, cells: Ints
) -> tuple[Floats, Floats, Floats]:
    """For each column's hat functions: their descent, their Hessian, and their cross terms with the parameters."""
    n_columns, size = knot_positions.shape[1], cross.shape[1]
    descents, products = np.zeros((n_columns, N_KNOTS)), np.zeros((n_columns, N_KNOTS, N_KNOTS))
    crosses, direction = np.zeros((n_columns, N_KNOTS, size)), np.zeros(size)
    for row in rows:
        for parameter in range(np.uint64(size)):
            direction[parameter] = hessian[row] * cross[cells[row], parameter]
        for column in range(np.uint64(n_columns)):
            left = np.uint64(min(knot_positions[row, column], N_KNOTS - 2))
            right, rise = left + np.uint64(1), knot_positions[row, column] - left
            for knot, height in ((left, 1 - rise), (right, rise)):
                descents[column, knot] += height * descent[row]
                products[column, knot, left] += height * (1 - rise) * hessian[row]
                products[column, knot, right] += height * rise * hessian[row]
                for parameter in range(np.uint64(size)):
                    crosses[column, knot, parameter] += height * direction[parameter]
    return descents, products, crosses
