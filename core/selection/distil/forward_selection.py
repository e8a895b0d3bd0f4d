"""Floating forward selection: take the step with the highest gain per unit of size, then improve at no greater size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.best_models import BestModelsBySize, SizeBudget
from forestrules.core.selection.distil.binned_dataset import unpack_body
from forestrules.core.selection.distil.candidates import Candidate
from forestrules.core.selection.distil.model import Model, fit_model
from forestrules.core.selection.distil.moves.beam import NO_GAIN
from forestrules.core.selection.distil.moves.moves import NEW_RULE, Moves
from forestrules.core.selection.distil.moves.search import MoveSearch


class SizedModel(NamedTuple):
    model: Model
    size: int
    cost: float  # the loss plus the penalties of its rules
    entered: frozenset[int]  # the columns that it tests

    def compute_rate(self, smaller: SizedModel) -> float:
        """Return the reduction of the cost per unit of size; an increase is not divided."""
        return min(gain := smaller.cost - self.cost, gain / (self.size - smaller.size))


class Proposals(NamedTuple):
    """Moves, with their estimated effects."""

    moves: Moves
    gains: Floats  # the reduction of the cost
    size_increases: Ints

    @property
    def rates(self) -> Floats:
        """As `SizedModel.compute_rate`; NO_GAIN for a move that does not increase the size."""
        rates = np.minimum(self.gains, self.gains / np.maximum(self.size_increases, 1))
        return np.where(self.size_increases > 0, rates, NO_GAIN)


class ForwardSelector:
    """Grows a whole model, or the part of one that has `heads`, with the `others` fixed."""

    def __init__(
        self,
        search: MoveSearch,
        start: Model,
        budget: SizeBudget,
        heads: Iterable[int] = (),
        others: Sequence[Candidate] = (),
    ) -> None:
        self.search, self.candidates, self.budget, self.others = search, search.candidates, budget, others
        self.paid = frozenset(column for rule in others for column, _ in rule.body)
        self.records = BestModelsBySize(search, budget)
        self.rate = 0.0  # what the last step gained for each unit of size
        heads = heads or np.flatnonzero(start.objective.targets[: self.candidates.sample.n_heads].any(axis=1)).tolist()
        self.heads = dict.fromkeys(heads, np.inf)
        self.revision_rates: dict[Candidate, float] = {}  # the best rate when last revised, from the stalest rule on
        self.is_exhausted, self.n_poor_steps = not search.longest, 0  # without columns there is no move
        self._take(self._measure(start))

    @property
    def size(self) -> int:
        return self.current.size

    @property
    def latest(self) -> Model:
        return self.current.model

    def estimate_next_rate(self) -> float:
        """Estimate the next step's gain per unit of size."""
        return float(self._propose_growth(list(self.heads)).rates.max(initial=NO_GAIN))

    def step(self) -> bool:
        """Add a rule or a condition; return False if none reduces the loss."""
        ranked = sorted(self.heads, key=lambda head: -self.heads[head])  # by the rate when each was last searched
        n_first = max(config.HEADS_PER_STEP if self._is_thorough else 1, list(self.heads.values()).count(np.inf))
        self.search.admit(self.current.entered, self._label_penalty)
        attempts = (ranked[:n_first], 1), (ranked[n_first:], 1), (ranked, config.LAST_WIDENING)
        for heads, widening in () if self.is_exhausted else attempts:
            if heads and (larger := self._grow(self._propose_growth(heads, widening))):
                self._take(larger)
                self.n_poor_steps = 0 if self.rate >= self.budget.min_rate else self.n_poor_steps + 1
                self.improve()
                if (best := self.records.best[self.size]).cost < self.current.cost - config.MIN_PROGRESS:
                    self._take(self._measure(fit_model(self.latest.objective, best.rules, best.parameters)))
                self.records.finalize_below(self.size)
                return True
        self.is_exhausted = True
        return False

    def improve(self) -> None:
        """Revise the rules that are due, until none improves, and drop any rule that is redundant."""
        if not self._is_thorough:
            return
        tracked = [rule for rule in self.revision_rates if rule in self.latest.rules]
        promising = sorted(tracked, key=lambda rule: -self.revision_rates[rule])[:1]
        are_few = len(tracked) <= config.MAX_FULLY_REVISED_RULES and not self.budget.counts_rules
        due = list(dict.fromkeys([*promising, *(tracked if are_few else tracked[:1])]))
        while True:
            while better := self._prune():
                self._take(better)
            rules = self.latest.rules
            due = [rule for rule in due if rule in rules]
            due += [rule for rule in rules if rule.body and rule not in self.revision_rates]
            while due and not (better := self._revise_rule(rules.index(due.pop()))):
                pass
            if not better:
                return
            due = [rule for rule in due if rule in self.revision_rates]
            self._take(better)

    @property
    def _is_thorough(self) -> bool:
        return self.n_poor_steps < config.MAX_POOR_STEPS

    @property
    def _label_penalty(self) -> float:
        return self.budget.condition_penalty if self.budget.counts_rules else self.rate

    def _measure(self, model: Model) -> SizedModel:
        return SizedModel(model, *self.records.measure_model(model, self.paid))

    def _take(self, sized: SizedModel) -> None:
        self.current, self.revisions = sized, list[Moves]()
        # The last entries, at the index NEW_RULE, are for a move that removes no rule.
        self.rule_penalties = np.array([*map(self.budget.get_penalty, sized.model.rules), 0.0])
        self.rule_sizes = np.array([*(self.budget.get_size(rule.n_conditions) for rule in sized.model.rules), 0])
        self.search.admit(sized.entered, self._label_penalty)
        self.records.keep(sized.model, sized.size, sized.cost)

    def _estimate_effects(self, batches: Iterable[Moves]) -> Proposals:
        moves = Moves.concatenate(list(batches))
        n_conditions, penalties = self.search.measure_moves(moves)
        penalties += self.budget.condition_penalty * n_conditions - self.rule_penalties[moves.replaced]
        sizes = np.ones_like(n_conditions) if self.budget.counts_rules else n_conditions
        return Proposals(moves, moves.gains - penalties, sizes - self.rule_sizes[moves.replaced])

    def _propose_growth(self, heads: list[int], widening: int = 1) -> Proposals:
        """Propose new rules for `heads`, together with the revisions that were found for the current model."""
        batches = list(self.revisions)
        for head in heads:
            proposals = self._estimate_effects(
                self.search.propose_rules(self.latest, head, self._is_thorough, widening)
            )
            self.heads[head] = float(proposals.rates.max(initial=NO_GAIN))
            batches.append(proposals.moves)
        return self._estimate_effects(batches)

    def _grow(self, proposals: Proposals) -> SizedModel | None:
        now, rates = self.current, proposals.rates
        order = np.argsort(-rates, kind="stable")[: np.count_nonzero(rates > NO_GAIN)]
        improving = (
            new
            for new in self._refit_moves(proposals.moves, order)
            if new.size > now.size and new.model.loss < now.model.loss - config.MIN_GAIN
        )
        larger = list(islice(improving, config.N_REFITTED if self._is_thorough else 1))
        for new in larger:
            self.records.keep(new.model, new.size, new.cost)
        if best := max(larger, key=lambda new: new.compute_rate(now), default=None):
            self.rate = max(0.0, best.compute_rate(now))
        return best

    def _compute_surpluses(self, gains: Floats, size_increases: Ints) -> Floats:
        """Return a positive value for a better model of the same size, or a smaller one that beats any so far."""
        surpluses = np.where(size_increases > 0, -1, gains - config.MIN_PROGRESS)
        for index in np.flatnonzero(size_increases < 0).tolist():
            surpluses[index] -= self.current.cost - self.records.get_cost_within(self.size + int(size_increases[index]))
        return surpluses

    def _is_better(self, new: SizedModel) -> bool:
        gains, size_increases = np.array([self.current.cost - new.cost]), np.array([new.size - self.size])
        return bool(self._compute_surpluses(gains, size_increases)[0] > 0)

    def _prune(self) -> SizedModel | None:
        model = self.latest
        indices = [index for index, rule in enumerate(model.rules[:-1]) if not rule.is_pinned]
        gains = self.rule_penalties[indices] - model.importances[indices]
        surpluses = self._compute_surpluses(gains, -self.rule_sizes[indices])
        if surpluses.max(initial=0) <= 0:
            return None
        smaller = self._measure(model.replace_rule(indices[surpluses.argmax()]))
        return smaller if self._is_better(smaller) else None

    def _revise_rule(self, index: int) -> SizedModel | None:
        proposals = self._estimate_effects(self.search.propose_revisions(self.latest, index))
        self.revisions.append(proposals.moves)
        self.revision_rates.pop(rule := self.latest.rules[index], None)
        self.revision_rates[rule] = float(proposals.rates.max(initial=NO_GAIN))
        surpluses = self._compute_surpluses(proposals.gains, proposals.size_increases)
        promising = np.argsort(-surpluses, kind="stable")[: np.count_nonzero(surpluses > 0)]
        refitted = islice(self._refit_moves(proposals.moves, promising), config.N_REFITTED)
        return next(filter(self._is_better, chain(refitted, self._merge_rule(index))), None)

    def _merge_rule(self, index: int) -> Iterator[SizedModel]:
        """Yield the model in which a rule and its best partner are replaced by their conjunction, if that is promising.

        One Newton step underestimates a rare, pure conjunction, so the search first adds its tests as separate rules.
        """
        model = self.latest
        partner_index, merged = self.candidates.find_conjunction(model.rules, index, self.search.longest)
        indices = [other for other in range(len(model.rules)) if other not in (index, partner_index)]
        remaining = [model.rules[other] for other in indices]
        if merged and not self.candidates.is_duplicate(merged, [*remaining, *self.others]):
            intercepts, weights = model.parameters[: model.output_count], model.weights
            initial = np.concatenate([intercepts, weights[indices], [weights[index] + weights[partner_index]]])
            yield self._measure(fit_model(model.objective, (*remaining, merged), initial))

    def _refit_moves(self, moves: Moves, indices: Ints) -> Iterator[SizedModel]:
        """Yield the model after each of the moves at `indices`, skipping rules that are not allowed or duplicates."""
        model, seen = self.latest, set[tuple[object, ...]]()
        for index in indices.tolist():
            head, replaced, start = int(moves.heads[index]), int(moves.replaced[index]), moves.starts[index].copy()
            if replaced == NEW_RULE and start[-1] < config.MIN_WEIGHT / 2:
                continue  # the minimum weight would overshoot so far that the loss rose
            rule = self.candidates.get_candidate(unpack_body(moves.bodies[index]), head)
            if rule is None or (key := (rule.training, rule.slope, rule.head, replaced)) in seen:
                continue
            seen.add(key)
            remaining = (other for other_index, other in enumerate(model.rules) if other_index != replaced)
            if not self.candidates.is_duplicate(rule, [*remaining, *self.others]):
                if rule.head != head:  # its mirror image, so the base score takes over the weight
                    start[0] += model.objective.get_direction(head)[1] * start[-1]
                yield self._measure(model.replace_rule(None if replaced == NEW_RULE else replaced, rule, start))
