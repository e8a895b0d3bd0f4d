"""Convert fitted models to the steps of a path."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from forestrules.core.arrays import Floats
from forestrules.core.fitting.losses import SquaredLoss
from forestrules.core.fitting.objective import FittingSample, Objective
from forestrules.core.rules.antecedents import Antecedents
from forestrules.core.rules.conditions import Condition
from forestrules.core.rules.path import PathStep, RefittedPath
from forestrules.core.rules.rounding import round_coefficients
from forestrules.core.rules.ruleset import RuleSet
from forestrules.core.rules.scoring import ADDITIVE_CLASSIFIER, ADDITIVE_REGRESSOR
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.best_models import ModelSnapshot
from forestrules.core.selection.distil.candidates import Candidate
from forestrules.core.selection.distil.model import fit_model
from forestrules.core.selection.distil.sampling import SearchSample
from forestrules.core.selection.problem import SelectionProblem


class PathBuilder:
    def __init__(
        self, problem: SelectionProblem, objective: Objective, sample: SearchSample, pins: Sequence[Candidate]
    ) -> None:
        squared_loss = objective.loss if isinstance(objective.loss, SquaredLoss) else None
        self.fitting_sample = FittingSample(sample.columns, objective.targets, objective.ridge, squared_loss)
        self.objective, self.pins = objective, {pin: position for position, pin in enumerate(pins)}
        self.problem, self.numbers = problem, dict[tuple[tuple[Condition, ...], int], int]()
        self.occurs, self.notes = problem.train.class_weights > 0, sample.notes
        self.stage, self.moments = cache(self._build_step), cache(self._compute_moments)

    def build_path(
        self,
        by_rules: Sequence[ModelSnapshot],
        by_conditions: Sequence[ModelSnapshot],
        default: ModelSnapshot | None = None,
    ) -> RefittedPath:
        """Build the path. `default` replaces the set with as many rules; without it, the largest set is suggested."""
        suggestion = len(by_rules) - 1
        if default is not None:
            suggestion = len(default.rules)
            by_rules = [*by_rules[:suggestion], default, *by_rules[suggestion + 1 :]]

        def build_step(record: ModelSnapshot) -> PathStep:
            return self.stage(
                record,
                len(record.rules)
                <= (config.MAX_REFITTED_DEFAULT_RULES if record is default else config.MAX_REFITTED_RULES),
            )

        stages, others = tuple(map(build_step, by_rules)), tuple(map(build_step, by_conditions))
        train, heads = self.problem.train, np.array([head for _, head in self.numbers], dtype=np.int32)
        bodies = Antecedents.from_conditions(body for body, _ in self.numbers)
        candidates = replace(
            RuleSet.create_voting(train.schema, bodies, heads, train.class_weights),
            model_type=ADDITIVE_REGRESSOR if train.schema.is_regression else ADDITIVE_CLASSIFIER,
        )
        return RefittedPath(
            train,
            candidates,
            stages,
            others,
            suggestion=suggestion,
            notes=self.notes,
            fitting_sample=self.fitting_sample,
        )

    def _build_step(self, record: ModelSnapshot, refits: bool) -> PathStep:
        """Pinned rules come first, then the most important. Scores have one decimal, and the lowest base is 0."""
        rules, (fitted, weights) = (
            record.rules,
            np.split(record.parameters, [len(record.parameters) - len(record.rules)]),
        )
        importances = self._compute_removal_losses(record) if refits and len(rules) > 1 else record.importances
        order = np.lexsort((-importances, np.array([self.pins.get(rule, np.inf) for rule in rules])))
        keys = [(rule.conditions, 0 if self.objective.is_regression else rule.head) for rule in rules]
        members = [self.numbers.setdefault(keys[i], len(self.numbers)) for i in order]
        if isinstance(self.objective.loss, SquaredLoss):
            start, coefficients = self._compute_coefficients(record, weights, self.objective.loss)
            return PathStep(np.array(members, dtype=np.int64), coefficients[order], np.array([start]))
        base = np.concatenate([np.zeros(len(self.occurs) - len(fitted)), fitted])
        base -= base[self.occurs].min()
        return PathStep(np.array(members, dtype=np.int64), weights[order].round(1), base.round(1) + 0.0)

    def _compute_coefficients(self, record: ModelSnapshot, weights: Floats, loss: SquaredLoss) -> tuple[float, Floats]:
        """Return the intercept and the coefficients, in the units of the target and of each slope's attribute."""
        direction = self.objective.get_direction
        steps = [direction(rule.head)[1] / (rule.slope.length if rule.slope else 1) for rule in record.rules]
        centres, deviations = np.reshape(list(map(self.moments, record.rules)), (-1, 2)).T
        error = loss.scale * math.sqrt(2 * max(0, record.loss) / self.objective.targets[0].sum())
        return round_coefficients(loss.origin, loss.scale * weights * steps, centres, deviations, error)

    def _compute_moments(self, rule: Candidate) -> tuple[float, float]:
        """Return the mean and the standard deviation of a rule's multiplier."""
        weights, rows = self.objective.targets[0], rule.rows
        units = np.zeros(len(weights))
        units[rows] = rule.slope.units[rows] * rule.slope.length if rule.slope else 1
        centre = float(np.average(units, weights=weights))
        return centre, math.sqrt(np.average((units - centre) ** 2, weights=weights))

    def _compute_removal_losses(self, record: ModelSnapshot) -> Floats:
        model = fit_model(self.objective, record.rules, record.parameters)
        return np.array([model.replace_rule(index).loss for index in range(len(record.rules))])
