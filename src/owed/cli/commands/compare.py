"""`owed compare`: one subcommand for each kind of thing that can be compared."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from owed.cli import numbers, output
from owed.cli.gate_flags import add_jobs
from owed.compare.artifacts.inventory import DEFAULT_LIMITS
from owed.compare.pages import DEFAULT_LIMIT
from owed.contract.mistakes import LineError
from owed.contract.values import Value, parse_request
from owed.errors import OwedError, UsageError
from owed.model.contract import Case, OutputFormat
from owed.ports.cases import default_name
from owed.ports.kinds import grouped
from owed.ports.model import DEFAULT_TIMEOUT_SECONDS, DIMENSIONS, Terms, Trial


def compare_arguments(parser: ArgumentParser) -> None:
    subjects = parser.add_subparsers(dest="subject", required=True, metavar="WHAT")
    for name, (add_flags, _, summary, example) in _SUBJECTS.items():
        description = f"{summary.capitalize()}."
        add_flags(
            subjects.add_parser(
                name,
                help=summary,
                description=description,
                epilog=f"example:\n  owed compare {name} {example}",
                formatter_class=RawDescriptionHelpFormatter,
                allow_abbrev=False,
            )
        )


def run_compare(arguments: Namespace) -> int:
    return _SUBJECTS[arguments.subject][1](arguments)


def _artifacts_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("left", type=_path, metavar="A", help="a folder, a file, a zip, wheel, jar or tar")
    parser.add_argument("right", type=_path, metavar="B", help="another, of any of these kinds")
    for flag, default, things in (
        ("--max-entries", DEFAULT_LIMITS.max_entries, "entries"),
        ("--max-total-bytes", DEFAULT_LIMITS.max_total_bytes, "expanded bytes"),
    ):
        text = f"read at most N {things} of a side (default: %(default)s)"
        parser.add_argument(flag, type=numbers.at_least(1), default=default, metavar="N", help=text)
    numbers.add_paging(parser, "differences", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def _compare_artifacts(arguments: Namespace) -> int:
    from owed.report.comparison_text import artifacts_text
    from owed.tools.table import TOOLS

    keys = ("left", "right", "max_entries", "max_total_bytes", "offset", "limit")
    comparison = TOOLS["compare_artifacts"].call({key: getattr(arguments, key) for key in keys})
    output.print_answer(arguments, comparison, lambda: artifacts_text(comparison))
    return 0 if comparison.status == "unchanged" else 1


def _path(text: str) -> str:
    if not text:
        raise ArgumentTypeError("is empty. Name a folder, a file or an archive")
    return text


def _functions_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("left", metavar="A::f", help="a source file or an ELF binary, and a function in it")
    add("right", metavar="B::g", help="the function to compare it with")
    numbers.add_paging(parser, "diffs", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def _compare_functions(arguments: Namespace) -> int:
    from owed.report.comparison_text import functions_text
    from owed.tools.table import TOOLS

    answer = TOOLS["compare_functions"].call(
        {key: getattr(arguments, key) for key in ("left", "right", "offset", "limit")}
    )
    output.print_answer(arguments, answer, lambda: functions_text(answer, output.style()))
    return 0 if answer.status == "unchanged" else 1


def _programs_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_repeated = partial(add, action="append", default=[])
    add("original", metavar="ORIGINAL", help="the original's command line")
    add("rebuild", metavar="REBUILD", help="the rebuild's command line")
    add_repeated(
        "--run",
        dest="lines",
        metavar="LINE",
        help="a case: a shell line that calls the program; may be repeated",
    )
    add("--program", metavar="NAME", help="what the cases call it (default: the original's base name)")
    add("--files", type=Path, metavar="DIR", help="copied into each case's fresh working directory")
    add_repeated("--env", type=_field(Value.variable), metavar="NAME=VALUE", help="may be repeated")
    add(
        "--compare",
        type=_field(lambda value: value.choices(DIMENSIONS)),
        metavar="A,B",
        help=f"only some of: {', '.join(DIMENSIONS)}",
    )
    add_repeated(
        "--mask",
        type=_field(Value.pattern),
        metavar="REGEX",
        help="ignore its matches on both sides; may be repeated",
    )
    add(
        "--as",
        dest="read_as",
        choices=get_args(OutputFormat),
        default="text",
        help="compare output as bytes (the default), in any spacing, in any order, or by value",
    )
    add(
        "--signal",
        type=_field(Value.signal),
        metavar="WHEN",
        help="""such as 'INT after "ready"' or 'TERM after 200ms'""",
    )
    add("--terminal", type=_field(Value.terminal), metavar="80x24", help="run on a pseudo-terminal")
    add(
        "--timeout",
        type=_field(Value.duration),
        default=DEFAULT_TIMEOUT_SECONDS,
        metavar="TIME",
        help="for each case (default: %(default)gs)",
    )
    add("--serve", metavar="ARGUMENTS", help="what starts the program as an HTTP service on $PORT")
    add_repeated(
        "--request",
        dest="requests",
        type=_request,
        metavar="REQUEST",
        help="'METHOD /path [body]'; all go in order to one fresh service",
    )
    add_jobs(parser)
    output.add_format(parser, "text", "json")


def _compare_programs(arguments: Namespace) -> int:
    from owed.app.ports.compare_programs import compare_programs, program_here, programs_record
    from owed.contract.places import project_root
    from owed.ports.rerun import keep_case
    from owed.report.ports_text import programs_text
    from owed.state.outputs import Outputs

    trials = _trials(arguments)
    name = default_name(arguments.original) if arguments.program is None else arguments.program
    if name in ("", ".", "..") or "/" in name:
        raise UsageError(f"`{name}` cannot be a program's name. Give --program a bare name, such as `wc`.")
    original, rebuild = (
        program_here(line, name, arguments.serve, arguments.files)
        for line in (arguments.original, arguments.rebuild)
    )
    terms = Terms(
        dimensions=tuple(arguments.compare or DIMENSIONS),
        masks=tuple(arguments.mask),
        format=arguments.read_as,
    )
    with output.progress() as progress:
        outcome = compare_programs(original, rebuild, trials, terms, jobs=arguments.jobs, progress=progress)
    with Outputs(project_root()) as outputs:
        record = programs_record(original, rebuild, terms, outcome)
        kept = outputs.keep_record(record)
        for trial, case in zip(trials, outcome.cases, strict=True):
            if case.reproduce:
                keep_case(
                    outputs, rebuild if case.status == "changed" else original, trial, record.evidence_id
                )
    outcome = replace(outcome, evidence_id=kept)
    output.print_answer(arguments, outcome, lambda: programs_text(outcome, output.style()))
    return 0 if outcome.status == "unchanged" else 1


def _field(read: Callable[[Value], object]) -> Callable[[str], object]:
    """A flag takes what the contract's field takes."""

    def convert(text: str) -> object:
        try:
            return read(Value("", text, 0))
        except LineError as error:
            raise ArgumentTypeError(error.message.removeprefix("`:` ").removesuffix(".")) from None

    return convert


def _request(text: str) -> str:
    try:
        parse_request(text)
    except OwedError as error:
        raise ArgumentTypeError(f"cannot be `{text}`. {error.message.removesuffix('.')}") from None
    return text


def _trials(arguments: Namespace) -> list[Trial]:
    if not (arguments.lines or arguments.requests):
        raise UsageError("there is nothing to compare. Give a case, such as --run 'PROGRAM --help'.")
    if bool(arguments.requests) != (arguments.serve is not None):
        raise UsageError("--serve and --request go together: one starts the service, the other asks it.")
    if arguments.files and not arguments.files.is_dir():
        raise UsageError(
            f"--files names no folder: {arguments.files}. Give the folder that holds the fixtures."
        )
    given = [Case("run", line, 0) for line in arguments.lines]
    given += [Case("request", request, 0) for request in arguments.requests]
    return [
        Trial(
            cases=cases,
            files=arguments.files and arguments.files.absolute(),
            env=tuple(sorted(dict(arguments.env).items())),
            signal=arguments.signal,
            terminal=arguments.terminal,
            timeout=arguments.timeout,
            every_status=True,
        )
        for cases in grouped(given)
    ]


_SUBJECTS = {
    "artifacts": (
        _artifacts_arguments,
        _compare_artifacts,
        "show how two folders, files or archives differ",
        "old.whl new.whl",
    ),
    "programs": (
        _programs_arguments,
        _compare_programs,
        "run two programs on the same cases, and show what differs",
        "/usr/bin/wc 'python3 ./wc.py' --run 'echo a b | wc'",
    ),
    "functions": (
        _functions_arguments,
        _compare_functions,
        "compare two named functions, in source or in binaries",
        "old/wc.py::count new/wc.py::count",
    ),
}
