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
        judgement = operations.revisit(arguments.spec, gate_flags.revisit_options(arguments), progress)
    if arguments.format == "json":
        output.print_json(matrix.as_json(judgement))
    elif arguments.format == "md":
        output.print_text(matrix.as_markdown(judgement))
    else:
        output.print_text(matrix.as_text(judgement, output.style()))
    return 0
