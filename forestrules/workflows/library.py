"""The main job as Python functions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from forestrules.core.data.dataset import Dataset
from forestrules.core.data.frequencies import expand_counts
from forestrules.core.keywords import add_option_keywords
from forestrules.core.rules import extraction
from forestrules.core.rules.decision import Cutoff
from forestrules.core.rules.path import RulePath
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import PathSizes, SelectionProblem, relabel_with_forest
from forestrules.workflows.arguments import infer_fit_target, resolve_dataset, resolve_forest
from forestrules.workflows.checking import Check
from forestrules.workflows.fitting import RulesSource, apply_decision_options, fit_and_measure, resolve_rules
from forestrules.workflows.inputs import Inputs
from forestrules.workflows.loading import screen_columns
from forestrules.workflows.paths import select_public_path
from forestrules.workflows.public import Forest, RuleSet, convert_to_dataset, publish, publish_path
from forestrules.workflows.result import Result
from forestrules.workflows.settings import FitOptions, Settings
from forestrules.workflows.simplify import run_simplification


@add_option_keywords(Options)
def select(forest: Any, train: Any, target: Any = None, **options: Any) -> RulePath:
    """Select rules from a forest, at every size.

    Parameters
    ----------
    forest : Forest or fitted model
        From `train_forest`, or anything that `load_forest` takes or gives.
    train : Dataset, DataFrame or array
        The training rows. For a frame without a target, the forest's predictions are the target.
    target : str or array, optional
        A frame's target column, or the target values. By default, the one column that the forest does not use.
    **options

    Returns
    -------
    RulePath
        `path.at(5)` is the rule set of at most five rules. A size that is given here only limits the path's length.
    """
    return _select_path(forest, train, target, options, "conditions")


def _select_path(forest: Any, train: Any, target: Any, options: dict[str, Any], sizes: PathSizes) -> RulePath:
    forest = resolve_forest(forest)
    rows = resolve_dataset(train, target, forest)
    selection_options = Options.from_specified(infer_fit_target(train, rows, options))
    rows = expand_counts(rows) if selection_options.weights_count_rows else rows
    forest = forest.adapt_to(rows)
    rows = screen_columns(relabel_with_forest(forest, rows) if selection_options.fit_to == "forest" else rows, forest)
    return select_public_path(SelectionProblem.create(forest, rows, selection_options), selection_options, sizes)


@add_option_keywords(Options)
def simplify(forest: Any, train: Any, target: Any = None, **options: Any) -> RuleSet:
    """Select a few rules from a forest. `evaluate` also estimates their performance on new rows.

    Parameters
    ----------
    forest : Forest or fitted model
        From `train_forest`, or anything that `load_forest` takes or gives.
    train : Dataset, DataFrame or array
        The training rows. For a frame without a target, the forest's predictions are the target.
    target : str or array, optional
        A frame's target column, or the target values. By default, the one column that the forest does not use.
    **options

    Returns
    -------
    RuleSet
    """
    path = _select_path(forest, train, target, options, "requested")
    return publish(path.at(Options.from_specified(options).size_on_path), RuleSet)


@add_option_keywords(Settings)
def evaluate(data: Any, forest: Any = None, *, target: Any = None, test: Any = None, **options: Any) -> Result:
    """Select rules and estimate their performance on new rows, as `forestrules simplify` does.

    Parameters
    ----------
    data : Dataset, DataFrame or array
        The training rows.
    forest : Forest or fitted model, optional
        A model that was trained on them. By default, Weka's RandomForest is trained.
    target : str or array, optional
        A frame's target column, or the target values, as in `simplify`.
    test : Dataset or DataFrame, optional
        Test rows, which replace cross-validation.
    **options

    Returns
    -------
    Result
    """
    forest = None if forest is None else resolve_forest(forest)
    rows = resolve_dataset(data, target, forest)
    if forest and test is not None and not isinstance(test, Dataset):
        test = resolve_dataset(test, target if isinstance(target, str | int) else None, forest)
    settings = Settings.from_specified(
        infer_fit_target(data, rows, options), model=forest is not None, test=test is not None
    )
    result = run_simplification(
        Inputs.create(rows, forest, test, weights_count_rows=settings.weights_count_rows), settings
    )
    return replace(result, path=publish_path(result.path))


@add_option_keywords(FitOptions)
def fit_rules(rules: RulesSource, data: Dataset, **options: Any) -> RuleSet:
    """Fit the weights and base scores of given rules. Their conditions stay as they are.

    Parameters
    ----------
    rules : RuleSet, list of str, or file name
        Rules such as "age >= 30 AND job = none THEN bad"; or a saved rule set, or a text or CSV export.
    data : Dataset
        The rows to fit them to.
    **options

    Returns
    -------
    RuleSet
    """
    fit_options = FitOptions.from_specified(options)
    parsed, train = resolve_rules(rules, convert_to_dataset(data))
    cutoff = None if fit_options.cutoff is None else Cutoff.parse(fit_options.cutoff)
    parsed = apply_decision_options(parsed, fit_options, train)
    return publish(fit_and_measure(parsed, train, keep_weights=fit_options.keep_weights, cutoff=cutoff), RuleSet)


def extract_rules(forest: Forest) -> RuleSet:
    """Return one voting rule for each distinct non-empty leaf, tree by tree and from left to right."""
    return publish(extraction.extract_rules(forest), RuleSet)


def check(rules: RuleSet, data: Dataset) -> Check:
    """Measure the performance and the drift of rules on monitoring data.

    Parameters
    ----------
    rules : RuleSet
    data : Dataset
        Without a target column, load it with `labelled=False`; only each rule's coverage is then compared.

    Returns
    -------
    Check
    """
    return Check.compute(rules, convert_to_dataset(data))
