"""A verdict as git trailers: agent-spec's, then whatever qualifies them."""

from owed.app.history.run_logs import worded
from owed.policy.report import ContractReport
from owed.report.terminal import one_line


def render(part: ContractReport, jj_change: str | None) -> str:
    ledger = part.account.ledger if part.account else None
    kinds = [remark.kind for remark in part.remarks]
    unchecked = ["all (stopped by lint)"] if part.refusal else [each.layer for each in part.not_checked]
    trailers = {
        "Spec-Name": part.contract.name,
        "Spec-Passing": "true" if part.passed else "false",
        "Spec-Summary": worded(part.summary),
        "Spec-Change": jj_change,
        "Spec-Ledger": ledger and ledger.status,
        "Spec-Closure-Digest": ledger and ledger.closure_digest,
        "Spec-Inferential": sum(result.provenance == "inferential" for result in part.results),
        "Spec-Amendments": kinds.count("amendment"),
        "Spec-Disputes": kinds.count("dispute"),
        "Spec-Not-Checked": ", ".join(dict.fromkeys(unchecked)),
    }
    return "\n".join(f"{key}: {one_line(str(value))}" for key, value in trailers.items() if value)
