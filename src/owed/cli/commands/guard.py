from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import gate_flags, output
from owed.gate import operations, places
from owed.report import gate_json, gate_markdown, gate_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "specs",
        nargs="*",
        type=Path,
        metavar="SPEC",
        help="the task in hand: its own forbidden paths bind too",
    )
    parser.add_argument(
        "--spec-dir", type=Path, metavar="DIR", help="where the contracts are (default: specs)"
    )
    gate_flags.add_run_flags(parser, scope="staged")
    gate_flags.add_min_score(parser)
    output.add_format(parser, "text", "json", "md")


def run(arguments: Namespace) -> int:
    options = gate_flags.options(arguments)
    folder = arguments.spec_dir or places.default_spec_folder(options.code)
    with output.progress() as progress:
        judged = operations.guard(folder, arguments.specs, options, progress)
    if arguments.format == "json":
        output.print_json(gate_json.guard(judged))
    elif arguments.format == "md":
        output.print_text(gate_markdown.guard(judged))
    else:
        output.print_text(gate_text.guard(judged, output.style()))
    return 0 if judged.accepted else 1
