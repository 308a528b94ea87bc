"""`owed call-path`: whether one function leads to another."""

import gc
from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import output
from owed.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("target", type=Path, metavar="TARGET", help="a source file, a folder or an ELF binary")
    add("--from", dest="start", required=True, metavar="F", help="name, Type::name or PATH::name")
    add("--to", dest="goal", required=True, metavar="G", help="the function to reach")
    add("--max-depth", type=int, metavar="N", help="follow at most N calls in a row (default: no limit)")
    add("--max-paths", type=int, default=10, metavar="N", help="keep the N shortest (default: %(default)s)")
    add("--offset", type=int, default=0, metavar="N", help="skip N paths, and N calls that were not followed")
    add("--limit", type=int, default=50, metavar="N", help="show at most N of each (default: %(default)s)")
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    from owed.compare.calls.build import keep, paged, search_target
    from owed.report import call_path_text

    if min(arguments.max_depth or 0, arguments.offset) < 0 or min(arguments.max_paths, arguments.limit) < 1:
        raise UsageError("--max-depth and --offset start at 0, and --max-paths and --limit at 1.")
    # Everything that is read stays in use until the answer is printed.
    gc.disable()
    result = search_target(
        arguments.target, arguments.start, arguments.goal, arguments.max_depth, arguments.max_paths
    )
    result = paged(keep(result, str(arguments.target)), arguments.offset, arguments.limit)
    if arguments.format == "json":
        output.print_json(result)
    else:
        output.print_text(call_path_text.render(result))
    return 0 if result.status == "found" else 1
