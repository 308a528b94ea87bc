"""The commands that answer a question about code: a call path, a list of claims, what changed."""

import gc
from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from owed.cli import gate_flags, numbers, output
from owed.compare.pages import DEFAULT_LIMIT
from owed.errors import UsageError
from owed.model.options import Options
from owed.state.json_input import naming, read_json


def call_path_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="TARGET", help="a source file, a folder or an ELF binary")
    add("--from", dest="start", required=True, metavar="F", help="name, Type::name or PATH::name")
    add("--to", dest="goal", required=True, metavar="G", help="the function to reach")
    add("--max-depth", type=numbers.at_least(0), metavar="N", help="follow at most N calls in a row")
    shortest = "keep the N shortest, up to 100 (default: %(default)s)"
    add("--max-paths", type=numbers.at_least(1), default=10, metavar="N", help=shortest)
    numbers.add_paging(parser, "paths, and calls that were not followed", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def run_call_path(arguments: Namespace) -> int:
    from owed.report.comparison_text import call_path_text
    from owed.tools.table import TOOLS

    if arguments.max_paths > 100:
        raise UsageError("--max-paths is at most 100.")
    # Everything that is read stays in use until the answer is printed.
    gc.disable()
    keys = ("target", "start", "goal", "max_depth", "max_paths", "offset", "limit")
    result = TOOLS["build_call_path"].call({key: getattr(arguments, key) for key in keys})
    output.print_answer(arguments, result, lambda: call_path_text(result))
    return 0 if result.status == "found" else 1


def claims_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the claims, as JSON; `-` for standard input")
    numbers.add_paging(parser, "claims", DEFAULT_LIMIT)
    # REA's request may ask for a page itself.
    parser.set_defaults(offset=None, limit=None)
    output.add_format(parser, "text", "json")


def run_claims(arguments: Namespace) -> int:
    from owed.app.claims import verify_claims
    from owed.compare.claims.request import read_request
    from owed.report.comparison_text import claims_text

    raw = read_json(arguments.file)
    with naming(arguments.file), output.progress() as progress:
        request, digest = read_request(raw)
        paging = {key: value for key in ("offset", "limit") if (value := getattr(arguments, key)) is not None}
        result = verify_claims(replace(request, **paging), digest, progress)
    output.print_answer(arguments, result, lambda: claims_text(result, output.style()))
    return 0 if result.status == "pass" else 1


def changes_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    parser.add_argument("--base", required=True, metavar="REF", help="compare with the merge base with REF")
    gate_flags.add_code(parser)
    gate_flags.add_jobs(parser)
    numbers.add_paging(parser, "rules and N candidates", DEFAULT_LIMIT)
    output.add_format(parser, "text", "json")


def run_changes(arguments: Namespace) -> int:
    from owed.app.changes import changes_since
    from owed.report import changes as report

    options = Options(code=arguments.code, base=arguments.base, jobs=arguments.jobs, lint=False)
    with output.progress() as progress:
        changes, evidence_id = changes_since(arguments.spec, options, progress)
    if arguments.format == "json":
        output.print_json(report.as_json(changes, evidence_id, arguments.offset, arguments.limit))
    else:
        output.print_text(
            report.as_text(changes, evidence_id, arguments.offset, arguments.limit, output.style())
        )
    return 0 if changes.status == "observed_unchanged" else 1
