from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app import operations
from owed.cli import gate_flags, run_output
from owed.contract import places


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "specs",
        nargs="*",
        type=Path,
        metavar="SPEC",
        help="the task in hand: its own forbidden paths bind too",
    )
    parser.add_argument(
        "--spec-dir", type=Path, metavar="DIR", help="where the contracts are (default: specs)"
    )
    gate_flags.add_run_flags(parser, scope="staged")
    gate_flags.add_min_score(parser)
    gate_flags.add_shard(parser)
    run_output.add_flags(parser)


def run(arguments: Namespace) -> int:
    folder = arguments.spec_dir or places.default_spec_folder(arguments.code)
    if arguments.shard:
        from owed.cli import shard_output

        return shard_output.run(folder, arguments.specs, arguments)
    return run_output.judge_and_report(
        arguments,
        lambda progress: operations.guard(folder, arguments.specs, gate_flags.options(arguments), progress),
    )
