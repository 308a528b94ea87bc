from argparse import ArgumentParser, Namespace

from owed.app.shards import strays
from owed.app.shards.merging import merge
from owed.cli import gate_flags, run_output
from owed.repo.tree import Tree


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="the JSON report of each shard")
    gate_flags.add_code(parser)
    gate_flags.add_run_log_dir(parser)
    run_output.add_flags(parser, piped="json")


def run(arguments: Namespace) -> int:
    # First, since `--attest` looks at the files before the merge does.
    if arguments.attest and arguments.code.is_dir():
        strays.set_reports_aside(Tree(arguments.code))
    return run_output.judge_and_report(
        arguments,
        lambda _: merge(arguments.files, arguments.code, arguments.run_log_dir),
        shard_reports=arguments.files,
    )
