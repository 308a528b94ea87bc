"""`owed changes`: how each rule's owner changed since a base, beside how its scenarios behave."""

from argparse import ArgumentParser, Namespace

from owed.cli import gate_flags, numbers, output
from owed.compare.pages import DEFAULT_LIMIT
from owed.model.options import Options


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    parser.add_argument("--base", required=True, metavar="REF", help="compare with the merge base with REF")
    gate_flags.add_code(parser)
    gate_flags.add_jobs(parser)
    numbers.add_paging(parser, "rules and N candidates", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    from owed.app.changes import changes_since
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
