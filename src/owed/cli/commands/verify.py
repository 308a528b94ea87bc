from argparse import ArgumentParser, Namespace

from owed.app import operations
from owed.cli import gate_flags, run_output
from owed.report import gate_json


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_run_flags(parser)
    run_output.add_flags(parser)


def run(arguments: Namespace) -> int:
    return run_output.judge_and_report(
        arguments,
        lambda progress: operations.lifecycle(arguments.spec, gate_flags.options(arguments), progress),
        as_json=gate_json.verify,
    )
