from argparse import ArgumentParser, Namespace

from owed.app import operations
from owed.cli import gate_flags, output
from owed.report import matrix


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_revisit_flags(parser)
    output.add_format(parser, "text", "json", "md")


def run(arguments: Namespace) -> int:
    with output.progress() as progress:
        part = operations.revisit(arguments.spec, gate_flags.revisit_options(arguments), progress).sole
    if arguments.format == "json":
        output.print_json(matrix.as_json(part))
    elif arguments.format == "md":
        output.print_text(matrix.as_markdown(part))
    else:
        output.print_text(matrix.as_text(part, output.style()))
    return 0
