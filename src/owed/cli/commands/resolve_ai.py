from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app.resolve_ai import resolve
from owed.checks.ai.reading import read_decisions
from owed.cli import gate_flags, output
from owed.cli.numbers import fraction
from owed.report import gate_json, gate_text
from owed.state import json_input


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_code(parser)
    parser.add_argument(
        "--decisions",
        required=True,
        metavar="FILE",
        help="a JSON array of decisions; `-` reads standard input",
    )
    parser.add_argument(
        "--min-confidence",
        type=fraction,
        metavar="N",
        help="an AI pass under this is uncertain (default: that of the run that asked)",
    )
    output.add_format(parser, "text", "json", piped="json")


def run(arguments: Namespace) -> int:
    value = json_input.read_json(arguments.decisions)
    with json_input.naming(arguments.decisions):
        decisions = read_decisions(value)
    with output.progress() as progress:
        resolution = resolve(
            arguments.spec,
            arguments.code,
            decisions,
            source=None if arguments.decisions == json_input.STANDARD_INPUT else Path(arguments.decisions),
            min_confidence=arguments.min_confidence,
            progress=progress,
        )
    report = resolution.report
    if arguments.format == "json":
        output.print_json(gate_json.resolution(report, resolution.unapplied))
    else:
        output.print_text(gate_text.render(report, output.style()))
    return report.exit_code
