from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app.status import read_standing
from owed.cli import gate_flags, output
from owed.contract import places
from owed.report import status_json, status_text


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_code(parser)
    parser.add_argument(
        "--spec-dir", type=Path, metavar="DIR", help="where the contracts are (default: specs)"
    )
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    code = arguments.code
    standing = read_standing(arguments.spec_dir or places.default_spec_folder(code), code)
    if arguments.format == "json":
        output.print_json(status_json.render(standing))
    else:
        output.print_text(status_text.render(standing, output.style()))
    return 0 if standing.passed else 1
