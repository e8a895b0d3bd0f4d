"""The best model that a search has found at each size."""

from __future__ import annotations

import math
from dataclasses import dataclass

from forestrules.core.arrays import Floats
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.candidates import Candidate
from forestrules.core.selection.distil.model import Model
from forestrules.core.selection.distil.moves.search import MoveSearch


@dataclass(frozen=True)
class SizeBudget:
    """The unit of size. If it counts rules, each condition has a penalty instead."""

    counts_rules: bool
    condition_penalty: float = 0
    min_rate: float = 0  # steps that gain less per unit of size are mostly noise, and get a faster search

    def get_size(self, n_conditions: int) -> int:
        return 1 if self.counts_rules else n_conditions

    def get_penalty(self, rule: Candidate) -> float:
        return rule.penalty + self.condition_penalty * rule.n_conditions


@dataclass(frozen=True, eq=False)
class ModelSnapshot:
    """The stored part of a model."""

    cost: float  # the loss plus the penalties of its rules
    loss: float
    rules: tuple[Candidate, ...]
    n_conditions: int
    parameters: Floats
    importances: Floats

    @classmethod
    def from_model(cls, model: Model | ModelSnapshot, cost: float = 0) -> ModelSnapshot:
        n_conditions = sum(rule.n_conditions for rule in model.rules)
        return cls(cost, model.loss, model.rules, n_conditions, model.parameters, model.importances)


class BestModelsBySize:
    def __init__(self, search: MoveSearch, budget: SizeBudget) -> None:
        self.search, self.budget = search, budget
        self.best: dict[int, ModelSnapshot] = {}
        self.final: dict[int, ModelSnapshot] = {}  # kept as they were when passed, however far the search then goes
        self.max_size = 0  # that the search has reached at the end of a step

    def measure_model(
        self, model: Model | ModelSnapshot, paid: frozenset[int] = frozenset()
    ) -> tuple[int, float, frozenset[int]]:
        """Return the model's size, its cost, and the columns that it tests or that are in `paid`."""
        entered = paid.union([column for rule in model.rules for column, _ in rule.body])
        cost = model.loss + sum(map(self.budget.get_penalty, model.rules)) + self.search.compute_entry_penalty(entered)
        return sum(self.budget.get_size(rule.n_conditions) for rule in model.rules), cost, entered

    def keep(self, model: Model | ModelSnapshot, size: int, cost: float) -> None:
        if size not in self.best or cost < self.best[size].cost:
            self.best[size] = ModelSnapshot.from_model(model, cost)

    def consider(self, model: Model | ModelSnapshot) -> int:
        """Store `model` if it is the best of its size, and return that size."""
        size, cost, _ = self.measure_model(model)
        self.keep(model, size, cost)
        return size

    def finalize_below(self, reached: int) -> None:
        self.max_size = max(self.max_size, reached)
        self.final = {size: record for size, record in self.best.items() if size < reached - config.LAG} | self.final

    def get_cost_within(self, size: int) -> float:
        """Return the cost of the largest model within `size`; -inf if there is none."""
        return next(
            (self.best[smaller_size].cost for smaller_size in range(size, -1, -1) if smaller_size in self.best),
            -math.inf,
        )

    def compute_front(self) -> list[ModelSnapshot]:
        """Return the Pareto front of size and loss."""
        front = list[ModelSnapshot]()
        for _, record in sorted((self.best | self.final).items()):
            front += [record] if not front or record.loss < front[-1].loss else []
        return front
