from argparse import ArgumentParser, Namespace

from owed.app import operations
from owed.app.history import run_logs
from owed.cli import gate_flags, output
from owed.report import trailers


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_revisit_flags(parser)
    parser.add_argument("--dry-run", action="store_true", help="changes nothing: stamp only ever prints")


def run(arguments: Namespace) -> int:
    options = gate_flags.revisit_options(arguments, scope="staged")
    with output.progress() as progress:
        part = operations.revisit(arguments.spec, options, progress).sole
    output.print_text(trailers.render(part, run_logs.jj_change(options.code.resolve())))
    for item in part.not_checked:
        output.warn(f"not checked: {item}")
    return 0
