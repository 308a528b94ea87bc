"""`owed approve`: a person signs off scenarios, or a whole contract."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app.approve import approve
from owed.cli import gate_flags, output
from owed.model.approvals import SIGNERS
from owed.report.terminal import safe


def add_arguments(parser: ArgumentParser) -> None:
    gate_flags.add_spec(parser)
    subject = parser.add_mutually_exclusive_group(required=True)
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


def run(arguments: Namespace) -> int:
    names = arguments.scenario or []
    granted = approve(arguments.spec, names, arguments.code, key=arguments.key, reason=arguments.reason)
    subjects = [f"`{name}`" for name in dict.fromkeys(names)] or ["the contract, and every review in it"]
    lines = [f"{output.style().green('approved')} {safe(subject)}" for subject in subjects]
    manner = "signed" if arguments.key else "unsigned"
    lines.append(safe(f"Written to {granted.file}: {manner}, by {granted.by}. Commit it, and run the gate."))
    if not arguments.key:
        lines.append("Under --base, a new approval counts only if it is signed: add --key FILE.")
    output.print_text("\n".join(lines))
    if granted.unlisted_key:
        output.warn(
            f"warning: {SIGNERS} does not accept this key. "
            "Under --base, the approval counts only if the approved revision's copy of that file does."
        )
    return 0
