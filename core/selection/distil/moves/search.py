"""Propose changes to a model: a new rule, or a condition added to a rule, dropped from it or replaced."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.fitting.losses import DOWN, UP
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import Body, Test, pack_bodies
from forestrules.core.selection.distil.candidates import CandidatePool
from forestrules.core.selection.distil.knots import is_slope
from forestrules.core.selection.distil.model import Model
from forestrules.core.selection.distil.moves.beam import Residuals, search_beam
from forestrules.core.selection.distil.moves.moves import NEW_RULE, Moves
from forestrules.core.selection.distil.moves.projection import (
    QuadraticLoss,
    ReplacedRule,
    Restrictions,
    find_best_moves,
)
from forestrules.core.selection.distil.moves.slopes import SlopeSearch
from forestrules.core.selection.distil.penalties import measure_bodies


class MoveSearch:
    def __init__(self, candidates: CandidatePool, interaction_tests: Sequence[Test] = ()) -> None:
        """New rules are also searched under each of `interaction_tests`, which need have no gain alone."""
        self.candidates, self.dataset, self.penalties = candidates, candidates.dataset, candidates.penalties
        self.penalized_columns = frozenset(np.flatnonzero(self.penalties.entry).tolist())
        constraints, attributes = candidates.problem.constraints, [column.attribute for column in candidates.columns]
        self.longest = min(constraints.max_conditions or config.DEFAULT_MAX_CONDITIONS, 2 * len(attributes))
        self.breadths = np.array([*config.BREADTHS, *config.BREADTHS[-1:] * self.longest][: self.longest])
        self.prefixes: list[Body] = [(), *((test,) for test in interaction_tests if self.longest > 1)]
        self.pack_prefix = cache(lambda prefix: pack_bodies([prefix], self.longest)[0])
        trends = np.array([constraints.trends.get(attribute, 0) for attribute in attributes], dtype=np.int64)
        self.trends = [trends if head == constraints.positive else -trends for head in range(candidates.sample.n_heads)]
        self.slopes, support = SlopeSearch(candidates, trends), candidates.sample.support
        min_support = max(constraints.min_support, support[: candidates.sample.n_training].min()) * (1 - 1e-9)
        self.support_limits = support, float(support.sum()), float(min_support)
        # Near copies of a banned rule could fill a whole beam, so each of its attributes is also left out in turn.
        banned = sorted(constraints.bans.antecedents.attributes.intersection(attributes))
        self.exclusions = [
            np.zeros(len(attributes)),
            *(np.where(np.equal(attributes, attribute), np.inf, 0) for attribute in banned),
        ]
        self.admit((), 0)

    def admit(self, entered: Collection[int], label_penalty: float) -> None:
        """Set the columns whose entry penalty is paid, and the gain that each further label in a list needs."""
        self.unpaid_penalties = self.penalties.entry.copy()
        self.unpaid_penalties[list(entered)] = 0
        self.test_penalties, self.label_penalty = self.penalties.condition + self.unpaid_penalties, float(label_penalty)

    def compute_entry_penalty(self, columns: Collection[int]) -> float:
        """Return the penalty that is paid once, however many rules test a column."""
        return float(
            sum(self.penalties.entry[column] for column in sorted(self.penalized_columns.intersection(columns)))
        )

    def measure_moves(self, moves: Moves) -> tuple[Ints, Floats]:
        """Return each new rule's number of conditions, and its penalty, including entry penalties that are unpaid."""
        return measure_bodies(
            self.dataset, self.penalties, self.unpaid_penalties, moves.bodies, moves.coverages, moves.lifts
        )

    def propose_rules(self, model: Model, head: int, is_thorough: bool = True, widening: int = 1) -> Iterator[Moves]:
        descent, hessian, _ = model.get_head_derivatives(head)
        no_replacement = ReplacedRule(NEW_RULE, 0, np.zeros(model.scores.shape[1]), 0.0, 0.0)
        residuals = self._build_residuals(model, (), descent, hessian)
        for exclusion in self.exclusions:
            penalties = self.test_penalties + exclusion
            for prefix in self.prefixes:
                max_length = 1 if prefix else self.longest if is_thorough else len(config.BREADTHS)
                rows, breadths = self.candidates.rows(prefix), widening * self.breadths[:max_length]
                suffixes, _ = search_beam(self.dataset, penalties, self.trends[head], rows, residuals, breadths)
                yield self._score_suffixes(model, prefix, head, suffixes, no_replacement)
            yield from self._propose_slopes(model, (), head, [NEW_RULE], penalties)

    def propose_revisions(self, model: Model, index: int) -> Iterator[Moves]:
        rule, (sides, excess) = model.rules[index], model.compute_toggle_costs(index)
        parameter = model.output_count + index
        for body, head in filter(None, [(rule.body, rule.head), self.candidates.mirror_rule(rule.body, rule.head)]):
            (descent, hessian, _), rows = model.get_head_derivatives(head), self.candidates.rows(body)
            row_hessians, signed = hessian.take(rows), excess * (-sides if head == rule.head else sides)
            total = -float((row_hessians * signed.take(model.row_groups.take(rows))).sum())
            replaced = ReplacedRule(index, parameter, signed, total, float(model.ridges[parameter]))
            if len(body) < self.longest:
                columns = self._rank_columns(body, head, self._build_residuals(model, body, descent, hessian, rows))
                yield self._propose_last_tests(model, body, head, columns, replaced)
                for direction in (DOWN, UP):
                    yield from self._propose_slopes(model, body, direction, [NEW_RULE, index], self.test_penalties)
            if head == rule.head:
                # To first order, the descent once the rule is gone and the base score has made up for it.
                row_hessians = row_hessians * self.candidates.get_multipliers(body).take(rows)
                descent = descent - hessian * (model.weights[index] * row_hessians.sum() / (hessian.sum() + 1e-9))
                descent[rows] += model.weights[index] * row_hessians
                for column, mask in body:
                    rest = tuple(test for test in body if test != (column, mask))
                    columns = self._rank_columns(rest, head, self._build_residuals(model, rest, descent, hessian))
                    yield self._propose_last_tests(model, rest, head, [column, *columns], replaced)
                    yield from self._propose_slopes(model, rest, head, [index], self.test_penalties)

    def _build_residuals(
        self, model: Model, body: Body, descent: Floats, hessian: Floats, rows: Ints | None = None
    ) -> Residuals:
        """Return the residuals for one more test in `body`, with the common score of `rows`, or all rows, refitted."""
        if any(map(is_slope, body)):
            descent, hessian = descent * (units := self.candidates.get_multipliers(body)), hessian * units**2
        total = (hessian if rows is None else hessian.take(rows)).sum() + 1e-9
        return Residuals(descent, hessian, total, model.objective.ridge, model.objective.damping)

    def _propose_slopes(
        self, model: Model, prefix: Body, head: int, replaced_indices: list[int], penalties: Floats
    ) -> Iterator[Moves]:
        """Propose slopes under the tests `prefix`, to replace each of the rules at `replaced_indices`."""
        for index in replaced_indices if self.candidates.knots and not any(map(is_slope, prefix)) else ():
            tests, gains, starts = self.slopes.find_best(model, prefix, head, index, penalties)
            count, coverage = len(tests), self.candidates.compute_coverage_fraction(prefix)
            bodies = pack_bodies([(*prefix, test) for test in tests], self.longest)
            yield Moves(
                bodies,
                np.full(count, head),
                np.full(count, index),
                gains,
                np.full(count, coverage),
                np.ones(count),
                starts,
            )

    def _rank_columns(self, body: Body, head: int, residuals: Residuals) -> list[int]:
        """Return the most promising columns for one more test."""
        rows, breadths = self.candidates.rows(body), np.array([config.N_ALTERNATIVES])
        suffixes, _ = search_beam(self.dataset, self.test_penalties, self.trends[head], rows, residuals, breadths)
        return list(suffixes[:, 0, 0].tolist())

    def _propose_last_tests(
        self, model: Model, prefix: Body, head: int, columns: list[int], replaced: ReplacedRule
    ) -> Moves:
        suffixes = pack_bodies([((column, 0),) for column in dict.fromkeys(columns)], 1)
        return self._score_suffixes(model, prefix, head, suffixes, replaced)

    def _score_suffixes(self, model: Model, prefix: Body, head: int, suffixes: Ints, replaced: ReplacedRule) -> Moves:
        around = QuadraticLoss(
            head,
            *model.get_head_derivatives(head),
            model.row_groups,
            model.parameters,
            model.covariance,
            model.objective.ridge,
            model.objective.damping,
            self.candidates.get_multipliers(prefix),
        )
        restrictions = Restrictions(
            self.trends[head], self.candidates.sample.lifts[head], *self.support_limits, self.label_penalty
        )
        tests, rows = self.pack_prefix(prefix), self.candidates.rows(prefix)
        return Moves(
            *find_best_moves(self.dataset, self.penalties, restrictions, tests, rows, suffixes, around, replaced)
        )
