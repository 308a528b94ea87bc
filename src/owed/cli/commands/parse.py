"""`owed parse`: each file as it is read, without its parents."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli.output import add_format, print_json, print_text, style
from owed.contract.load import read_contract
from owed.report.contract_json import parse_json
from owed.report.contract_text import render_outline


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="SPEC", help="a contract")
    add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    for index, path in enumerate(arguments.files):
        contract = read_contract(path)
        if arguments.format == "json":
            print_json(parse_json(contract))
        else:
            print_text(("\n" if index else "") + render_outline(contract, style()))
    return 0
