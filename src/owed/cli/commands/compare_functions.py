"""`owed compare functions`: two named functions, in source or in ELF binaries."""

from argparse import ArgumentParser, Namespace

from owed.cli import output
from owed.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("left", metavar="A::f", help="a source file or an ELF binary, and a function in it")
    add("right", metavar="B::g", help="the function to compare it with")
    add("--offset", type=int, default=0, metavar="N", help="leave out the details of N dimensions")
    add("--limit", type=int, default=100, metavar="N", help="give details of at most N dimensions")
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    from owed.report import functions_text
    from owed.tools.functions import compare_functions

    if arguments.offset < 0 or arguments.limit < 1:
        raise UsageError("--offset must be 0 or more, and --limit 1 or more.")
    answer = compare_functions({key: getattr(arguments, key) for key in ("left", "right", "offset", "limit")})
    if arguments.format == "json":
        output.print_json(answer)
    else:
        output.print_text(functions_text.render(answer, output.style()))
    return 0 if answer.status == "unchanged" else 1
