"""The commands that run an original: to record it, or to look for inputs on which a rebuild differs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import output
from owed.cli.gate_flags import add_code, add_jobs, shard
from owed.cli.numbers import at_least, duration
from owed.contract import places
from owed.errors import UsageError


def record_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "specs", nargs="*", type=Path, metavar="SPEC", help="contracts, or folders of them (default: specs)"
    )
    add_code(parser)
    parser.add_argument("--all", action="store_true", help="run every case, not only the new and the stale")
    parser.add_argument(
        "--check", action="store_true", help="confirm that the original behaves as recorded; write nothing"
    )
    add_jobs(parser)
    output.add_format(parser, "text", "json")


def run_record(arguments: Namespace) -> int:
    from owed.app.ports import record
    from owed.report.ports_text import record_text

    code = arguments.code
    specs = arguments.specs or [places.default_spec_folder(code)]
    mode: record.Mode = "check" if arguments.check else "all" if arguments.all else "new"
    with output.progress() as progress:
        summary = record.record(specs, code, mode, jobs=arguments.jobs, progress=progress)
    output.print_answer(arguments, summary, lambda: record_text(summary, output.style()))
    return 0 if summary.passed else 1


def accept_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="a contract with an original and a rebuild")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="a file of `Each:`, a command or a scenario")
    parser.add_argument(
        "--group",
        action="append",
        default=[],
        metavar="ID",
        help="a group that the gate listed; may be repeated",
    )
    parser.add_argument("--all", action="store_true", help="every case that differs")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--reason", metavar="TEXT", help="why the difference is wanted, for the reviewer")
    action.add_argument("--withdraw", action="store_true", help="hold the cases to the original again")
    add_code(parser)
    add_jobs(parser)
    output.add_format(parser, "text", "json")


def run_accept(arguments: Namespace) -> int:
    from owed.app.ports.accept import accept
    from owed.report.ports_text import acceptance_text

    if sum(map(bool, (arguments.cases, arguments.group, arguments.all))) != 1:
        raise UsageError("give cases, `--group ID` or `--all`: one of the three")
    if arguments.withdraw and arguments.group:
        raise UsageError("accepted cases are in no group; name them, or give `--all`")
    if not (arguments.withdraw or arguments.reason.strip()):
        raise UsageError("`--reason` is empty; say why the difference is wanted")
    with output.progress() as progress:
        outcome = accept(
            arguments.spec,
            arguments.code,
            arguments.cases,
            arguments.group,
            arguments.reason,
            jobs=arguments.jobs,
            progress=progress,
        )
    output.print_answer(arguments, outcome, lambda: acceptance_text(outcome))
    return 0 if outcome.passed else 1


def coverage_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="a recorded contract with an original")
    add_code(parser)
    parser.add_argument("--all", action="store_true", help="measure again, though nothing seems changed")
    _add_no_sandbox(parser)
    add_jobs(parser)
    output.add_format(parser, "text", "json")


def run_coverage(arguments: Namespace) -> int:
    from owed.app.ports.coverage import coverage
    from owed.report.coverage import coverage_json, coverage_text

    with output.progress() as progress:
        found = coverage(
            arguments.spec,
            arguments.code,
            again=arguments.all,
            sandboxed=not arguments.no_sandbox,
            jobs=arguments.jobs,
            progress=progress,
        )
    output.print_answer(arguments, coverage_json(found), lambda: coverage_text(found, output.style()))
    return int(found.is_short)


def _add_no_sandbox(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-sandbox",
        action="store_true",
        help="run guessed arguments with your rights; they may destroy files",
    )


def explore_arguments(parser: ArgumentParser) -> None:
    from owed.app.ports import explore

    parser.add_argument("spec", type=Path, metavar="SPEC", help="a contract with an original and a rebuild")
    add_code(parser)
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument(
        "--cases", type=at_least(1), metavar="N", help=f"how many to try (default: {explore.DEFAULT_CASES})"
    )
    budget.add_argument("--time", type=duration, metavar="TIME", help="how long to try, such as 60s")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="picks the variations (default: 0)")
    parser.add_argument("--add", action="store_true", help="write the findings into the contract, recorded")
    parser.add_argument(
        "--grow", action="store_true", help="add cases that reach more of the original; takes 60s, or resumes"
    )
    parts = parser.add_mutually_exclusive_group()
    parts.add_argument(
        "--shard", type=shard, metavar="I/N", help="with --grow: report the cases, and add none"
    )
    parts.add_argument(
        "--merge",
        nargs="+",
        default=(),
        metavar="FILE",
        help="with --grow: start from the shards' JSON reports",
    )
    _add_no_sandbox(parser)
    add_jobs(parser)
    output.add_format(parser, "text", "json")


def run_explore(arguments: Namespace) -> int:
    from owed.app.ports import explore
    from owed.report.ports_text import exploration_text

    if arguments.grow:
        return _grow(arguments)
    if arguments.shard or arguments.merge:
        raise UsageError("--shard and --merge are for a search for coverage. Add --grow")
    with output.progress() as progress:
        outcome = explore.explore(
            arguments.spec,
            arguments.code,
            cases=arguments.cases,
            seconds=arguments.time,
            seed=arguments.seed,
            add=arguments.add,
            sandboxed=not arguments.no_sandbox,
            jobs=arguments.jobs,
            progress=progress,
        )
    output.print_answer(arguments, outcome, lambda: exploration_text(outcome, output.style()))
    return 0 if outcome.passed else 1


def _grow(arguments: Namespace) -> int:
    from owed.app.ports.grow import grow
    from owed.report.growth import growth_json, growth_text

    with output.progress() as progress:
        growth = grow(
            arguments.spec,
            arguments.code,
            cases=arguments.cases,
            seconds=arguments.time,
            seed=arguments.seed,
            shard=arguments.shard,
            merge=arguments.merge,
            sandboxed=not arguments.no_sandbox,
            jobs=arguments.jobs,
            progress=progress,
        )
    output.print_answer(arguments, growth_json(growth), lambda: growth_text(growth, output.style()))
    return int(growth.after.is_short and not arguments.shard)
