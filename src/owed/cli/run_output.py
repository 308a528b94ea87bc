"""What surrounds every run of the gate: the progress line, the attestation, the report and the exit code."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from owed.checks.protocol import Progress
from owed.cli import output
from owed.errors import OwedError
from owed.policy.report import Report
from owed.report import gate_json, gate_markdown


def add_flags(parser: ArgumentParser, *, piped: str = "") -> None:
    output.add_format(parser, "text", "json", "md", "junit", "sarif", piped=piped)
    parser.add_argument(
        "--attest", type=Path, metavar="FILE", help="write an in-toto statement about the git tree judged"
    )


def judge_and_report(
    arguments: Namespace,
    judge: Callable[[Progress], Report],
    *,
    as_json: Callable[[Report], object] = gate_json.lifecycle,
    shard_reports: Sequence[str] = (),
) -> int:
    """An error, too, comes in the format asked for."""
    try:
        witness = None
        if arguments.attest:
            from owed.cli.attesting import Witness

            witness = Witness(arguments.attest, arguments.code, shard_reports)
        with output.progress() as progress:
            report = judge(progress)
        # Before the report, so that a statement which cannot be written is not preceded by a green one.
        if witness:
            witness.attest(report)
    except OwedError as error:
        _print_error(error, arguments.format)
        raise
    if arguments.format == "json":
        output.print_json(as_json(report) if report.alone else gate_json.guard(report))
    elif arguments.format == "sarif":
        from owed.report import sarif

        output.print_json(sarif.render(report))
    else:
        output.print_text(_as_text(report, arguments.format))
    return report.exit_code


def _as_text(report: Report, form: str) -> str:
    if form == "junit":
        from owed.report import junit

        return junit.render(report)
    if form == "md":
        return gate_markdown.render(report)
    from owed.report import gate_text

    return gate_text.render(report, output.style())


def _print_error(error: OwedError, form: str) -> None:
    if form == "junit":
        from owed.report import junit

        output.print_text(junit.render_error(error.code, error.message))
    elif form == "sarif":
        from owed.report import sarif

        output.print_json(sarif.render_error(error.code, error.message))
    elif form == "md":
        output.print_text(gate_markdown.error(error.message))
