"""The rule sets of every size from one selection run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from forestrules.core import formatting
from forestrules.core.arrays import Floats, Ints, compute_offsets
from forestrules.core.data.dataset import Dataset
from forestrules.core.fitting.objective import FittingSample
from forestrules.core.rules.decision import Cutoff
from forestrules.core.rules.ruleset import RuleSet
from forestrules.core.rules.size import Size
from forestrules.core.rules.views.rendering import render_html_table


@dataclass(frozen=True, eq=False, repr=False)
class RulePath(ABC):
    """Rule sets of 0 to `len(path)` rules, ready to take with `at`, with no refit.

    Each is a step of the path, and draws its rules from `candidates`.
    """

    train: Dataset
    candidates: RuleSet
    # A number of rules, or a function that computes it on first use. None is the whole path.
    suggestion: int | Callable[[Any], int] | None = field(default=None, kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    # Converted to a probability on the training rows at each size.
    cutoff: Cutoff | None = field(default=None, kw_only=True)
    is_truncated: bool = field(default=False, kw_only=True)  # by a time limit
    fitting_sample: FittingSample | None = field(default=None, kw_only=True)  # what edited rules are refitted to
    # If this path is optimal only for numbers of conditions: selects one that is also optimal for numbers of rules.
    select_by_rules: Callable[[], RulePath] | None = field(default=None, kw_only=True)

    @abstractmethod
    def __len__(self) -> int: ...

    def __repr__(self) -> str:
        return f"<RulePath: up to {formatting.format_count(len(self), 'rule')}, {self.suggested:,} suggested>"

    def _repr_html_(self) -> str:
        sizes = sorted(
            {*np.geomspace(1, max(1, len(self)), 12).round().astype(int).clip(max=len(self)), self.suggested}
        )
        path = self._path_by_rules or self
        counts = path.n_conditions[np.arange(len(self) + 1).clip(max=len(path))]
        rows = [[f"{k:,}", f"{counts[k]:,}", "suggested" * int(k == self.suggested)] for k in sizes]
        caption = f"A path of up to {formatting.format_count(len(self), 'rule')}; take any size with .at()."
        return render_html_table(caption, [["Maximum rules", "Conditions", ""], *rows]) + self.at()._repr_html_()

    def add_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def at(self, size: Size | int | str | None = None, *, conditions: int | None = None) -> RuleSet:
        """Return the rule set of one size; by default the suggested one.

        Parameters
        ----------
        size : int, "auto" or "all", optional
            The maximum number of rules.
        conditions : int, optional
            The maximum total number of conditions, instead of `size`.
        """
        parsed = Size.parse(size, conditions)
        path = self if parsed.unit in ("auto", "conditions") else self._path_by_rules or self
        return path.get_step(parsed.find_step(path))

    @cached_property
    def _path_by_rules(self) -> RulePath | None:
        return self.select_by_rules() if self.select_by_rules else None

    def get_step(self, step: int) -> RuleSet:
        rules = self.get_unmeasured_step(step)
        rules = rules.with_cutoff(self.cutoff, self.train) if self.cutoff else rules
        return rules.measure_on(self.train) if rules.covered is None else rules

    def get_unmeasured_step(self, step: int) -> RuleSet:
        return self.candidates.take(self.get_rule_indices(step))

    @cached_property
    def suggested(self) -> int:
        """The suggested number of rules, chosen from the training rows alone."""
        rule_count = self.suggestion(self) if callable(self.suggestion) else self.suggestion
        return len(self) if rule_count is None else min(rule_count, len(self))

    @abstractmethod
    def get_rule_indices(self, step: int) -> Ints:
        """Return the indices in `candidates` of the rules at `step`."""

    @abstractmethod
    def get_used_indices(self, largest: int) -> Ints:
        """Return the indices of the candidates that occur in rule sets of up to `largest` rules."""

    @property
    @abstractmethod
    def n_rules(self) -> Ints:
        """The number of rules at each step."""

    @property
    @abstractmethod
    def n_conditions(self) -> Ints:
        """The number of conditions at each step."""

    def truncate(self, largest: int) -> Self:
        """Return a path without training rows that has at least the steps of up to `largest` rules."""
        return replace(self, train=self.train.take([]), fitting_sample=None)

    def detach(self) -> Self:
        """Return the path with measured rules and no reference to its forest, ready to store or send."""
        return replace(self, candidates=self.candidates.measure_on(self.train), suggestion=self.suggested)


@dataclass(frozen=True, eq=False, repr=False)
class OrderedPath(RulePath):
    """A path on which each step appends one candidate to the previous step."""

    order: Ints
    n_pinned: int = 0

    def __len__(self) -> int:
        return len(self.order)

    def get_rule_indices(self, step: int) -> Ints:
        return self.order[:step]

    def get_used_indices(self, largest: int) -> Ints:
        return self.order[:largest]

    @property
    def n_rules(self) -> Ints:
        return np.arange(len(self) + 1)

    @cached_property
    def n_conditions(self) -> Ints:
        return compute_offsets(self.candidates.antecedents.n_conditions[self.order])

    def truncate(self, largest: int) -> Self:
        return replace(self._replace_candidates(self.get_unmeasured_step(largest)), train=self.train.take([]))

    def detach(self) -> Self:
        return replace(self._replace_candidates(self.at(len(self))), suggestion=self.suggested)

    def _replace_candidates(self, rules: RuleSet) -> Self:
        candidates = replace(rules, antecedents=replace(rules.antecedents, leaves=None))
        return replace(self, candidates=candidates, order=np.arange(len(rules)))


@dataclass(frozen=True, eq=False)
class PathStep:
    """The rules, weights and base scores at one step of a `RefittedPath`."""

    rule_indices: Ints
    weights: Floats
    base: Floats


@dataclass(frozen=True, eq=False, repr=False)
class RefittedPath(RulePath):
    """A path on which each step has its own rules and weights."""

    by_rules: Sequence[PathStep]  # step k has at most k rules
    by_conditions: Sequence[PathStep] = ()  # the best rule set for each number of conditions, ascending from 0

    def __len__(self) -> int:
        return len(self.by_rules) - 1

    @cached_property
    def steps(self) -> Sequence[PathStep]:
        return *self.by_rules, *self.by_conditions

    def get_rule_indices(self, step: int) -> Ints:
        return self.steps[step].rule_indices

    def get_used_indices(self, largest: int) -> Ints:
        return np.unique(
            np.concatenate([stage.rule_indices for stage in self.steps if len(stage.rule_indices) <= largest])
        )

    def get_unmeasured_step(self, step: int) -> RuleSet:
        return replace(super().get_unmeasured_step(step), weights=self.steps[step].weights, base=self.steps[step].base)

    @property
    def n_rules(self) -> Ints:
        return np.array([len(stage.rule_indices) for stage in self.steps])

    @cached_property
    def n_conditions(self) -> Ints:
        counts = self.candidates.antecedents.n_conditions
        return np.array([counts[stage.rule_indices].sum() for stage in self.steps])
