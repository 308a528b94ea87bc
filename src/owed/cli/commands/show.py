import sys
from argparse import ArgumentParser, Namespace

from owed.cli import gate_flags, output
from owed.report.terminal import safe
from owed.state.outputs import read_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id that the report gave")
    gate_flags.add_code(parser)


def run(arguments: Namespace) -> int:
    text = read_output(arguments.code, arguments.id).decode(errors="replace")
    output.print_text(safe(text) if sys.stdout.isatty() else text)
    return 0
