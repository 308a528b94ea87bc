"""The commands that show what earlier runs stored."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli import gate_flags, output
from owed.contract import places
from owed.errors import OwedError
from owed.report.terminal import safe
from owed.state.files import write_atomically
from owed.state.own_files import set_page_aside


def status_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_code(parser)
    gate_flags.add_spec_dir(parser)
    output.add_format(parser, "text", "json")


def run_status(arguments: Namespace) -> int:
    from owed.app.status import read_standing
    from owed.report.status import status_json, status_text

    code = arguments.code
    standing = read_standing(arguments.spec_dir or places.default_spec_folder(code), code)
    if arguments.format == "json":
        output.print_json(status_json(standing))
    else:
        output.print_text(status_text(standing, output.style()))
    return 0 if standing.passed else 1


def report_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the HTML page to write")
    gate_flags.add_code(parser)
    gate_flags.add_spec_dir(parser)
    parser.set_defaults(complete=_find_project)


def _find_project(arguments: Namespace) -> None:
    """As `check` does, for a project with no specs/."""
    arguments.code = arguments.code or (Path() if arguments.spec_dir else places.project_root(or_top=True))


def run_report(arguments: Namespace) -> int:
    from owed.app.overview import read_overview, tree_digest
    from owed.report import html

    out, code = arguments.out, arguments.code
    if arguments.spec_dir and not arguments.spec_dir.is_dir():
        raise OwedError("no-contracts", f"{arguments.spec_dir} is not a folder; check `--spec-dir`")
    overview = read_overview(arguments.spec_dir or places.default_spec_folder(code), code)
    page = html.render(overview)
    _write(out, page)
    set_page_aside(code, out, page)
    output.print_text(safe(f"Wrote {out}: {html.headline(overview)}"))
    if tree_digest(code) != overview.tree_sha256:
        output.warn(
            f"note: writing {out} changed the tree, so the stored verdicts are now stale. "
            "Run the gate again, and keep the page outside the project or ignored by git."
        )
    return 0


def _write(out: Path, page: bytes) -> None:
    from owed.report import html

    try:
        if out.exists() and not (out.is_file() and html.may_replace(out.read_bytes())):
            message = (
                f"{out} exists, and is no page of `owed report`. Remove it, or give `--out` another name"
            )
            raise OwedError("not-a-report", message)
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, page)
    except OSError as error:
        raise OwedError("io", f"cannot write {out}: {error.strerror}. Give `--out` another place") from error


def show_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", metavar="ID", help="an id from a report or a unique prefix of it, or a finding's code"
    )
    parser.add_argument(
        "--run", dest="rerun", action="store_true", help="run that case again, and print what it did"
    )
    gate_flags.add_code(parser)


def run_show(arguments: Namespace) -> int:
    from owed.policy.codes import CODES
    from owed.state.outputs import read_output

    if (code := CODES.get(arguments.id)) and not arguments.rerun:
        text = f"{arguments.id}: {code.meaning}\nFix: {code.fix}"
    elif arguments.rerun:
        from owed.ports.rerun import rerun
        from owed.report.ports_text import capture_text

        text = capture_text(*rerun(arguments.code, arguments.id))
    else:
        text = read_output(arguments.code, arguments.id).decode(errors="replace")
    output.print_text(safe(text) if sys.stdout.isatty() else text)
    return 0
