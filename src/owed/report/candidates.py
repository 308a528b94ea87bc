"""The candidates that a run names beside a failed replay."""

from collections.abc import Iterator

from owed.model.candidates import CAVEAT, Candidate
from owed.policy.report import ContractReport
from owed.report.terminal import Style, one_line

_IN_TEXT = 5
_IN_JSON = 20


def line(candidate: Candidate, style: Style) -> str:
    label = "hypothesis" if candidate.classification == "hypothesis" else "candidate"
    what = candidate.status + (f" ({', '.join(candidate.dimensions)})" if candidate.dimensions else "")
    owns = f", owns {', '.join(candidate.owner_of)}" if candidate.owner_of else ""
    name, place = style.bold(one_line(candidate.reference)), style.dim(one_line(candidate.location))
    return f"{style.yellow(label)}  {name}  {one_line(what + owns)}  {place}"


def as_lines(part: ContractReport, style: Style) -> Iterator[str]:
    # In a pass only optional scenarios fail, and nobody is looking for a cause.
    if (candidates := part.candidates) is None or part.passed:
        return
    if not candidates:
        yield style.dim("No difference in the code since the base stands beside this failure.")
        return
    yield "Changed since the base (where to look, not a proven cause):"
    yield from (line(each, style) for each in candidates[:_IN_TEXT])
    if hidden := len(candidates[_IN_TEXT:]):
        yield style.dim(f"{hidden:,} more: {one_line(_command(part))}")


def as_json(part: ContractReport) -> dict[str, object] | None:
    if (candidates := part.candidates) is None:
        return None
    return {
        "items": candidates[:_IN_JSON],
        "total": len(candidates),
        "command": _command(part),
        "limitations": [CAVEAT],
    }


def _command(part: ContractReport) -> str:
    from shlex import join

    options = part.options
    code = ["--code", str(options.code)] if options.code.parts else []
    return join(["owed", "changes", str(part.contract.path), "--base", options.base or "", *code])
