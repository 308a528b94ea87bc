"""A verdict as git trailers: agent-spec's, then whatever qualifies them."""

from owed.app.history.run_logs import worded
from owed.policy.judgement import Judgement
from owed.report.terminal import one_line


def render(judgement: Judgement, jj_change: str | None) -> str:
    ledger = judgement.account.ledger if judgement.account else None
    kinds = [remark.kind for remark in judgement.remarks]
    unchecked = (
        ["all (stopped by lint)"] if judgement.refusal else [each.layer for each in judgement.not_checked]
    )
    trailers = {
        "Spec-Name": judgement.contract.name,
        "Spec-Passing": "true" if judgement.passed else "false",
        "Spec-Summary": worded(judgement.summary),
        "Spec-Change": jj_change,
        "Spec-Ledger": ledger and ledger.status,
        "Spec-Closure-Digest": ledger and ledger.closure_digest,
        "Spec-Inferential": sum(result.provenance == "inferential" for result in judgement.results),
        "Spec-Amendments": kinds.count("amendment"),
        "Spec-Disputes": kinds.count("dispute"),
        "Spec-Not-Checked": ", ".join(dict.fromkeys(unchecked)),
    }
    return "\n".join(f"{key}: {one_line(str(value))}" for key, value in trailers.items() if value)
