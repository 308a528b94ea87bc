"""`owed record`: run the original on a contract's cases, and keep what it did beside the contract."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app.ports import record
from owed.cli import output
from owed.cli.gate_flags import add_code, add_jobs
from owed.contract import places
from owed.report import record_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "specs", nargs="*", type=Path, metavar="SPEC", help="contracts, or folders of them (default: specs)"
    )
    add_code(parser)
    parser.add_argument("--all", action="store_true", help="run every case, not only the new and the stale")
    parser.add_argument(
        "--check", action="store_true", help="confirm that the original behaves as recorded; write nothing"
    )
    add_jobs(parser)
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    code = arguments.code
    specs = arguments.specs or [places.default_spec_folder(code)]
    mode: record.Mode = "check" if arguments.check else "all" if arguments.all else "new"
    with output.progress() as progress:
        summary = record.record(specs, code, mode, jobs=arguments.jobs, progress=progress)
    output.print_answer(arguments, summary, lambda: record_text.render(summary, output.style()))
    return 0 if summary.passed else 1
