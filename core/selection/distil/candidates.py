"""Turn the bodies that the search finds into simplified rules that satisfy the user's constraints."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial, reduce
from operator import and_

import numpy as np

from forestrules.core.arrays import Bools, Floats, Ints, pack_bits
from forestrules.core.fitting.losses import UP
from forestrules.core.rules.antecedents import Antecedents
from forestrules.core.rules.conditions import Condition, Op, SlopeRange, merge_conditions
from forestrules.core.rules.ruleset import RuleSet
from forestrules.core.rules.scoring import ADDITIVE_REGRESSOR
from forestrules.core.rules.similarity import MIN_JACCARD_INDEX, are_similar
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import BinnedDataset, Body, Test, pack_bodies
from forestrules.core.selection.distil.binning import MISSING_BIN, BinnedColumn, complement_mask, decode_condition
from forestrules.core.selection.distil.knots import RISE, Knots, is_slope
from forestrules.core.selection.distil.penalties import Penalties, measure_bodies
from forestrules.core.selection.distil.sampling import SearchSample
from forestrules.core.selection.problem import SelectionProblem


@dataclass(frozen=True, eq=False)
class Slope:
    attribute: int
    span: SlopeRange
    units: Floats  # (rows,) the multiplier of its weight
    length: float  # attribute units per unit of the multiplier

    def overlaps(self, other: Slope) -> bool:
        is_shared = max(self.span.low, other.span.low) < min(self.span.high, other.span.high)
        return self.attribute == other.attribute and is_shared


@dataclass(frozen=True, eq=False)
class Candidate:
    conditions: tuple[Condition, ...]
    head: int
    coverage_bits: bytes = field(repr=False)  # a bit for each row of the sample
    training: int = field(repr=False)  # a bit for each training row
    n_conditions: int
    penalty: float = 0
    body: Body = ()  # none for a pinned rule, whose conditions are the user's
    slope: Slope | None = field(default=None, repr=False)

    @property
    def is_pinned(self) -> bool:
        return not self.body

    @cached_property
    def attributes(self) -> set[int]:
        return {condition.attribute for condition in self.conditions}

    @cached_property
    def n_training(self) -> int:
        return self.training.bit_count()

    @property
    def rows(self) -> Ints:
        return _unpack_rows(self.coverage_bits)


def _unpack_rows(covers: bytes) -> Ints:
    return np.unpackbits(np.frombuffer(covers, np.uint8), bitorder="little").view(bool).nonzero()[0].astype(np.uint32)


class CandidatePool:
    def __init__(
        self,
        problem: SelectionProblem,
        sample: SearchSample,
        columns: list[BinnedColumn],
        knots: dict[int, Knots],
        penalties: Penalties,
    ) -> None:
        self.knots, self.slope = knots, cache(partial(build_slope, sample.columns))
        self.problem, self.sample, self.columns, self.penalties = problem, sample, columns, penalties
        self.dataset = BinnedDataset.from_values(columns, sample.columns)
        self.all_rows, self.training = (1 << len(sample.support)) - 1, (1 << sample.n_training) - 1
        self.n_bytes = -(-len(sample.support) // 64) * 8
        self.has_missing = (self.dataset.by_column == MISSING_BIN).any(axis=1).tolist()
        self.passing, self.condition = cache(self._evaluate_test), cache(self._decode_test)
        self.lift, self.unit_multipliers = cache(self._sum_lifts), np.ones(len(sample.support))
        self.get_candidate, self.rows = cache(self._build_candidate), lru_cache(256)(self._find_rows)

    def build_pinned(self) -> list[Candidate]:
        def covers(conditions: Sequence[Condition]) -> int:
            tests = (
                _pack_mask(condition.matches(self.sample.columns[condition.attribute])) for condition in conditions
            )
            return reduce(and_, tests, self.all_rows)

        pins = self.problem.constraints.pins
        heads = [UP] * len(pins) if pins.schema.is_regression else pins.heads.tolist()
        return [
            self._create_candidate(pin.conditions, head, covers(pin.conditions))
            for pin, head in zip(pins, heads, strict=True)
        ]

    def get_multipliers(self, body: Body) -> Floats:
        """Return each row's multiplier of a rule's weight, for rows that the rule matches."""
        slope = self.find_slope(map(self.condition, body))
        return slope.units if slope else self.unit_multipliers

    def find_slope(self, conditions: Iterable[Condition]) -> Slope | None:
        return next(
            (self.slope(condition.attribute, condition.span) for condition in conditions if condition.span), None
        )

    def mirror_rule(self, body: Body, head: int) -> tuple[Body, int] | None:
        """Return the equivalent rule for the other class: with two classes, one test equals the opposite test for the
        other.
        """
        if self.sample.n_heads != 2 or len(body) != 1 or self.has_missing[body[0][0]] or is_slope(body[0]):
            return None
        ((column, mask),) = body
        return ((column, complement_mask(self.columns[column], mask)),), 1 - head

    def find_conjunction(self, rules: Sequence[Candidate], index: int, max_length: int) -> tuple[int, Candidate | None]:
        """Return the index of the rule whose conjunction with `rules[index]` keeps most of both lifts, and that AND."""
        rule, best_fraction = rules[index], config.MIN_MERGED_LIFT
        best: tuple[int, Body] = index, ()
        for other_index, other in enumerate(() if self.sample.is_regression else rules):
            body = tuple(sorted({*rule.body, *other.body}))
            if other.head == rule.head and other_index != index and other.body and len(body) <= max_length:
                max_lift = max(self.lift(rule.body, rule.head), self.lift(other.body, rule.head), 1e-9)
                if (fraction := self.lift(body, rule.head) / max_lift) > best_fraction:
                    best_fraction, best = fraction, (other_index, body)
        return best[0], self.get_candidate(best[1], rule.head)

    def is_duplicate(self, rule: Candidate, others: Sequence[Candidate]) -> bool:
        """Check whether `rule` nearly duplicates one of `others`, or lists some of the labels that one of
        them lists."""
        for label_list in (condition for condition in rule.conditions if len(condition.codes) > 1):
            lists = (
                condition.codes
                for other in others
                for condition in other.conditions
                if condition.attribute == label_list.attribute
            )
            if any(
                len(codes) > 1 and codes != label_list.codes and set(codes) & set(label_list.codes) for codes in lists
            ):
                return True
        return any(self._are_similar(rule, other) for other in others)

    def _are_similar(self, rule: Candidate, other: Candidate) -> bool:
        n_rows, is_same_class = self.sample.n_training, rule.head == other.head
        if rule.slope or other.slope:
            if not (rule.slope and other.slope and rule.slope.overlaps(other.slope)):
                return False
            is_same_class = True  # overlapping slopes must not cancel each other either
        elif other.is_pinned and self.problem.train.schema.is_regression:
            is_same_class = 2 * (rule.training ^ other.training).bit_count() < n_rows  # the pin's sign is free
        if rule.training == other.training:
            return True
        if not is_same_class and self.sample.n_heads > 2:
            return False
        min_overlap = (
            config.DISJOINT_JACCARD_INDEX if rule.attributes.isdisjoint(other.attributes) else MIN_JACCARD_INDEX
        )
        n_shared = (rule.training & other.training).bit_count()
        differing = rule.n_training + other.n_training - 2 * n_shared
        either = differing + n_shared if is_same_class else n_rows
        if (differing if is_same_class else n_rows - differing) > (1 - min_overlap) * either + 1:
            return False  # a fast exit for most pairs
        shared, size, other_size = np.array([n_shared, rule.n_training, other.n_training])
        return bool(
            are_similar(shared, size, other_size, np.array(is_same_class), n_rows, self.sample.n_heads, min_overlap)
        )

    def _build_candidate(self, body: Body, head: int) -> Candidate | None:
        """Build the candidate; None if the rule is vacuous or not allowed."""
        body = self._remove_redundant_tests(self._merge_tests(body))
        if not body or not self._compute_coverage(body) & self.training:
            return None
        if any(is_slope(test) and [column for column, _ in body].count(test[0]) > 1 for test in body):
            return None  # a slope that starts with a jump is hard to read
        for tests, its_head in sorted(
            filter(None, [(body, head), self.mirror_rule(body, head)]), key=self._rank_readability
        ):
            conditions = merge_conditions(map(self.condition, tests))  # an attribute may have several columns
            if conditions and self._is_allowed(conditions, its_head):
                return self._create_candidate(conditions, its_head, self._compute_coverage(tests), tests)
        return None

    def _create_candidate(
        self, conditions: tuple[Condition, ...], head: int, covers: int, body: Body = ()
    ) -> Candidate:
        size, penalty = (
            sum(condition.size for condition in conditions),
            self._compute_penalty(body, head) if body else 0,
        )
        return Candidate(
            conditions,
            head,
            covers.to_bytes(self.n_bytes, "little"),
            covers & self.training,
            size,
            penalty,
            body,
            self.find_slope(conditions),
        )

    def _compute_penalty(self, body: Body, head: int) -> float:
        """Return the body's penalty, without the base and entry penalties."""
        bodies, coverages = pack_bodies([body], len(body)), np.array([self.compute_coverage_fraction(body)])
        lifts, no_entry = np.array([self.lift(body, head)]), np.zeros(len(self.columns))
        return float(measure_bodies(self.dataset, self.penalties, no_entry, bodies, coverages, lifts)[1][0])

    def _rank_readability(self, rule: tuple[Body, int]) -> tuple[bool, bool, bool]:
        """Rank equivalent rules by readability: `=` before `!=`, low coverage before high, and the positive class
        first.
        """
        body, head = rule
        return (
            self.condition(body[0]).op is Op.NOT_IN,
            self.compute_coverage_fraction(body) >= config.LOW_COVERAGE,
            head != self.problem.constraints.positive,
        )

    def _merge_tests(self, body: Body) -> Body:
        masks: dict[tuple[int, int], int] = {}
        for position, (column, mask) in enumerate(body):
            key = column, -1 if self.dataset.n_listable[column] >= 0 else position
            masks[key] = masks.get(key, mask) & mask
        return tuple(sorted({(column, mask) for (column, _), mask in masks.items()}))

    def _remove_redundant_tests(self, body: Body) -> Body:
        """Drop each test that the other tests imply on the training rows."""
        covered = self._compute_coverage(body) & self.training
        for test in body:
            others = tuple(other for other in body if other != test)
            body = others if self._compute_coverage(others) & self.training == covered and not is_slope(test) else body
        return body

    def _is_allowed(self, conditions: tuple[Condition, ...], head: int) -> bool:
        train, constraints = self.problem.train, self.problem.constraints
        if not len(constraints.bans) and not constraints.min_support and not constraints.trends:
            return True
        rule = RuleSet.create_voting(
            train.schema, Antecedents.from_conditions([conditions]), np.array([head]), train.class_weights
        )
        if train.schema.is_regression:
            rule = replace(
                rule,
                heads=np.array([0]),
                weights=np.array([1.0 if head == UP else -1.0]),
                model_type=ADDITIVE_REGRESSOR,
            )
        return bool(constraints.allows(rule)[0])

    def _compute_coverage(self, body: Body) -> int:
        return reduce(and_, map(self.passing, body), self.all_rows)

    def compute_coverage_fraction(self, body: Body) -> float:
        return (self._compute_coverage(body) & self.training).bit_count() / self.sample.n_training

    def _sum_lifts(self, body: Body, head: int) -> float:
        return float(self.sample.lifts[head].take(self._find_rows(body)).sum())

    def _find_rows(self, body: Body) -> Ints:
        return _unpack_rows(self._compute_coverage(body).to_bytes(self.n_bytes, "little"))

    def _evaluate_test(self, test: Test) -> int:
        column, mask = test
        if is_slope(test):
            return self.all_rows
        return _pack_mask((mask >> np.arange(MISSING_BIN + 1) & 1).astype(bool).take(self.dataset.by_column[column]))

    def _decode_test(self, test: Test) -> Condition:
        column, mask = test
        return (
            self.knots[column].build_condition(mask) if is_slope(test) else decode_condition(self.columns[column], mask)
        )


def build_slope(columns: Floats, attribute: int, span: SlopeRange) -> Slope:
    units = span.compute_multipliers(columns[attribute])
    length = (float(np.ptp(units)) or span.high - span.low) / RISE
    return Slope(attribute, span, units / length, length)


def _pack_mask(holds: Bools) -> int:
    return int.from_bytes(pack_bits(holds).tobytes(), "little")
