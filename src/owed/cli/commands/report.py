from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app.overview import read_overview, tree_digest
from owed.cli import gate_flags, output
from owed.contract import places
from owed.errors import OwedError
from owed.report import html
from owed.report.terminal import safe
from owed.state.files import write_atomically
from owed.state.own_files import set_page_aside


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the HTML page to write")
    gate_flags.add_code(parser)
    parser.add_argument(
        "--spec-dir", type=Path, metavar="DIR", help="where the contracts are (default: specs)"
    )


def run(arguments: Namespace) -> int:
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
