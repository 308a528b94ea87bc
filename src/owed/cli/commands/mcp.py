"""`owed mcp`: the tools, served to an agent over stdio."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.contract import places
from owed.extras import missing_extra


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--code", type=Path, metavar="DIR", help="the project (default: the nearest folder with a specs/)"
    )
    parser.add_argument("--base", metavar="REF", help="judge every run against REF, whatever the agent asks")


def run(arguments: Namespace) -> int:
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
