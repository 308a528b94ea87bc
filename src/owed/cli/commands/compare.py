"""`owed compare`: one subcommand for each kind of thing that can be compared."""

from argparse import ArgumentParser, Namespace

from owed.cli.commands import compare_artifacts, compare_functions, compare_programs

_SUBJECTS = {
    "artifacts": (compare_artifacts, "show how two folders, files or archives differ"),
    "programs": (compare_programs, "run two programs on the same cases, and show what differs"),
    "functions": (compare_functions, "compare two named functions, in source or in binaries"),
}


def add_arguments(parser: ArgumentParser) -> None:
    subjects = parser.add_subparsers(dest="subject", required=True, metavar="WHAT")
    for name, (module, summary) in _SUBJECTS.items():
        description = f"{summary.capitalize()}."
        module.add_arguments(
            subjects.add_parser(name, help=summary, description=description, allow_abbrev=False)
        )


def run(arguments: Namespace) -> int:
    return int(_SUBJECTS[arguments.subject][0].run(arguments))
