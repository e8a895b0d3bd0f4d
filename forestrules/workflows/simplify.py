"""The main job: select rules on all rows, and estimate the whole procedure's performance on held-out rows."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import numpy as np

from forestrules.core.arrays import Floats
from forestrules.core.compiled import warm_up
from forestrules.core.data.dataset import Dataset
from forestrules.core.errors import Cancelled
from forestrules.core.evaluation.drift import has_drift
from forestrules.core.evaluation.estimate import Evaluation
from forestrules.core.evaluation.folds import FoldScores
from forestrules.core.evaluation.importance import compute_permutation_importances
from forestrules.core.evaluation.thesis.curves import Curves, RandomBand
from forestrules.core.formatting import format_count
from forestrules.core.messages import suggest_options
from forestrules.core.rules.path import RulePath
from forestrules.core.rules.ruleset import RuleSet
from forestrules.core.rules.similarity import compute_stability
from forestrules.core.selection.decision_config import build_decision, build_decision_config, uses_model_costs
from forestrules.core.selection.problem import PathSizes, SelectionProblem
from forestrules.core.selection.run import select_rules
from forestrules.core.selection.suggestion import find_matching_auto_path, set_auto_size
from forestrules.core.trees.ensemble import Forest, TrainingConfig, TrainingMonitor
from forestrules.workflows.inputs import Inputs
from forestrules.workflows.loading import count_available_cores
from forestrules.workflows.new_forests import build_options_note
from forestrules.workflows.plan import EvaluationPlan, Plan, build_substitute_note
from forestrules.workflows.result import Result
from forestrules.workflows.settings import Settings
from forestrules.workflows.splits import DataSplit

POLL_SECONDS = 0.1
MAX_STABILITY_SIZE = 200
RANDOM_ORDERS = 5


@dataclass(frozen=True)
class Progress:
    fraction: float
    message: str
    get_partial_result: Callable[[], Result | None]
    path: RulePath | None  # once the rules are final, while the estimate follows


def run_simplification(
    inputs: Inputs,
    settings: Settings,
    *,
    report: Callable[[Progress], None] = lambda progress: None,
    stop: threading.Event | None = None,
    threads: int | None = None,
    diagnose: bool = False,
    forests: dict[int, Forest] | None = None,
    sizes: PathSizes = "all",
) -> Result:
    """Run a simplification. Setting `stop` returns the result so far, or raises `Cancelled` if there are no rules yet.

    With `diagnose`, the result has the curves that the measures of the thesis need. `forests` caches the
    forests that are trained, for another run on the same rows and folds. `sizes` are those at which the result will be
    read.
    """
    job = _SimplificationJob(
        inputs, settings, stop or threading.Event(), threads or count_available_cores(), diagnose, forests, sizes
    )
    with ThreadPoolExecutor(job.threads) as pool:
        try:
            pending: set[Future[None]] = {pool.submit(job.fit, job.final), pool.submit(warm_up)}
            pending |= {pool.submit(job.fit, fit) for fit in job.fits[1:]}
            while pending:
                report(
                    Progress(
                        job.fraction_done,
                        job.status_message,
                        job.build_result,
                        job.final.path if job.final.is_done else None,
                    )
                )
                finished, pending = wait(pending, POLL_SECONDS, FIRST_COMPLETED)
                for future in finished:
                    future.result()
        except BaseException:
            job.stop.set()
            raise
    if (result := job.build_result()) is None:
        raise Cancelled
    return result


@dataclass(eq=False)
class _SplitState:
    """The state of one split of the plan."""

    split: DataSplit
    training: TrainingMonitor
    forest: Forest | None = None
    path: RulePath | None = None
    scored: FoldScores | None = None
    diagnosed: tuple[Curves, Floats] | None = None
    is_done: bool = False
    has_ended: threading.Event = field(default_factory=threading.Event)  # done, cancelled or failed

    @property
    def fraction_done(self) -> float:
        """The completed fraction, of which training the forest is half."""
        if self.is_done:
            return 1
        return 0.5 if self.forest else 0.5 * self.training.n_done / max(1, self.training.n_trees)


class _SimplificationJob:
    def __init__(
        self,
        inputs: Inputs,
        settings: Settings,
        stop: threading.Event,
        threads: int,
        diagnose: bool,
        forests: dict[int, Forest] | None,
        sizes: PathSizes,
    ) -> None:
        self.inputs, self.settings, self.stop, self.threads, self.diagnose = inputs, settings, stop, threads, diagnose
        self.plan, self.forests, self.sizes = Plan.create(inputs, settings), forests, sizes
        self.fits = [_SplitState(split, TrainingMonitor(stop.is_set)) for split in self.plan.splits]
        self.final, self.scored_another_forest = self.fits[0], False
        self.pins: RuleSet | None = None
        self.importances: Floats | None = None
        self.test: Dataset | None = None
        self.decision_config = build_decision_config(settings, self.final.split.data, inputs.forest)
        if self.decision_config.positive is not None:  # otherwise a fold might take the other class as the rarer
            self.settings = replace(settings, positive=self.decision_config.classes[self.decision_config.positive])
        self.specified_settings, self.started = settings, time.monotonic()
        # If a typed size gives the suggested rules, the folds must choose their own sizes too.
        self._may_switch_to_auto = settings.size.is_count and len(self.fits) > 1
        self.size_is_final = threading.Event()

    def fit(self, fit: _SplitState) -> None:
        try:
            with suppress(Cancelled):
                self._fit(fit)
        finally:
            fit.has_ended.set()
            if fit is self.final:
                self.size_is_final.set()

    def _fit(self, fit: _SplitState) -> None:
        def on_step(path: RulePath) -> None:
            fit.path = path
            self._check_stop()

        self._check_stop()
        problem = self._build_problem(fit)
        fit.forest, self.pins = problem.forest, problem.constraints.pins
        options = self._build_options(fit)
        fit.path = path = select_rules(problem, options, on_step)
        if fit is self.final and self._may_switch_to_auto:
            if (auto_path := find_matching_auto_path(problem, options, path, self._check_stop)) is not None:
                self.settings, self.specified_settings = (
                    set_auto_size(self.settings),
                    set_auto_size(self.specified_settings),
                )
                fit.path = path = auto_path
            self.size_is_final.set()
        if fit.split.test:
            test = fit.split.test()
            if self.diagnose and (self.inputs.forest or problem.forest).leaves_are_votes:
                diagnosis = problem.diagnose(test)
                fit.diagnosed = (
                    diagnosis.compute_curves(path),
                    diagnosis.compute_random_accuracy(RANDOM_ORDERS, self.settings.seed),
                )
            fits_forest = self.settings.fit_to == "forest" or uses_model_costs(fit.forest, self.settings)
            costs = None if fits_forest else build_decision(self.settings, path.train, self.decision_config).costs
            fit.scored = FoldScores.compute(fit.forest, path, test, costs).add_rankings(path)
            if self.inputs.test and not self.scored_another_forest:
                self.test = replace(test.take_labelled(), table=None)
        if fit is self.final and self.settings.fit_to == "forest":
            self.importances = compute_permutation_importances(
                fit.forest.predict_proba, path.train, fit.forest.tested_attributes
            )
        if fit is not self.final:
            fit.forest, fit.path = None, path.truncate(MAX_STABILITY_SIZE)
        fit.is_done = True

    def _build_options(self, fit: _SplitState) -> Settings:
        """Return the options for `fit`. The final selection gets its part of a time limit, and the folds stop at its
        size.
        """
        if self._may_switch_to_auto and fit is not self.final:
            self.size_is_final.wait()
            self._check_stop()
        settings = self.settings
        if not settings.time_limit:
            return settings
        if fit is self.final:
            return replace(settings, time_limit=settings.time_limit / (1 + -(-(len(self.fits) - 1) // self.threads)))
        self.final.has_ended.wait()
        self._check_stop()
        path = self.final.path
        return replace(
            settings, time_limit=None, max_rules=len(path) if path and path.is_truncated else settings.max_rules
        )

    def _check_stop(self) -> None:
        if self.stop.is_set():
            raise Cancelled

    def _get_training_config(self, fit: _SplitState) -> TrainingConfig:
        training_config = self.inputs.build_training_config(self.settings)
        if fit is self.final:  # choosing the options happens once, so it is excluded from the time estimate
            self.started = time.monotonic()
        return training_config

    def _build_problem(self, fit: _SplitState) -> SelectionProblem:
        index, forests = self.fits.index(fit), {} if self.forests is None else self.forests
        # No fit follows the last, so it uses the threads that the others release.
        n_sharing = 1 if fit is self.fits[-1] else sum(not other.is_done for other in self.fits)
        problem = replace(fit.split, forest=fit.split.forest or forests.get(index)).build_problem(
            partial(self._get_training_config, fit),
            self.settings,
            threads=-(-self.threads // n_sharing),
            training=fit.training,
        )
        forests[index] = problem.forest
        if self.inputs.test and self.inputs.forest and fit.split.test:
            self.scored_another_forest = not problem.forest.has_same_trees(self.inputs.forest)
        return replace(problem, sizes=self.sizes)

    @property
    def fraction_done(self) -> float:
        return float(np.mean([fit.fraction_done for fit in self.fits]))

    @property
    def status_message(self) -> str:
        final, folds = self.final, self.fits[1:]
        if final.is_done:
            return f"Testing ({sum(fit.is_done for fit in folds)} of {len(folds)} folds done, {self._time_left})"
        if final.forest:
            return f"Selecting rules ({len(final.path or ()):,} so far)"
        if not final.training.n_done:
            return "Training the forest"
        return f"Training the forest ({final.training.n_done:,} of {final.training.n_trees:,} trees, {self._time_left})"

    @property
    def _time_left(self) -> str:
        """The remaining time of the whole run, at its rate so far."""
        left = (time.monotonic() - self.started) * (1 / self.fraction_done - 1)
        count, unit = (math.ceil(left), "second") if left < 90 else (round(left / 60), "minute")
        return f"about {format_count(count, unit)} left"

    @property
    def _needs_substitute(self) -> bool:
        return bool(self.inputs.forest and self.inputs.forest.not_retrainable_reason)

    def _list_finished(self, scoring: EvaluationPlan | None) -> list[_SplitState]:
        return [fit for fit in self.fits if fit.is_done and scoring and fit.split in scoring.splits]

    def _build_evaluation(self, scoring: EvaluationPlan | None) -> Evaluation | None:
        folds = [fit.scored for fit in self._list_finished(scoring) if fit.scored is not None]
        if not (scoring and folds):
            return None
        description = scoring.description
        if len(folds) < len(scoring.splits):
            description += f" ({len(folds)} of the folds)"
        if self.scored_another_forest:
            forest = "a substitute for the model" if self._needs_substitute else "a new forest"
            description += f", with {forest} and new rules from {self.inputs.data.source}"
        return Evaluation(self.decision_config, folds, description, self.plan.truth_is_forest, scoring.assumption)

    def _build_notes(self, forest: Forest, path: RulePath) -> tuple[str, ...]:
        notes = [*self.inputs.notes, *self.plan.notes, *path.notes]
        if self.scored_another_forest and self._needs_substitute:
            notes.append(
                suggest_options(
                    f"{build_substitute_note(forest, 'on the test rows')} If you know that the model was not "
                    "trained on those "
                    "rows, say that the test is unseen",
                    test_is_unseen=True,
                )
            )
        elif self.scored_another_forest:
            notes.append(
                suggest_options(
                    f"The model differs from what its options give on {self.inputs.data.source}, so it may have been "
                    "trained on the test rows, and a new forest was scored instead. If you know that it was not, say "
                    "that the test is unseen",
                    test_is_unseen=True,
                )
            )
        trains = any(fit.split.forest is None for fit in self.fits)
        if trains and self.inputs.has_new_forests and (automatic := self.inputs.get_forest_options(self.settings)):
            notes.append(build_options_note(automatic))
        if uses_model_costs(forest, self.settings):
            notes.append("The rules use the model's misclassification costs; give your own costs to override them.")
        return tuple(notes)

    def build_result(self) -> Result | None:
        forest, path, is_partial = self.final.forest, self.final.path, not all(fit.is_done for fit in self.fits)
        if forest is None or path is None or (is_partial and not len(path)):
            return None
        done, size = self._list_finished(self.plan.scoring), self.settings.size_on_path
        diagnosed = [fit.diagnosed for fit in done if fit.diagnosed]
        fold_paths = [fit.path for fit in done if fit.path is not None]
        held_out, later = self._build_evaluation(self.plan.scoring), self._build_evaluation(self.plan.later)
        training = FoldScores.compute(forest, path, path.train).drop_scores()
        return Result(
            self.specified_settings,
            path,
            Evaluation(self.decision_config, [training], "the training rows", self.settings.fit_to == "forest"),
            held_out,
            self._build_notes(forest, path),
            is_partial,
            compute_stability(path, fold_paths, MAX_STABILITY_SIZE, self.pins or ()) if len(fold_paths) > 1 else (),
            Curves.average([curves for curves, _ in diagnosed]) if diagnosed else None,
            RandomBand.from_folds([random for _, random in diagnosed]).mean if diagnosed else None,
            later
            if later and held_out and has_drift(later.estimate_size(size), held_out.estimate_size(size))
            else None,
            self.test if held_out else None,
            self.importances,
            date.today().isoformat(),
        )
