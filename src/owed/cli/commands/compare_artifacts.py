"""`owed compare artifacts`: two folders, files or archives, by what they hold."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from owed.cli import output
from owed.compare.artifacts import compare_paths
from owed.compare.artifacts.inventory import DEFAULT_LIMITS, Limits
from owed.report import artifacts
from owed.store.outputs import Outputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("left", type=_path, metavar="A", help="a folder, a file, a zip, wheel, jar or tar")
    parser.add_argument("right", type=_path, metavar="B", help="another, of any of these kinds")
    for flag, least, default, meaning in (
        ("--max-entries", 1, DEFAULT_LIMITS.max_entries, "read at most N entries of a side"),
        ("--max-bytes", 1, DEFAULT_LIMITS.max_total_bytes, "read at most N expanded bytes of a side"),
        ("--offset", 0, 0, "skip the first N differences"),
        ("--limit", 1, artifacts.DEFAULT_LIMIT, "list at most N differences"),
    ):
        text = f"{meaning} (default: %(default)s)"
        parser.add_argument(flag, type=_at_least(least), default=default, metavar="N", help=text)
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    limits = Limits(max_entries=arguments.max_entries, max_total_bytes=arguments.max_bytes)
    record = compare_paths(arguments.left, arguments.right, limits)
    with Outputs(Path()) as outputs:
        comparison = artifacts.page(record, outputs.keep_record(record), arguments.offset, arguments.limit)
    if arguments.format == "json":
        output.print_json(comparison)
    else:
        output.print_text(artifacts.render(comparison))
    return 0 if comparison.status == "unchanged" else 1


def _path(text: str) -> Path:
    # Two unset shell variables would otherwise compare this folder with itself.
    if not text:
        raise ArgumentTypeError("is empty. Name a folder, a file or an archive")
    return Path(text)


def _at_least(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**53:
            raise ArgumentTypeError(f"must be a whole number, {least} or more")
        return int(text)

    return convert
