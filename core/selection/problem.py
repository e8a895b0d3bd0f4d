"""The inputs of a selection, with the cached intermediate results that several methods use."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from forestrules.core.arrays import Floats
from forestrules.core.data.dataset import Dataset, ensure_dataset
from forestrules.core.data.schema import NO_TARGET
from forestrules.core.data.statistics import record_statistics
from forestrules.core.errors import InputError
from forestrules.core.evaluation.thesis.diagnosis import Diagnosis
from forestrules.core.rules.extraction import extract_rules
from forestrules.core.rules.ruleset import RuleSet
from forestrules.core.selection.constraints import Constraints
from forestrules.core.selection.covering.votes import Votes
from forestrules.core.selection.decision_config import build_decision, build_decision_config
from forestrules.core.selection.options import Options
from forestrules.core.trees.ensemble import Forest

NO_OPTIONS = Options()
# The sizes at which the path will be read: that in the options; also any number of conditions; or also of rules.
PathSizes = Literal["requested", "conditions", "all"]


@dataclass(frozen=True, eq=False)
class SelectionProblem:
    forest: Forest
    train: Dataset  # aligned to the forest; the target is what the rules are to predict
    class_costs: Floats  # the weight multiplier of each class
    constraints: Constraints
    sizes: PathSizes = "all"

    @classmethod
    def create(cls, forest: Forest, train: Dataset, options: Options = NO_OPTIONS) -> SelectionProblem:
        forest = forest.adapt_to(ensure_dataset(train))
        if options.fit_to == "forest":
            train = relabel_with_forest(forest, train)
        train = replace(train.match_schema(forest.schema).take_training_rows(), table=None)
        train = replace(train, schema=record_statistics(train.schema, train.columns))
        forest = forest.adopt_notation(train).align_thresholds(train)
        if (schema := record_statistics(forest.schema, train.columns)) is not forest.schema:
            forest = replace(forest, schema=schema)
        return cls(
            forest, train, _compute_class_costs(forest, train, options), Constraints.from_options(options, train)
        )

    def needs_rule_counts(self, options: Options) -> bool:
        """Return whether the path must be optimal for numbers of rules, for which `distil` runs a second search."""
        return self.sizes == "all" or options.max_rules is not None or options.size.unit not in ("auto", "conditions")

    @cached_property
    def weighted(self) -> Dataset:
        """The training rows, each weighted by the cost of its class."""
        return replace(self.train, weights=self.train.weights * self.class_costs[self.train.y])

    @property
    def class_weights(self) -> Floats:
        """The cost-weighted class weights. If costs make two classes equal, the more frequent still wins a tie."""
        weights = self.train.class_weights
        return weights if (self.class_costs == 1).all() else weights * (self.class_costs + 1e-12)

    def apply_constraints(self, candidates: RuleSet) -> RuleSet:
        return self.constraints.apply(replace(candidates, class_weights=self.class_weights))

    @cached_property
    def leaf_rules(self) -> RuleSet:
        return self.apply_constraints(extract_rules(self.forest))

    def diagnose(self, test: Dataset) -> Diagnosis:
        return Diagnosis(self.forest, self.leaf_rules, self.train, test)

    @cached_property
    def votes(self) -> Votes:
        return Votes.from_rules(self.leaf_rules, self.weighted)


def relabel_with_forest(forest: Forest, data: Dataset) -> Dataset:
    """Return `data` with the forest's predictions as its target."""
    rows = ensure_dataset(data).match_schema(forest.schema, classes=False)
    labelled = rows
    if data.schema != forest.schema and data.schema.target != NO_TARGET:
        with suppress(InputError):  # imitating a forest needs no target, so the last column may be anything
            labelled = data.match_schema(forest.schema)
    if forest.schema.is_regression:
        true = labelled.target_values if rows.true_target_values is None else rows.true_target_values
        return replace(
            rows, y=np.zeros(len(rows), np.int32), target_values=forest.predict(rows), true_target_values=true
        )
    return replace(
        rows, y=forest.predict_codes(rows).astype(np.int32), true_y=labelled.y if rows.true_y is None else rows.true_y
    )


def _compute_class_costs(forest: Forest, train: Dataset, options: Options) -> Floats:
    """Return the costs, normalised to preserve the total row weight."""
    weights = train.class_weights
    costs = np.array(
        build_decision(options, train, build_decision_config(options, train, forest)).costs or [1.0] * len(weights)
    )
    return costs * (weights.sum() / (costs * weights).sum())
