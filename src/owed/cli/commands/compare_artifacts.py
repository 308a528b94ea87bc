"""`owed compare artifacts`: two folders, files or archives, by what they hold."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from owed.cli import numbers, output
from owed.compare.artifacts.inventory import DEFAULT_LIMITS
from owed.compare.pages import DEFAULT_LIMIT


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("left", type=_path, metavar="A", help="a folder, a file, a zip, wheel, jar or tar")
    parser.add_argument("right", type=_path, metavar="B", help="another, of any of these kinds")
    for flag, default, things in (
        ("--max-entries", DEFAULT_LIMITS.max_entries, "entries"),
        ("--max-total-bytes", DEFAULT_LIMITS.max_total_bytes, "expanded bytes"),
    ):
        text = f"read at most N {things} of a side (default: %(default)s)"
        parser.add_argument(flag, type=numbers.at_least(1), default=default, metavar="N", help=text)
    numbers.add_paging(parser, "differences", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    from owed.report import artifacts
    from owed.tools.artifacts import compare_artifacts

    keys = ("left", "right", "max_entries", "max_total_bytes", "offset", "limit")
    comparison = compare_artifacts({key: getattr(arguments, key) for key in keys})
    if arguments.format == "json":
        output.print_json(comparison)
    else:
        output.print_text(artifacts.render(comparison))
    return 0 if comparison.status == "unchanged" else 1


def _path(text: str) -> str:
    if not text:
        raise ArgumentTypeError("is empty. Name a folder, a file or an archive")
    return text
