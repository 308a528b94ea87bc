"""`owed call-path`: whether one function leads to another."""

import gc
from argparse import ArgumentParser, Namespace

from owed.cli import numbers, output
from owed.compare.pages import DEFAULT_LIMIT
from owed.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="TARGET", help="a source file, a folder or an ELF binary")
    add("--from", dest="start", required=True, metavar="F", help="name, Type::name or PATH::name")
    add("--to", dest="goal", required=True, metavar="G", help="the function to reach")
    add("--max-depth", type=numbers.at_least(0), metavar="N", help="follow at most N calls in a row")
    shortest = "keep the N shortest, up to 100 (default: %(default)s)"
    add("--max-paths", type=numbers.at_least(1), default=10, metavar="N", help=shortest)
    numbers.add_paging(parser, "paths, and calls that were not followed", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    from owed.report import call_path_text
    from owed.tools.call_path import build

    if arguments.max_paths > 100:
        raise UsageError("--max-paths is at most 100.")
    # Everything that is read stays in use until the answer is printed.
    gc.disable()
    keys = ("target", "start", "goal", "max_depth", "max_paths", "offset", "limit")
    result = build({key: getattr(arguments, key) for key in keys})
    output.print_answer(arguments, result, lambda: call_path_text.render(result))
    return 0 if result.status == "found" else 1
