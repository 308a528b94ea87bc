"""`owed completion`: a script for the shell, made from the parsers."""

from argparse import ArgumentParser, Namespace

from owed.cli import completion, output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=completion.SHELLS, metavar="SHELL", help="one of: %(choices)s")


def run(arguments: Namespace) -> int:
    output.print_text(completion.script(arguments.shell))
    return 0
