"""The commands that run the gate, and around each run the progress line, attestation and report."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from owed.app import operations
from owed.checks.protocol import Progress
from owed.cli import gate_flags, output
from owed.cli.numbers import duration
from owed.contract import places
from owed.errors import OwedError, UsageError
from owed.model.options import Options
from owed.policy.report import Report
from owed.repo.tree import Tree
from owed.report import gate_json, gate_text


def check_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("specs", nargs="*", type=Path, metavar="SPEC", help="a task in hand, all of which must pass")
    add(
        "--code",
        type=Path,
        metavar="DIR",
        help="the code root (default: the nearest folder with a specs/, or the top)",
    )
    add("--base", metavar="REF", help="compare with the merge base with REF (default: the default branch)")
    add(
        "--ledger",
        choices=("report", "required"),
        default="report",
        help="with required, changed code that is not proven blocks",
    )
    add(
        "--budget",
        type=duration,
        default=60.0,
        metavar="TIME",
        help="for breaking code on purpose (default: 60s)",
    )
    add(
        "--refactor",
        action="store_true",
        help="also call each changed function before and after, and compare",
    )
    add(
        "--allow-amendments",
        action="store_true",
        help="list what needs a person's approval in place of refusing it",
    )
    add("--fresh", action="store_true", help="run everything, even if nothing changed since the last run")
    _add_report_flags(parser)
    parser.set_defaults(complete=_find_project)


def _find_project(arguments: Namespace) -> None:
    arguments.code = arguments.code or places.project_root(arguments.specs, or_top=True)


def run_check(arguments: Namespace) -> int:
    from owed.app.check import check

    names = ("code", "base", "ledger", "budget", "allow_amendments", "refactor", "fresh")
    options = Options(**{name: getattr(arguments, name) for name in names})
    return _judge_and_report(arguments, lambda progress: check(arguments.specs, options, progress))


def lifecycle_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_run_flags(parser)
    gate_flags.add_min_score(parser)
    gate_flags.add_shard(parser)
    _add_report_flags(parser, piped="json")


def run_lifecycle(arguments: Namespace) -> int:
    if arguments.shard:
        return _run_shard(None, [arguments.spec], arguments)
    return _judge_and_report(
        arguments,
        lambda progress: operations.lifecycle(arguments.spec, gate_flags.options(arguments), progress),
    )


def verify_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    gate_flags.add_run_flags(parser)
    _add_report_flags(parser)


def run_verify(arguments: Namespace) -> int:
    return _judge_and_report(
        arguments,
        lambda progress: operations.lifecycle(arguments.spec, gate_flags.options(arguments), progress),
        as_json=gate_json.verify,
    )


def guard_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "specs",
        nargs="*",
        type=Path,
        metavar="SPEC",
        help="the task in hand: its own forbidden paths bind too",
    )
    gate_flags.add_spec_dir(parser)
    gate_flags.add_run_flags(parser, scope="staged")
    gate_flags.add_min_score(parser)
    gate_flags.add_shard(parser)
    _add_report_flags(parser)


def run_guard(arguments: Namespace) -> int:
    folder = arguments.spec_dir or places.default_spec_folder(arguments.code)
    if arguments.shard:
        return _run_shard(folder, arguments.specs, arguments)
    return _judge_and_report(
        arguments,
        lambda progress: operations.guard(folder, arguments.specs, gate_flags.options(arguments), progress),
    )


def merge_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="the JSON report of each shard")
    gate_flags.add_code(parser)
    gate_flags.add_run_log_dir(parser)
    _add_report_flags(parser, piped="json")


def run_merge(arguments: Namespace) -> int:
    from owed.app.shards.merging import merge
    from owed.app.shards.reports import set_reports_aside

    # First, since `--attest` looks at the files before the merge does.
    if arguments.attest and arguments.code.is_dir():
        set_reports_aside(Tree(arguments.code))
    return _judge_and_report(
        arguments,
        lambda _: merge(arguments.files, arguments.code, arguments.run_log_dir),
        shard_reports=arguments.files,
    )


def _add_report_flags(parser: ArgumentParser, *, piped: str = "") -> None:
    output.add_format(parser, "text", "json", "md", "junit", "sarif", piped=piped)
    parser.add_argument(
        "--attest", type=Path, metavar="FILE", help="write an in-toto statement about the git tree judged"
    )


def _judge_and_report(
    arguments: Namespace,
    judge: Callable[[Progress], Report],
    *,
    as_json: Callable[[Report], object] = gate_json.lifecycle,
    shard_reports: Sequence[str] = (),
) -> int:
    """An error, too, comes in the format asked for."""
    try:
        witness = None
        if arguments.attest:
            from owed.cli.attesting import Witness

            witness = Witness(arguments.attest, arguments.code, shard_reports)
        with output.progress() as progress:
            report = judge(progress)
        # Before the report, so that a statement which cannot be written is not preceded by a green one.
        if witness:
            witness.attest(report)
    except OwedError as error:
        _print_error(error, arguments.format)
        raise
    if arguments.format == "json":
        output.print_json(as_json(report) if report.alone else gate_json.guard(report))
    elif arguments.format == "sarif":
        from owed.report.ci_formats import sarif_log

        output.print_json(sarif_log(report))
    else:
        output.print_text(_as_text(report, arguments.format))
    return report.exit_code


def _as_text(report: Report, form: str) -> str:
    if form == "junit":
        from owed.report.ci_formats import junit_xml

        return junit_xml(report)
    if form == "md":
        return gate_text.render_markdown(report)
    return gate_text.render(report, output.style())


def _print_error(error: OwedError, form: str) -> None:
    if form == "junit":
        from owed.report.ci_formats import junit_error

        output.print_text(junit_error(error.code, error.message))
    elif form == "sarif":
        from owed.report.ci_formats import sarif_error

        output.print_json(sarif_error(error.code, error.message))
    elif form == "md":
        output.print_text(gate_text.markdown_error(error.message))


def _run_shard(folder: Path | None, named: Sequence[Path], arguments: Namespace) -> int:
    """Exits 0 whatever the scenarios did: a red job would keep a CI matrix from reaching the merge."""
    from owed.app.shards.running import run_shard
    from owed.report import shard

    if arguments.format not in ("json", "text"):
        raise UsageError(f"a shard has no verdict to print as {arguments.format}; ask `owed merge` for that")
    if arguments.attest:
        raise UsageError("a shard has no verdict to attest; give --attest to `owed merge`")
    with output.progress() as progress:
        share = run_shard(folder, named, gate_flags.options(arguments), arguments.shard, progress)
    if arguments.format == "json":
        output.print_json(shard.as_json(share))
        output.warn(shard.as_text(share))
    else:
        output.print_text(shard.as_text(share))
    return 0
