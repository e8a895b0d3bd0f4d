"""The binned rows that the search runs on, and the encoding of tests on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forestrules.core.arrays import Floats, Ints
from forestrules.core.compiled import kernel
from forestrules.core.selection.distil.binning import BinnedColumn, NominalColumn

Test = tuple[int, int]  # a column, and the mask of its bins that pass
Body = tuple[Test, ...]
UNUSED = -1  # the column of the positions that pad a body in an array


class BinnedDataset(NamedTuple):
    by_row: NDArray[np.uint8]  # (rows, columns)
    by_column: NDArray[np.uint8]  # (columns, rows)
    widths: Ints  # (columns,)
    n_listable: Ints  # (columns,) the bins that stand for one label each; -1 for numbers

    @classmethod
    def from_values(cls, columns: Sequence[BinnedColumn], values: Floats) -> BinnedDataset:
        """Bin `values`, of shape (attributes, rows)."""
        bins = np.empty((len(columns), values.shape[1]), np.uint8)
        for column_bins, column in zip(bins, columns, strict=True):
            column_bins[:] = column.assign_bins(values[column.attribute])
        return cls(
            np.ascontiguousarray(bins.T),
            bins,
            np.array([column.width for column in columns], np.int64),
            np.array([len(column.codes) if isinstance(column, NominalColumn) else -1 for column in columns], np.int64),
        )


def pack_bodies(bodies: Sequence[Body], length: int) -> Ints:
    """Return the columns and masks of `bodies`, of shape (bodies, length, 2)."""
    padded = [(*body, *((UNUSED, 0),) * (length - len(body))) for body in bodies]
    return np.array(padded, np.int64).reshape(len(bodies), length, 2)


def unpack_body(tests: Ints) -> Body:
    return tuple((column, mask) for column, mask in tests.tolist() if column != UNUSED)


@kernel
def filter_rows(rows: Ints, bins: NDArray[np.uint8], mask: int) -> Ints:
    matches, count = np.empty(len(rows), np.uint32), np.uint64(0)
    for row in rows:
        matches[count] = row
        count += np.uint64((mask >> np.int64(bins[row])) & 1)
    return matches[:count]
