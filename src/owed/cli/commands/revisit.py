"""The commands that show one contract's outcome, on the terms of its latest run."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app import operations
from owed.app.history import run_logs
from owed.app.history.timeline import timeline
from owed.cli import gate_flags, output
from owed.report import explanation, matrix, trailers


def explain_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_revisit_flags(parser)
    parser.add_argument("--history", action="store_true", help="also list the earlier runs")
    parser.add_argument(
        "--run-log-dir",
        type=Path,
        dest="old_logs",
        metavar="DIR",
        help="with --history, also read the logs that were written there",
    )
    output.add_format(parser, "text", "json", "md")


def run_explain(arguments: Namespace) -> int:
    options = gate_flags.revisit_options(arguments)
    with output.progress() as progress:
        report = operations.revisit(arguments.spec, options, progress)
    runs = timeline(report.sole.contract, options.code, arguments.old_logs) if arguments.history else None
    if arguments.format == "json":
        output.print_json(explanation.as_json(report, runs))
    elif arguments.format == "md":
        output.print_text(explanation.as_markdown(report, runs))
    else:
        output.print_text(explanation.as_text(report.sole, runs, output.style()))
    return 0


def matrix_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_revisit_flags(parser)
    output.add_format(parser, "text", "json", "md")


def run_matrix(arguments: Namespace) -> int:
    with output.progress() as progress:
        part = operations.revisit(arguments.spec, gate_flags.revisit_options(arguments), progress).sole
    if arguments.format == "json":
        output.print_json(matrix.as_json(part))
    elif arguments.format == "md":
        output.print_text(matrix.as_markdown(part))
    else:
        output.print_text(matrix.as_text(part, output.style()))
    return 0


def stamp_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_revisit_flags(parser)
    parser.add_argument("--dry-run", action="store_true", help="changes nothing: stamp only ever prints")


def run_stamp(arguments: Namespace) -> int:
    options = gate_flags.revisit_options(arguments, scope="staged")
    with output.progress() as progress:
        part = operations.revisit(arguments.spec, options, progress).sole
    output.print_text(trailers.render(part, run_logs.jj_change(options.code.resolve())))
    for item in part.not_checked:
        output.warn(f"not checked: {item}")
    return 0
