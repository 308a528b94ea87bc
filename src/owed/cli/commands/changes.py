"""`owed changes`: how each rule's owner changed since a base, beside how its scenarios behave."""

from argparse import ArgumentParser, Namespace

from owed.cli import gate_flags, output
from owed.gate.options import Options


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    parser.add_argument("--base", required=True, metavar="REF", help="compare with the merge base with REF")
    gate_flags.add_code(parser)
    gate_flags.add_jobs(parser)
    parser.add_argument(
        "--offset", type=_offset, default=0, metavar="N", help="leave out the first N rules and candidates"
    )
    parser.add_argument(
        "--limit",
        type=gate_flags.positive,
        default=100,
        metavar="N",
        help="list at most N of each (default: %(default)s)",
    )
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    from owed.gate.changes.operation import changes_since
    from owed.report import changes as report

    options = Options(code=arguments.code, base=arguments.base, jobs=arguments.jobs, lint=False)
    with output.progress() as progress:
        changes, evidence_id = changes_since(arguments.spec, options, progress)
    if arguments.format == "json":
        output.print_json(report.as_json(changes, evidence_id, arguments.offset, arguments.limit))
    else:
        output.print_text(
            report.as_text(changes, evidence_id, arguments.offset, arguments.limit, output.style())
        )
    return 0 if changes.status == "observed_unchanged" else 1


def _offset(text: str) -> int:
    return 0 if text == "0" else gate_flags.positive(text)
