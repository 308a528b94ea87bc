"""`owed capture`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import output
from owed.cli.gate_flags import add_code, add_jobs
from owed.errors import UsageError


def capture_arguments(parser: ArgumentParser) -> None:
    parser.usage = "owed capture SPEC [OPTIONS] (-- COMMAND... | --har FILE)"
    parser.add_argument("spec", type=Path, metavar="SPEC", help="a contract with an original")
    parser.add_argument("--har", type=Path, metavar="FILE", help="recorded HTTP traffic, in place of a suite")
    add_code(parser)
    add_jobs(parser)
    output.add_format(parser, "text", "json")
    parser.set_defaults(trailing=[])


def run_capture(arguments: Namespace) -> int:
    from owed.app.ports.capture import capture
    from owed.report.capture_text import captured_text

    if bool(arguments.trailing) == bool(arguments.har):
        raise UsageError("give the suite's command after `--`, or `--har FILE`: one of the two")
    with output.progress() as progress:
        outcome = capture(
            arguments.spec,
            arguments.code,
            arguments.trailing,
            arguments.har,
            jobs=arguments.jobs,
            progress=progress,
        )
    output.print_answer(arguments, outcome, lambda: captured_text(outcome, output.style()))
    return 0 if outcome.passed else 1
