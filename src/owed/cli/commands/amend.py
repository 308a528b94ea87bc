"""`owed amend`: put on record that a contract is being rewritten, and why."""

from argparse import ArgumentParser, Namespace

from owed.app import amend
from owed.cli import gate_flags, output
from owed.report import discipline_text


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why it changes, for the reviewer")
    gate_flags.add_code(parser)
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    amended = amend.amend(arguments.spec, arguments.reason, arguments.code)
    if arguments.format == "json":
        output.print_json(amended)
    else:
        output.print_text(discipline_text.amended(amended))
    return 0
