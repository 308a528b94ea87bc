"""`owed compare`: one subcommand for each kind of thing that can be compared."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter

from owed.cli import numbers, output
from owed.cli.commands import compare_programs
from owed.compare.artifacts.inventory import DEFAULT_LIMITS
from owed.compare.pages import DEFAULT_LIMIT


def add_arguments(parser: ArgumentParser) -> None:
    subjects = parser.add_subparsers(dest="subject", required=True, metavar="WHAT")
    for name, (add_flags, _, summary, example) in _SUBJECTS.items():
        description = f"{summary.capitalize()}."
        add_flags(
            subjects.add_parser(
                name,
                help=summary,
                description=description,
                epilog=f"example:\n  owed compare {name} {example}",
                formatter_class=RawDescriptionHelpFormatter,
                allow_abbrev=False,
            )
        )


def run(arguments: Namespace) -> int:
    return _SUBJECTS[arguments.subject][1](arguments)


def _artifacts_arguments(parser: ArgumentParser) -> None:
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


def _compare_artifacts(arguments: Namespace) -> int:
    from owed.report import artifacts
    from owed.tools.artifacts import compare_artifacts

    keys = ("left", "right", "max_entries", "max_total_bytes", "offset", "limit")
    comparison = compare_artifacts({key: getattr(arguments, key) for key in keys})
    output.print_answer(arguments, comparison, lambda: artifacts.render(comparison))
    return 0 if comparison.status == "unchanged" else 1


def _path(text: str) -> str:
    if not text:
        raise ArgumentTypeError("is empty. Name a folder, a file or an archive")
    return text


def _functions_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("left", metavar="A::f", help="a source file or an ELF binary, and a function in it")
    add("right", metavar="B::g", help="the function to compare it with")
    numbers.add_paging(parser, "diffs", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def _compare_functions(arguments: Namespace) -> int:
    from owed.report import functions_text
    from owed.tools.functions import compare_functions

    answer = compare_functions({key: getattr(arguments, key) for key in ("left", "right", "offset", "limit")})
    output.print_answer(arguments, answer, lambda: functions_text.render(answer, output.style()))
    return 0 if answer.status == "unchanged" else 1


_SUBJECTS = {
    "artifacts": (
        _artifacts_arguments,
        _compare_artifacts,
        "show how two folders, files or archives differ",
        "old.whl new.whl",
    ),
    "programs": (
        compare_programs.add_arguments,
        compare_programs.run,
        "run two programs on the same cases, and show what differs",
        "/usr/bin/wc 'python3 ./wc.py' --run 'echo a b | wc'",
    ),
    "functions": (
        _functions_arguments,
        _compare_functions,
        "compare two named functions, in source or in binaries",
        "old/wc.py::count new/wc.py::count",
    ),
}
