"""Grow a model of many classes by block coordinate descent: one class at a time, with the other scores fixed.

One class against the rest is a small binary problem, so the cost of a step does not depend on the number of rules.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from forestrules.core.arrays import Floats
from forestrules.core.fitting.losses import LogLoss
from forestrules.core.fitting.objective import OFFSET_STEP, Objective, compute_penalty
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.best_models import ModelSnapshot, SizeBudget
from forestrules.core.selection.distil.candidates import Candidate
from forestrules.core.selection.distil.forward_selection import ForwardSelector
from forestrules.core.selection.distil.model import Model, fit_model


@dataclass(eq=False)
class _Block:
    """The part of the model that determines one class's score."""

    rules: tuple[Candidate, ...]
    parameters: Floats  # the base score, then the weights
    importances: Floats


class ClasswiseSelector:
    def __init__(self, joint: ForwardSelector) -> None:
        """Continue from where the joint selection has stopped."""
        self.search, self.budget, self.records = joint.search, joint.budget, joint.records
        self.is_exhausted, self.rate, self.n_poor_steps = joint.is_exhausted, joint.rate, joint.n_poor_steps
        self.objective, self.size = joint.latest.objective, joint.size
        self.masses, heads = self.objective.targets.sum(axis=0), range(joint.latest.output_count)
        self.revision_rates = [
            {rule: rate for rule, rate in joint.revision_rates.items() if rule.head == head} for head in heads
        ]
        self._split(joint.latest)
        self.rates = np.array(
            [self._create_selector(head).estimate_next_rate() if head in joint.heads else -np.inf for head in heads]
        )

    def step(self) -> bool:
        """Add a rule or a condition; return False if none reduces the loss."""
        while not self.is_exhausted:
            head, before = int(self.rates.argmax()), self.size
            selector = self._create_selector(head)
            if not selector.budget.counts_rules:
                selector.improve()  # which also finds the conditions that could be added to its rules
            if selector.step():
                if selector.rate < config.STALE_RATE * np.delete(self.rates, head).max():
                    self.rates[head] = selector.rate
                    continue
                self._take(head, selector)
                # Offsets are rounded, so two classes could otherwise undo each other's changes for ever.
                if self.size > before or self.records.best[self.size].rules is self.latest.rules:
                    return True
            self.rates[head] = -np.inf
            self.is_exhausted = self.rates.max() == -np.inf
        return False

    def _split(self, model: Model) -> None:
        scores, heads = model.scores.take(model.row_groups, axis=1), np.array([rule.head for rule in model.rules])
        self.odds, self.fits = np.exp(scores), (self.objective.targets * scores).sum(axis=1)
        self.latest, self.blocks = ModelSnapshot.from_model(model), list[_Block]()
        for head, base in enumerate(model.parameters[: model.output_count]):
            indices = np.flatnonzero(heads == head)
            rules = tuple(model.rules[index] for index in indices)
            self.blocks.append(_Block(rules, np.append(base, model.weights[indices]), model.importances[indices]))

    def _create_selector(self, head: int) -> ForwardSelector:
        block, class_targets = self.blocks[head], self.objective.targets[head]
        rest = self.odds[:head].sum(axis=0) + self.odds[head + 1 :].sum(axis=0)
        offsets = np.rint(-np.log(rest) / OFFSET_STEP) * OFFSET_STEP
        objective = Objective(
            LogLoss(2), np.array([self.masses - class_targets, class_targets]), self.objective.ridge, offsets
        )
        budget = self.budget
        if not budget.counts_rules and self.size > config.MAX_SHORT_RULE_SIZE:
            budget = SizeBudget(True, self.search.penalties.base, budget.min_rate)
        others = [rule for other in self.blocks if other is not block for rule in other.rules]
        selector = ForwardSelector(
            self.search, fit_model(objective, block.rules, block.parameters), budget, [head], others
        )
        selector.revision_rates, selector.rate, selector.n_poor_steps = (
            self.revision_rates[head],
            self.rate,
            self.n_poor_steps,
        )
        return selector

    def _take(self, head: int, selector: ForwardSelector) -> None:
        model, self.rate, self.n_poor_steps = selector.latest, selector.rate, selector.n_poor_steps
        self.blocks[head] = _Block(model.rules, model.parameters, model.importances)
        self.rates[head] = selector.estimate_next_rate()
        scores = model.scores[0].take(model.row_groups) - model.objective.offsets
        self.odds[head], self.fits[head] = np.exp(scores), (self.objective.targets[head] * scores).sum()
        rules = tuple(rule for block in self.blocks for rule in block.rules)
        bases = [block.parameters[0] for block in self.blocks]
        parameters = np.concatenate([bases, *(block.parameters[1:] for block in self.blocks)])
        loss = (self.masses * np.log(self.odds.sum(axis=0))).sum() - self.fits.sum()
        self.latest = ModelSnapshot(
            0,
            float(loss) + compute_penalty(parameters, len(bases), self.objective.ridge)[0],
            rules,
            sum(rule.n_conditions for rule in rules),
            parameters,
            np.concatenate([block.importances for block in self.blocks]),
        )
        self.size = self.records.consider(self.latest)
        self.records.finalize_below(self.size)
