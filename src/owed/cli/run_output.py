"""How every command that runs the gate ends: the report, the attestation and the exit code."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from owed.cli import output
from owed.errors import OwedError
from owed.gate.judgement import Judgement, Run
from owed.report import gate_json, gate_markdown, gate_text


def add_flags(parser: ArgumentParser, *, default: str = "text") -> None:
    output.add_format(parser, "text", "json", "md", "junit", "sarif", default=default)
    parser.add_argument(
        "--attest", type=Path, metavar="FILE", help="write an in-toto statement about the git tree judged"
    )
    parser.set_defaults(witness=None)


@contextmanager
def judging(arguments: Namespace) -> Iterator[None]:
    """Goes around the run: `--attest` sees the files first, and an error comes in the format asked for."""
    try:
        _call_witness(arguments)
        yield
    except OwedError as error:
        _print_error(error, arguments.format)
        raise


def finish(
    judged: Judgement | Run,
    arguments: Namespace,
    *,
    as_json: Callable[[Judgement], object] = gate_json.lifecycle,
) -> int:
    # First, so that a statement which cannot be written is not preceded by a green report.
    with judging(arguments):
        if arguments.witness:
            arguments.witness.attest(judged)
    if arguments.format == "json":
        output.print_json(gate_json.guard(judged) if isinstance(judged, Run) else as_json(judged))
    elif arguments.format == "sarif":
        from owed.report import sarif

        output.print_json(sarif.render(judged))
    else:
        output.print_text(_as_text(judged, arguments.format))
    return 0 if judged.accepted else 1


def _call_witness(arguments: Namespace) -> None:
    if arguments.attest and not arguments.witness:
        from owed.cli.attesting import Witness

        arguments.witness = Witness(arguments.attest, arguments.code, getattr(arguments, "files", ()))


def _as_text(judged: Judgement | Run, form: str) -> str:
    if form == "junit":
        from owed.report import junit

        return junit.render(judged)
    if form == "md":
        return gate_markdown.guard(judged) if isinstance(judged, Run) else gate_markdown.lifecycle(judged)
    style = output.style()
    return gate_text.guard(judged, style) if isinstance(judged, Run) else gate_text.lifecycle(judged, style)


def _print_error(error: OwedError, form: str) -> None:
    if form == "junit":
        from owed.report import junit

        output.print_text(junit.render_error(error.code, error.message))
    elif form == "sarif":
        from owed.report import sarif

        output.print_json(sarif.render_error(error.code, error.message))
    elif form == "md":
        output.print_text(gate_markdown.error(error.message))
