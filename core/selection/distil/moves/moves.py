"""A batch of changes to a model, as parallel arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Floats, Ints

NEW_RULE = -1  # in `Moves.replaced`


class Moves(NamedTuple):
    """Each move adds one rule, and may remove another."""

    bodies: Ints  # (moves, tests, 2) see `pack_bodies`
    heads: Ints
    replaced: Ints  # the index of the removed rule, or NEW_RULE
    gains: Floats  # the estimated reduction of the loss
    coverages: Floats  # the fraction of the training rows that the rule matches
    lifts: Floats  # the sum of `SearchSample.lifts` over its rows: positive if its class is more common in them
    starts: Floats  # (moves, parameters + 1) the parameters that the estimate assumes, with the new rule's last

    @classmethod
    def concatenate(cls, batches: Sequence[Moves]) -> Moves:
        return batches[0] if len(batches) == 1 else cls(*map(np.concatenate, zip(*batches, strict=True)))
