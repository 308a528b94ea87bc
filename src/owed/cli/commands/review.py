"""The commands that put a decision on record: an amendment, a dispute, an approval, a model's verdicts."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app import amend
from owed.cli import gate_flags, output
from owed.cli.numbers import fraction
from owed.errors import UsageError
from owed.model.approvals import SIGNERS
from owed.report import discipline_text
from owed.report.terminal import safe
from owed.state import json_input


def amend_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why it changes, for the reviewer")
    gate_flags.add_code(parser)
    output.add_format(parser, "text", "json")


def run_amend(arguments: Namespace) -> int:
    amended = amend.amend(arguments.spec, arguments.reason, arguments.code)
    output.print_answer(arguments, amended, lambda: discipline_text.amended(amended))
    return 0


def dispute_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    parser.add_argument("--scenario", required=True, metavar="NAME", help="the scenario's whole name")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--reason", metavar="TEXT", help="what is wrong with it, for the reviewer")
    action.add_argument("--withdraw", action="store_true", help="take the dispute back")
    output.add_format(parser, "text", "json")


def run_dispute(arguments: Namespace) -> int:
    if arguments.withdraw:
        disputed = amend.withdraw(arguments.spec, arguments.scenario)
    else:
        disputed = amend.dispute(arguments.spec, arguments.scenario, arguments.reason)
    output.print_answer(arguments, disputed, lambda: discipline_text.disputed(disputed))
    return 0


def approve_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "spec",
        nargs="?",
        type=Path,
        metavar="SPEC",
        help="the contract; without one, approve what `owed check` finds in the code as it is now",
    )
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument(
        "--scenario",
        action="append",
        metavar="NAME",
        help="approve this scenario, for the code as it is now; may be repeated",
    )
    subject.add_argument(
        "--contract",
        action="store_true",
        help="approve the contract, its parents and its recording, and every review in it",
    )
    gate_flags.add_code(parser)
    parser.add_argument(
        "--key",
        type=Path,
        metavar="FILE",
        help="sign with this SSH key; a public key names one in your agent",
    )
    parser.add_argument("--reason", default="", metavar="TEXT", help="what you checked; kept in the approval")
    output.add_format(parser, "text", "json")


def run_approve(arguments: Namespace) -> int:
    from owed.app.approve import approve, project_contract

    names = arguments.scenario or []
    if arguments.spec and not (names or arguments.contract):
        raise UsageError("say what to approve: --scenario NAME or --contract")
    if not arguments.spec and (names or not arguments.key):
        raise UsageError("name a contract, or give --key FILE to approve what `owed check` finds")
    spec = arguments.spec or project_contract(arguments.code)
    granted = approve(spec, names, arguments.code, key=arguments.key, reason=arguments.reason)
    whole = "the contract, and every review in it" if arguments.spec else "the change, as it is now"
    subjects = [f"`{name}`" for name in dict.fromkeys(names)] or [whole]
    lines = [f"{output.style().green('approved')} {safe(subject)}" for subject in subjects]
    manner = "signed" if arguments.key else "unsigned"
    lines.append(safe(f"Written to {granted.file}: {manner}, by {granted.by}. Commit it, and run the gate."))
    if not arguments.key:
        lines.append("Under --base, a new approval counts only if it is signed: add --key FILE.")
    answer = {
        "file": str(granted.file),
        "by": granted.by,
        "signed": bool(arguments.key),
        "contract": arguments.contract,
        "scenarios": list(dict.fromkeys(names)),
    }
    output.print_answer(arguments, answer, lambda: "\n".join(lines))
    if granted.unlisted_key:
        output.warn(
            f"warning: {SIGNERS} does not accept this key. "
            "Under --base, the approval counts only if the approved revision's copy of that file does."
        )
    return 0


def resolve_ai_arguments(parser: ArgumentParser) -> None:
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


def run_resolve_ai(arguments: Namespace) -> int:
    from owed.app.resolve_ai import resolve
    from owed.checks.ai.reading import read_decisions
    from owed.report import gate_json, gate_text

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
