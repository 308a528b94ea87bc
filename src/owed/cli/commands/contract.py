"""`owed contract`: one contract together with what it inherits."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli.output import add_format, print_json, print_text
from owed.contract.load import load_contract
from owed.report.contract_json import contract_json
from owed.report.contract_text import render_contract


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="the contract")
    add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    contract = load_contract(arguments.spec)
    if arguments.format == "json":
        print_json(contract_json(contract))
    else:
        print_text(render_contract(contract))
    return 0
