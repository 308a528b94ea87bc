"""The commands that read contracts and no code."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import output
from owed.cli.numbers import fraction
from owed.contract.lint import lint
from owed.contract.load import load_contract, read_contract
from owed.report.lint import lint_as_text


def lint_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="SPEC", help="contracts, or folders of them (default: specs)"
    )
    parser.add_argument(
        "--min-score", type=fraction, default=0.0, metavar="N", help="fail under this score, from 0 to 1"
    )
    output.add_format(parser, "text", "json", "md", default="text")


def run_lint(arguments: Namespace) -> int:
    # Every file is read before anything is printed, so a bad one gives an error and not half an answer.
    reports = [(path, lint(load_contract(path))) for path in _contracts(arguments.files)]
    for path, report in reports:
        if arguments.format == "json":
            output.print_json(report)
        elif arguments.format == "text":
            output.print_text(lint_as_text(path, report, output.style(), arguments.min_score))
        else:
            from owed.report.lint import lint_as_markdown

            output.print_text(lint_as_markdown(path, report, arguments.min_score))
    return 0 if all(report.passes(arguments.min_score) for _, report in reports) else 1


def _contracts(named: list[Path]) -> list[Path]:
    if named and not any(map(Path.is_dir, named)):
        return named
    from owed.contract.places import contracts_under, project_root

    if not named:
        return contracts_under(project_root() / "specs")
    return [file for path in named for file in (contracts_under(path) if path.is_dir() else [path])]


def parse_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="SPEC", help="a contract")
    output.add_format(parser, "text", "json")


def run_parse(arguments: Namespace) -> int:
    from owed.report.contract_json import parse_json
    from owed.report.contract_text import render_outline

    for index, path in enumerate(arguments.files):
        contract = read_contract(path)
        if arguments.format == "json":
            output.print_json(parse_json(contract))
        else:
            output.print_text(("\n" if index else "") + render_outline(contract, output.style()))
    return 0


def contract_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="the contract")
    output.add_format(parser, "text", "json")


def run_contract(arguments: Namespace) -> int:
    from owed.report.contract_json import contract_json
    from owed.report.contract_text import render_contract

    contract = load_contract(arguments.spec)
    output.print_answer(arguments, contract_json(contract), lambda: render_contract(contract))
    return 0
