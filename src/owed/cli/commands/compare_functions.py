"""`owed compare functions`: two named functions, in source or in ELF binaries."""

from argparse import ArgumentParser, Namespace

from owed.cli import numbers, output
from owed.compare.pages import DEFAULT_LIMIT


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("left", metavar="A::f", help="a source file or an ELF binary, and a function in it")
    add("right", metavar="B::g", help="the function to compare it with")
    numbers.add_paging(parser, "diffs", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    from owed.report import functions_text
    from owed.tools.functions import compare_functions

    answer = compare_functions({key: getattr(arguments, key) for key in ("left", "right", "offset", "limit")})
    if arguments.format == "json":
        output.print_json(answer)
    else:
        output.print_text(functions_text.render(answer, output.style()))
    return 0 if answer.status == "unchanged" else 1
