"""Selecting the path that the library and the estimators return."""

from dataclasses import replace
from functools import partial

from forestrules.core.rules.path import RulePath
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import PathSizes, SelectionProblem
from forestrules.core.selection.run import select_rules
from forestrules.workflows.public import publish_path


def select_public_path(problem: SelectionProblem, options: Options, sizes: PathSizes = "conditions") -> RulePath:
    """Select a path. The second search of `distil` is deferred until the path is read at a number of rules."""
    problem = replace(problem, sizes=sizes)
    path = publish_path(select_rules(problem, options))
    if options.method != "distil" or problem.needs_rule_counts(options):
        return path
    return replace(path, select_by_rules=partial(select_public_path, problem, options, "all"))
