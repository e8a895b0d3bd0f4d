"""The selector: grows a model by conditions, and suggests a size. On request it grows a second one, by rules."""

from collections.abc import Iterator

from forestrules.core.rules.path import RefittedPath
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.best_models import ModelSnapshot, SizeBudget
from forestrules.core.selection.distil.classwise import ClasswiseSelector
from forestrules.core.selection.distil.forward_selection import ForwardSelector
from forestrules.core.selection.distil.model import Model
from forestrules.core.selection.distil.moves.search import MoveSearch
from forestrules.core.selection.distil.path_builder import PathBuilder
from forestrules.core.selection.distil.preparation import prepare_search
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import SelectionProblem


def select_by_distillation(problem: SelectionProblem, options: Options) -> Iterator[RefittedPath]:
    search, model = prepare_search(problem, options)
    pins, pinned = search.candidates.build_pinned(), [ModelSnapshot.from_model(model)]
    path_builder = PathBuilder(problem, model.objective, search.candidates.sample, pins)
    yield path_builder.build_path(pinned, pinned)
    for pin in pins:
        model = model.replace_rule(None, pin)
        pinned.append(ModelSnapshot.from_model(model))
        yield path_builder.build_path(pinned, pinned)
    is_in_conditions = options.size.unit == "conditions"
    max_rules = None if is_in_conditions and options.max_rules is None else options.rule_limit
    by_conditions, steps = _Growth(search, model, counts_rules=False), pinned.copy()
    by_rules = _Growth(search, model, counts_rules=True) if problem.needs_rule_counts(options) else None
    min_rules, min_conditions = config.DEFAULT_RULE_LIMIT, config.DEFAULT_CONDITION_LIMIT + config.LAG
    if is_in_conditions:
        min_rules, min_conditions = 0, int(options.size.value) + config.LAG
    elif problem.sizes == "requested" and by_rules is None:
        min_rules = min_conditions = 0
    while max_rules is None or len(steps) <= max_rules:
        size = len(steps)
        by_conditions.grow_past(min(min_conditions, 2 * size + config.LAG))  # in stages, to report progress
        by_conditions.resolve_default(size)
        larger = by_conditions.find_front_model(size) if by_rules is None else by_rules.grow_to_rules(size)
        if larger is None:
            by_conditions.grow_past(min_conditions)
            by_conditions.resolve_default(max_rules or config.MAX_RULES)
        default, front = by_conditions.default, by_conditions.selector.records.compute_front()
        if larger or size <= len(default.rules):
            steps.append(by_conditions.bound_conditions(larger or steps[-1]))
        front = [record for record in front if options.max_rules in (None, "all") or len(record.rules) <= size]
        yield path_builder.build_path(steps, pinned[:-1] + front, default if len(default.rules) <= size else None)
        has_enough_rules = is_in_conditions or size >= min(max(min_rules, len(default.rules)), config.MAX_RULES)
        if len(steps) == size or (max_rules is None and has_enough_rules and by_conditions.has_passed(min_conditions)):
            return


class _Growth:
    """One search, which advances only as far as it is asked to. Its results do not depend on how far that is."""

    def __init__(self, search: MoveSearch, start: Model, counts_rules: bool) -> None:
        self.base_penalty = search.penalties.base
        budget = SizeBudget(counts_rules, counts_rules * self.base_penalty, config.POOR_RATE * self.base_penalty)
        self.selector: ForwardSelector | ClasswiseSelector = ForwardSelector(search, start, budget)
        self.max_joint_size = config.DEFAULT_RULE_LIMIT if counts_rules else config.DEFAULT_CONDITION_LIMIT + config.LAG
        self.default = self.selector.records.best[self.selector.size]  # the best set so far under the base penalty

    def has_passed(self, size: int) -> bool:
        return self.selector.is_exhausted or self.selector.size > size

    def grow_past(self, size: int) -> None:
        while not self.has_passed(size):
            self._step()

    def grow_to_rules(self, rule_count: int) -> ModelSnapshot | None:
        """Return the best set of `rule_count` rules. Going one rule further can lead back to a better set."""
        self.grow_past(rule_count)
        return self.selector.records.best.get(rule_count)

    def find_front_model(self, rule_count: int) -> ModelSnapshot | None:
        """Return the best set so far with at most `rule_count` rules; None if no set can have that many."""
        front = self.selector.records.compute_front()
        if self.selector.is_exhausted and all(len(record.rules) < rule_count for record in front):
            return None
        return [record for record in front if len(record.rules) <= rule_count][-1]

    def bound_conditions(self, record: ModelSnapshot) -> ModelSnapshot:
        """Replace a set that has fewer rules than the default but more conditions, by one of this search."""
        while not self._is_default_final and self.default.n_conditions < record.n_conditions:
            self._step()
        if len(record.rules) < len(self.default.rules) and record.n_conditions > self.default.n_conditions:
            front = self.selector.records.compute_front()
            return [other for other in front[: front.index(self.default)] if len(other.rules) <= len(record.rules)][-1]
        return record

    def resolve_default(self, max_rules: int) -> None:
        """Search until the default is final, or has more than `max_rules` rules."""
        while not self._is_default_final and len(self.default.rules) <= max_rules:
            self._step()

    @property
    def _is_default_final(self) -> bool:
        return (
            self.selector.is_exhausted or self.selector.records.max_size > self.default.n_conditions + config.LOOK_AHEAD
        )

    def _step(self) -> None:
        """Switch to classwise selection if there are many classes, since a joint step slows down as the model grows."""
        selector, was_final = self.selector, self._is_default_final
        if isinstance(selector, ForwardSelector) and selector.latest.output_count > config.MAX_JOINT_CLASSES:
            is_large = (
                selector.size > self.max_joint_size or selector.latest.objective.targets.size > config.MAX_JOINT_SCORES
            )
            self.selector = ClasswiseSelector(selector) if is_large else selector
        self.selector.step()
        if not was_final:
            front = self.selector.records.compute_front()
            self.default = min(front, key=lambda record: record.cost + self.base_penalty * record.n_conditions)
