"""`owed ledger`: what is proven and what is owed, for contracts or for a request in REA's format."""

import gc
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import asdict

from owed.cli import output
from owed.cli.numbers import at_least
from owed.compare.pages import page_of
from owed.errors import OwedError, UsageError
from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request, request_json
from owed.ledger.result import Ledger
from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES
from owed.phrases import shell_word
from owed.report import ledger_text
from owed.state.json_input import naming, read_json


def ledger_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "specs", nargs="*", metavar="SPEC", help="contracts, or folders of them (default: specs)"
    )
    parser.add_argument("--request", metavar="FILE", help="evaluate a request in REA's format; - for a pipe")
    parser.add_argument(
        "--code",
        type=Path,
        metavar="DIR",
        help="the code root (default: the nearest folder with a specs/); "
        "a request's owner digests are checked only if it is given",
    )
    parser.add_argument("--export", type=Path, metavar="FILE", help="also write the contracts' request")
    parser.add_argument("--offset", type=at_least(0), metavar="N", help="leave out the first N obligations")
    parser.add_argument("--limit", type=at_least(1), metavar="N", help="list at most N obligations")
    output.add_format(parser, "text", "json")


def run_ledger(arguments: Namespace) -> int:
    # Records hold no cycles, and searching a large ledger for them takes longer than evaluating it.
    gc.disable()
    return _of_contracts(arguments) if arguments.request is None else _of_request(arguments)


def _of_contracts(arguments: Namespace) -> int:
    from owed.app.status import read_joint_ledger
    from owed.contract.places import contracts_under, project_root
    from owed.report.status import beside_a_ledger

    for name in arguments.specs:
        if name == "-" or name.lower().endswith(".json"):
            raise UsageError(
                f"`{name}` is not a contract. For a request, run `owed ledger --request {shell_word(name)}`."
            )
    code = arguments.code or project_root(map(Path, arguments.specs))
    named = map(Path, arguments.specs)
    specs = [spec for path in named for spec in (contracts_under(path) if path.is_dir() else [path])]
    joint = read_joint_ledger(specs, code)
    if arguments.export:
        _export(request_json(joint.request), arguments.export)
    ledger = joint.account.ledger
    if arguments.format == "json" and ledger.status == "ready" and not joint.report.passed:
        output.warn("note: the ledger is ready, but the gate has not passed; `owed` alone says why")
    advice = {debt.obligation_id: debt.actions for debt in joint.account.debts}
    gate = list(beside_a_ledger(joint.report, ledger, output.style()))
    return _answer(ledger, arguments, advice=advice, gate=gate)


def _of_request(arguments: Namespace) -> int:
    if arguments.specs or arguments.export:
        raise UsageError("--request takes the place of contracts; leave out SPEC and --export")
    given = read_json(arguments.request)
    with naming(arguments.request):
        request = read_request(given)
        if arguments.code is None:
            notes = ["owner digests against the files; add --code DIR"] if request.manifest.bindings else []
            return _answer(evaluate(request), arguments, notes=notes)
    from owed.app.ledger_request import audit_request

    audit = audit_request(request, arguments.code)
    notes = [f"the digest of {item.module_path}::{item.symbol}: {item.reason}" for item in audit.not_checked]
    return _answer(audit.ledger, arguments, notes=notes, keys={"not_checked": audit.not_checked})


def _answer(
    ledger: Ledger,
    arguments: Namespace,
    *,
    advice: Mapping[str, Sequence[str]] | None = None,
    gate: Sequence[str] = (),
    notes: Sequence[str] = (),
    keys: Mapping[str, object] | None = None,
) -> int:
    page = page_of(ledger.obligations, arguments.offset or 0, arguments.limit)
    if arguments.format == "json":
        whole = arguments.offset is None and arguments.limit is None
        position = asdict(page)
        paging = {} if whole else {"obligations": position.pop("items"), "page": position}
        fields = {key: value for key, value in asdict(ledger).items() if value is not UNSET}
        output.print_json({**fields, **paging, **(keys or {})})
    else:
        output.print_text(
            ledger_text.render(
                ledger, page, output.style(), advice=advice or {}, gate=gate, not_checked=notes
            )
        )
    return 0 if ledger.status == "ready" else 1


def _export(request: object, file: Path) -> None:
    from owed.state.files import write_atomically

    if str(file) == "-" or (file.exists() and not file.is_file()):
        raise UsageError(f"--export needs the name of a file, and `{file}` is none")
    if file.name.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES):
        raise UsageError(f"--export writes JSON, and would overwrite {file}. Name it like request.json")
    try:
        write_atomically(file, output.json_bytes(request))
    except OSError as error:
        raise OwedError("io", f"cannot write {file}: {error.strerror}. Export to another place.") from error
