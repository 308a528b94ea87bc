import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import gate_flags, run_output
from owed.gate.shards.merging import merge


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="the JSON report of each shard")
    gate_flags.add_code(parser)
    parser.add_argument(
        "--run-log-dir", type=Path, metavar="DIR", help="also log the run there, as agent-spec does"
    )
    run_output.add_flags(parser, default="text" if sys.stdout.isatty() else "json")


def run(arguments: Namespace) -> int:
    return run_output.finish(merge(arguments.files, arguments.code, arguments.run_log_dir), arguments)
