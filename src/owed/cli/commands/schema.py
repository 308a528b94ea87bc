"""`owed schema`: what each tool takes and gives."""

from argparse import ArgumentParser, Namespace

from owed.cli import output
from owed.tools.table import TOOLS, describe, find_tool


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help=f"one of: {', '.join(TOOLS)} (default: all)")
    output.add_format(parser, "json", default="json")


def run(arguments: Namespace) -> int:
    if arguments.name is None:
        output.print_json({"tools": [describe(tool) for tool in TOOLS.values()]})
    else:
        output.print_json(describe(find_tool(arguments.name)))
    return 0
