"""`owed lint`: whether contracts can be verified, and how well they are written."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli.numbers import fraction
from owed.cli.output import add_format, print_json, print_text, style
from owed.contract.lint import lint
from owed.contract.load import load_contract
from owed.report import lint_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="SPEC", help="contracts, or folders of them (default: specs)"
    )
    parser.add_argument(
        "--min-score", type=fraction, default=0.0, metavar="N", help="fail under this score, from 0 to 1"
    )
    add_format(parser, "text", "json", "md", default="text")


def run(arguments: Namespace) -> int:
    # Every file is read before anything is printed, so a bad one gives an error and not half an answer.
    reports = [(path, lint(load_contract(path))) for path in _contracts(arguments.files)]
    for path, report in reports:
        if arguments.format == "json":
            print_json(report)
        elif arguments.format == "text":
            print_text(lint_text.render(path, report, style(), arguments.min_score))
        else:
            from owed.report import lint_markdown

            print_text(lint_markdown.render(path, report, arguments.min_score))
    return 0 if all(report.passes(arguments.min_score) for _, report in reports) else 1


def _contracts(named: list[Path]) -> list[Path]:
    if named and not any(map(Path.is_dir, named)):
        return named
    from owed.contract.places import contracts_under, project_root

    if not named:
        return contracts_under(project_root() / "specs")
    return [file for path in named for file in (contracts_under(path) if path.is_dir() else [path])]
