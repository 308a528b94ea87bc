import sys
from argparse import ArgumentParser, Namespace

from owed.cli import gate_flags, output
from owed.policy.codes import CODES
from owed.report.terminal import safe
from owed.state.outputs import read_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", metavar="ID", help="an id from a report or a unique prefix of it, or a finding's code"
    )
    parser.add_argument(
        "--run", dest="rerun", action="store_true", help="run that case again, and print what it did"
    )
    gate_flags.add_code(parser)


def run(arguments: Namespace) -> int:
    if (code := CODES.get(arguments.id)) and not arguments.rerun:
        text = f"{arguments.id}: {code.meaning}\nFix: {code.fix}"
    elif arguments.rerun:
        from owed.ports.rerun import rerun
        from owed.report.programs_text import capture_text

        text = capture_text(*rerun(arguments.code, arguments.id))
    else:
        text = read_output(arguments.code, arguments.id).decode(errors="replace")
    output.print_text(safe(text) if sys.stdout.isatty() else text)
    return 0
