"""Beam search for promising bodies. It is fast because it scores each one as if there were no other rules."""

from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.compiled import kernel
from forestrules.core.selection.distil.binned_dataset import UNUSED, BinnedDataset, filter_rows
from forestrules.core.selection.distil.binning import IS_MISSING, MISSING_BIN, N_BINS

NO_GAIN = -1e300


class Residuals(NamedTuple):
    descent: Floats  # (rows,) the negative gradient
    hessian: Floats  # (rows,)
    total: float  # the Hessian of the rows whose common score is refitted too
    ridge: float
    damping: float


@kernel
def search_beam(
    dataset: BinnedDataset, penalties: Floats, trends: Ints, rows: Ints, residuals: Residuals, breadths: Ints
) -> tuple[Ints, Floats]:
    """Return the best bodies within `rows`, `breadths` of each length, and their gains less their `penalties`.

    A column whose trend is 1 may only be bounded from below, and one with -1 from above.
    """
    descent, hessian, total, ridge, damping = residuals
    n_columns, n_bodies = len(dataset.widths), 1
    for breadth in breadths:
        n_bodies += breadth
    bodies, parents = np.full((n_bodies, len(breadths), 2), UNUSED), np.full(n_bodies, 0)
    body_gains, paid, checksums = np.zeros(n_bodies), np.zeros(n_bodies), np.zeros(n_bodies)
    histograms, body_rows = np.empty((n_bodies - breadths[-1], n_columns * N_BINS, 2)), [rows] * n_bodies
    # The best further test of each body on each column.
    gains, masks = np.zeros(n_bodies * n_columns), np.full(n_bodies * n_columns, 0)
    test_checksums = np.zeros(n_bodies * n_columns)
    first, end = 0, 1  # the bodies to lengthen
    for length in range(len(breadths)):
        last = min(end, first + breadths[length])
        for body in range(first, last):
            parent, sums = parents[body], histograms[body]
            counted = rows
            if length:
                bins, mask = dataset.by_column[bodies[body, length - 1, 0]], bodies[body, length - 1, 1]
                counted = body_rows[body] = filter_rows(body_rows[parent], bins, mask)
                if 2 * len(counted) > len(body_rows[parent]):  # the sibling has fewer rows
                    counted = filter_rows(body_rows[parent], bins, ~mask)
            _accumulate_histograms(dataset.by_row, counted, descent, hessian, sums)
            for cell in range(len(sums) if len(counted) != len(body_rows[body]) else 0):
                sums[cell, 0] = histograms[parent, cell, 0] - sums[cell, 0]
                sums[cell, 1] = histograms[parent, cell, 1] - sums[cell, 1]
            for column in range(n_columns):
                slot = body * n_columns + column
                gain, masks[slot], test_checksums[slot] = _find_best_test(
                    sums,
                    column * N_BINS,
                    dataset.widths[column],
                    dataset.n_listable[column],
                    trends[column],
                    total,
                    ridge,
                    damping,
                )
                gains[slot] = gain - paid[body] - penalties[column]
        slots, first = (first * n_columns, last * n_columns), end
        while end < first + breadths[length] and slots[0] < slots[1]:
            best = slots[0]
            for slot in range(*slots):
                best = slot if gains[slot] > gains[best] else best
            if gains[best] <= NO_GAIN:
                break
            body_gains[end], gains[best], parent, is_new = gains[best], NO_GAIN, best // n_columns, True
            for other in range(1, end):  # the same sum means the same rows, reached another way
                is_new = is_new and abs(checksums[other] - test_checksums[best]) > 1e-10 * abs(checksums[other])
            if is_new:
                for position in range(length):
                    bodies[end, position, 0] = bodies[parent, position, 0]
                    bodies[end, position, 1] = bodies[parent, position, 1]
                bodies[end, length, 0], bodies[end, length, 1], parents[end] = best % n_columns, masks[best], parent
                paid[end], checksums[end] = paid[parent] + penalties[best % n_columns], test_checksums[best]
                end += 1
    return bodies[1:end], body_gains[1:end]


@kernel
def _accumulate_histograms(bins: Ints, rows: Ints, descent: Floats, hessian: Floats, sums: Floats) -> None:
    for index in range(len(sums)):
        sums[index, 0] = sums[index, 1] = 0
    for row in rows:
        first, second = descent[row], hessian[row]
        for column in range(np.uint64(bins.shape[1])):
            cell = column * np.uint64(N_BINS) + np.uint64(bins[row, column])
            sums[cell, 0] += first
            sums[cell, 1] += second


@kernel
def _find_best_test(
    sums: Floats, first: int, width: int, n_listable: int, trend: int, total: float, ridge: float, damping: float
) -> tuple[float, int, float]:
    """Return the best test's gain, its mask, and a checksum of its rows. A nominal test names one label."""
    best, every, all_descent, all_hessian = (NO_GAIN, 0, 0.0), (1 << width) - 1, 0.0, 0.0
    for bin_index in range(first, first + width):
        all_descent, all_hessian = all_descent + sums[bin_index, 0], all_hessian + sums[bin_index, 1]
    whole, inverse = all_hessian + sums[first + MISSING_BIN, 1], 1 / total

    def choose_better(
        best: tuple[float, int, float], descent: float, hessian: float, mask: int
    ) -> tuple[float, int, float]:
        divisor = 2 * (max(0.0, hessian * (1 - hessian * inverse)) + ridge + damping * abs(descent))
        if descent * abs(descent) > best[0] * divisor and 1e-9 < hessian < whole - 1e-9:
            return descent * abs(descent) / divisor, mask, descent + hessian
        return best

    best = choose_better(best, sums[first + MISSING_BIN, 0], sums[first + MISSING_BIN, 1], IS_MISSING)
    descent, hessian, mask = 0.0, 0.0, 0
    for bin_index in range(width - 1 if n_listable < 0 else n_listable):
        if n_listable >= 0:
            descent, hessian, mask = 0.0, 0.0, 0
        descent, hessian, mask = (
            descent + sums[first + bin_index, 0],
            hessian + sums[first + bin_index, 1],
            mask | 1 << bin_index,
        )
        if trend <= 0:
            best = choose_better(best, descent, hessian, mask)
        if trend >= 0:
            best = choose_better(best, all_descent - descent, all_hessian - hessian, every & ~mask)
    return best
