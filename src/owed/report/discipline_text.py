"""What `amend` and `dispute` say that they did."""

from owed.app.amend import Amended, Disputed
from owed.report.terminal import safe


def amended(done: Amended) -> str:
    lines = [f"Amendment recorded in {done.evidence_file}. Commit it with the contract."]
    lines += (f"  was failing: {title}" for title in done.failing)
    lines += (f"  {change}" for change in done.changes)
    lines += (f"  settled: the dispute over `{scenario}`" for scenario in done.settled)
    return "\n".join(map(safe, lines))


def disputed(done: Disputed) -> str:
    if done.withdrawn:
        return safe(f"The dispute over `{done.scenario}` is withdrawn from {done.evidence_file}.")
    lines = [
        f"Dispute over `{done.scenario}` recorded in {done.evidence_file}.",
        "Commit it, and tell a person. The gate stays red until it is settled or withdrawn.",
    ]
    return "\n".join(map(safe, lines))
