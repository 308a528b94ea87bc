"""The tool table from the shell: call a tool, print its schema, or serve them all to an agent."""

import gc
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import output
from owed.contract import places
from owed.extras import missing_extra
from owed.state.json_input import naming, read_json
from owed.tools.table import TOOLS, describe, find_tool


def tool_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=f"one of: {', '.join(TOOLS)}")
    parser.add_argument("file", metavar="FILE", help="its input as JSON; - reads standard input")
    output.add_format(parser, "json", default="json")


def run_tool(arguments: Namespace) -> int:
    tool = find_tool(arguments.name)
    # JSON holds no cycles, and searching a large input for them takes longer than the answer.
    gc.disable()
    given = read_json(arguments.file)
    with naming(arguments.file):
        answer = tool.call(given)
    output.print_json(answer)
    return 0


def schema_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help=f"one of: {', '.join(TOOLS)} (default: all)")
    output.add_format(parser, "json", default="json")


def run_schema(arguments: Namespace) -> int:
    if arguments.name is None:
        output.print_json({"tools": [describe(tool) for tool in TOOLS.values()]})
    else:
        output.print_json(describe(find_tool(arguments.name)))
    return 0


def mcp_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--code", type=Path, metavar="DIR", help="the project (default: the nearest folder with a specs/)"
    )
    parser.add_argument("--base", metavar="REF", help="judge every run against REF, whatever the agent asks")


def run_mcp(arguments: Namespace) -> int:
    root = places.open_tree(arguments.code or places.project_root()).root
    try:
        from owed.tools.mcp.server import serve
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        raise missing_extra("mcp", "`owed mcp`") from None
    os.chdir(root)
    serve(arguments.base)
    return 0
