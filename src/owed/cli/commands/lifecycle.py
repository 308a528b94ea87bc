from argparse import ArgumentParser, Namespace

from owed.app import operations
from owed.cli import gate_flags, run_output


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_run_flags(parser)
    gate_flags.add_min_score(parser)
    gate_flags.add_shard(parser)
    run_output.add_flags(parser, piped="json")


def run(arguments: Namespace) -> int:
    if arguments.shard:
        from owed.cli import shard_output

        return shard_output.run(None, [arguments.spec], arguments)
    return run_output.judge_and_report(
        arguments,
        lambda progress: operations.lifecycle(arguments.spec, gate_flags.options(arguments), progress),
    )
