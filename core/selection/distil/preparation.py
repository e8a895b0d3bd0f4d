"""Set up the search for one problem: its rows, its targets, its conditions and their penalties."""

from dataclasses import replace

import numpy as np

from forestrules.core.fitting.losses import LogLoss
from forestrules.core.fitting.objective import REGRESSION_RIDGE, Objective, compute_classification_ridge
from forestrules.core.fitting.outliers import WinsorizedTarget, winsorize_target
from forestrules.core.formatting import format_count
from forestrules.core.selection.distil.binning import build_binned_columns
from forestrules.core.selection.distil.candidates import CandidatePool
from forestrules.core.selection.distil.knots import build_knots
from forestrules.core.selection.distil.model import Model
from forestrules.core.selection.distil.moves.search import MoveSearch
from forestrules.core.selection.distil.penalties import compute_penalties
from forestrules.core.selection.distil.pilot import estimate_rule_loss, fit_pilot_model
from forestrules.core.selection.distil.sampling import SearchSample, binarize_target, build_class_targets, sample_rows
from forestrules.core.selection.distil.significance import ColumnSignificance, compute_design_effect
from forestrules.core.selection.distil.teacher.targets import add_imitation_rows, apply_teacher
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import SelectionProblem


def prepare_search(problem: SelectionProblem, options: Options) -> tuple[MoveSearch, Model]:
    """Return the search, and the model with no rules that it starts from."""
    rng = np.random.default_rng(options.seed)
    rows, support = sample_rows(problem.train, problem.constraints.row_counts, rng)
    columns = build_binned_columns(problem.forest, rows, problem.constraints.excluded)
    knots = build_knots(columns, rows) if rows.schema.is_regression and options.slopes else {}
    has_row_counts = options.weights_count_rows and rows.groups is None
    rows_per_weight = compute_design_effect(binarize_target(problem.train)) if has_row_counts else 1
    significance = ColumnSignificance.compute(binarize_target(rows), columns, rows_per_weight)
    weights = significance.weights

    def build_search(sample: SearchSample, significance: ColumnSignificance) -> tuple[MoveSearch, Model]:
        ridge = REGRESSION_RIDGE if sample.is_regression else compute_classification_ridge(sample.n_heads)
        ridge *= 1 - sample.teacher_strength  # the teacher is already regularised
        start = Model.fit_intercepts(Objective(sample.loss, sample.targets, ridge))
        penalties = compute_penalties(sample, columns, knots, significance, start.loss)
        candidates = CandidatePool(problem, sample, columns, knots, penalties)
        return MoveSearch(candidates, significance.interaction_tests), start

    def build_regression_inputs(target: WinsorizedTarget) -> tuple[SearchSample, ColumnSignificance]:
        targets = target.loss.build_targets(target.values, weights)
        sample = SearchSample.from_labels(rows.columns, target.loss, targets, support)
        return replace(sample, notes=_describe_gross_errors(target.gross_errors)), significance.adjust_to_noise(target)

    if rows.target_values is None:
        labels = build_class_targets(rows, weights)
        sample = SearchSample.from_labels(rows.columns, LogLoss(len(labels)), labels, support)
    else:
        sample, significance = build_regression_inputs(
            winsorize_target(
                rows.target_values,
                weights,
                lambda target: fit_pilot_model(*build_search(*build_regression_inputs(target))),
            )
        )
    if significance.has_signal:  # otherwise a teacher would have learnt only noise
        if options.fit_to == "forest":
            sample = add_imitation_rows(problem.forest, rows, sample, rng)
        else:
            # A regression target is standardised by the pilot's noise, so the pilot's loss is half a nat per row.
            rule_loss = (
                weights.sum() / 2 if sample.is_regression else estimate_rule_loss(*build_search(sample, significance))
            )
            sample = apply_teacher(problem, rows, sample, columns, significance, rule_loss, rng)
    return build_search(sample, significance)


def _describe_gross_errors(values: tuple[float, ...]) -> tuple[str, ...]:
    if not values:
        return ()
    return (
        f"The rules treat {format_count(len(values), 'isolated target value')}, such as {max(values, key=abs):,.6g}, "
        "as a data error, so the total of their predictions differs from that of the target.",
    )
