"""`owed dispute`: tell the reviewer that a scenario is wrong, instead of working around it."""

from argparse import ArgumentParser, Namespace

from owed.app import amend
from owed.cli import gate_flags, output
from owed.report import discipline_text


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    parser.add_argument("--scenario", required=True, metavar="NAME", help="the scenario's whole name")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--reason", metavar="TEXT", help="what is wrong with it, for the reviewer")
    action.add_argument("--withdraw", action="store_true", help="take the dispute back")
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    if arguments.withdraw:
        disputed = amend.withdraw(arguments.spec, arguments.scenario)
    else:
        disputed = amend.dispute(arguments.spec, arguments.scenario, arguments.reason)
    if arguments.format == "json":
        output.print_json(disputed)
    else:
        output.print_text(discipline_text.disputed(disputed))
    return 0
