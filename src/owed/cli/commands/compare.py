"""`owed compare`: one subcommand for each kind of thing that can be compared."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter

from owed.cli.commands import compare_artifacts, compare_functions, compare_programs

_SUBJECTS = {
    "artifacts": (compare_artifacts, "show how two folders, files or archives differ", "old.whl new.whl"),
    "programs": (
        compare_programs,
        "run two programs on the same cases, and show what differs",
        "/usr/bin/wc 'python3 ./wc.py' --run 'echo a b | wc'",
    ),
    "functions": (
        compare_functions,
        "compare two named functions, in source or in binaries",
        "old/wc.py::count new/wc.py::count",
    ),
}


def add_arguments(parser: ArgumentParser) -> None:
    subjects = parser.add_subparsers(dest="subject", required=True, metavar="WHAT")
    for name, (module, summary, example) in _SUBJECTS.items():
        description = f"{summary.capitalize()}."
        module.add_arguments(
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
    return int(_SUBJECTS[arguments.subject][0].run(arguments))
