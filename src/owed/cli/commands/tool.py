"""`owed tool`: any tool from the shell, JSON in and JSON out."""

import gc
from argparse import ArgumentParser, Namespace

from owed.cli import output
from owed.state.json_input import naming, read_json
from owed.tools.table import TOOLS, find_tool


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=f"one of: {', '.join(TOOLS)}")
    parser.add_argument("file", metavar="FILE", help="its input as JSON; - reads standard input")
    output.add_format(parser, "json", default="json")


def run(arguments: Namespace) -> int:
    tool = find_tool(arguments.name)
    # JSON holds no cycles, and searching a large input for them takes longer than the answer.
    gc.disable()
    given = read_json(arguments.file)
    with naming(arguments.file):
        answer = tool.call(given)
    output.print_json(answer)
    return 0
