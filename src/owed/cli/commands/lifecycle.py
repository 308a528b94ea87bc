import sys
from argparse import ArgumentParser, Namespace

from owed.cli import gate_flags, output, run_output
from owed.gate import operations


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_run_flags(parser)
    gate_flags.add_min_score(parser)
    gate_flags.add_shard(parser)
    run_output.add_flags(parser, default="text" if sys.stdout.isatty() else "json")


def run(arguments: Namespace) -> int:
    if arguments.shard:
        from owed.cli import shard_output

        return shard_output.run(None, [arguments.spec], arguments)
    with run_output.judging(arguments), output.progress() as progress:
        judgement = operations.lifecycle(arguments.spec, gate_flags.options(arguments), progress)
    return run_output.finish(judgement, arguments)
