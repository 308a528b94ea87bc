import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import gate_flags, run_output
from owed.code.tree import Tree
from owed.gate.shards import strays
from owed.gate.shards.merging import merge


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="the JSON report of each shard")
    gate_flags.add_code(parser)
    parser.add_argument(
        "--run-log-dir", type=Path, metavar="DIR", help="also log the run there, as agent-spec does"
    )
    run_output.add_flags(parser, default="text" if sys.stdout.isatty() else "json")


def run(arguments: Namespace) -> int:
    # First, since `--attest` looks at the files before the merge does.
    if arguments.attest and arguments.code.is_dir():
        strays.set_aside(Tree(arguments.code), arguments.files)
    with run_output.judging(arguments):
        judged = merge(arguments.files, arguments.code, arguments.run_log_dir)
    return run_output.finish(judged, arguments)
