from argparse import ArgumentParser, Namespace

from owed.cli import gate_flags, output
from owed.gate import operations
from owed.report import gate_json, gate_markdown, gate_text


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_run_flags(parser)
    output.add_format(parser, "text", "json", "md")


def run(arguments: Namespace) -> int:
    with output.progress() as progress:
        judgement = operations.lifecycle(arguments.spec, gate_flags.options(arguments), progress)
    if arguments.format == "json":
        output.print_json(gate_json.verify(judgement))
    elif arguments.format == "md":
        output.print_text(gate_markdown.lifecycle(judgement))
    else:
        output.print_text(gate_text.lifecycle(judgement, output.style()))
    return 0 if judgement.accepted else 1
