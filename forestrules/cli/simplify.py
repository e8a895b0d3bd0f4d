"""`forestrules simplify`."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from forestrules.cli.console import format_message, open_progress_bar, print_notes
from forestrules.cli.flags import add_option_flags, get_specified_options
from forestrules.core.errors import InputError, get_registered
from forestrules.exports.registry import FORMATS, check_output, save_rules
from forestrules.reports.text import render_report_text
from forestrules.resources import EXAMPLES
from forestrules.workflows.settings import DataOptions, Settings, Sources

MAX_PREVIEW_RULES = 100  # rules


@add_option_flags(DataOptions, Settings)
def simplify_forest(
    data: Annotated[Path | None, Argument(help="The training data.", show_default=False)] = None,
    example: Annotated[str | None, Option(help=f"Bundled data: {', '.join(EXAMPLES)}.", metavar="NAME")] = None,
    model: Annotated[
        Path | None, Option(help="Saved by Weka, XGBoost or LightGBM. Without it, one is trained.")
    ] = None,
    test: Annotated[Path | None, Option(help="Score on this file instead of cross-validating.")] = None,
    output: Annotated[
        list[Path] | None,
        Option("--output", "-o", metavar="FILE", help=f"Save the rules ({' '.join(FORMATS)}). May be repeated."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    **flags: Any,
) -> None:
    """Select a few rules from a forest, and estimate how good they are on new rows."""
    if (data is None) == (example is None):
        raise InputError("Give either a data file or --example NAME, such as --example vote.")
    if data is None:
        bundled = get_registered(EXAMPLES, str(example), "example")
        has_forest_options = any(flags[name] for name in ("trees", "forest_options", "ignore", "target", "weight"))
        data, model = bundled.data, model or (None if has_forest_options else bundled.model)
    sources = Sources(data=data, model=model, test=test, **get_specified_options(DataOptions, flags))
    settings = Settings.from_specified(get_specified_options(Settings, flags), **sources.facts)
    for path in output or ():
        check_output(path, sources.paths)
    _run_simplification(sources, settings, output or [], as_json)


def _run_simplification(sources: Sources, settings: Settings, outputs: list[Path], as_json: bool) -> None:
    with open_progress_bar("Reading") as show_progress:
        from forestrules.cli import report
        from forestrules.workflows.inputs import Inputs
        from forestrules.workflows.simplify import Progress, run_simplification

        def report_progress(progress: Progress) -> None:
            if (
                not progress.fraction
            ):  # Java's garbage collector triggers Python's, which would scan every imported object
                gc.freeze()
            path = progress.path
            show_progress(
                progress.fraction,
                progress.message,
                None if path is None else lambda: str(path.at(settings.size_on_path)[:MAX_PREVIEW_RULES]),
            )

        has_size_curve = any(path.suffix.lower() == ".html" for path in outputs)
        result = run_simplification(
            Inputs.load(sources, weights_count_rows=settings.weights_count_rows),
            settings,
            report=report_progress,
            sizes="all" if has_size_curve else "requested",
        )
    final_report = result.report()
    final_report = replace(final_report, notes=tuple(map(format_message, final_report.notes)))
    print_notes(final_report.notes)
    for path in outputs:
        save_rules(final_report, path)
    print(report.render_json(final_report) if as_json else render_report_text(final_report))
