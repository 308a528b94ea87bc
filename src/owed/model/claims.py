"""A claim is one obligation, as worded now, about the code as it is now. A proof holds for one claim only."""

import re

from msgspec import Struct

from owed.evidence.canonical import digest
from owed.evidence.levels import meets
from owed.evidence.records import Record
from owed.model.contract import Contract, Scenario
from owed.model.coverage import Coverage
from owed.model.essence import essence
from owed.model.obligations import Obligation, level_of
from owed.model.results import CaseComparison, Result


class Owned(Struct, frozen=True):
    path: str
    symbol: str
    sha256: str
    line: int


class Ownership(Struct, frozen=True):
    owners: tuple[Owned, ...]
    types: tuple[str, ...]
    """Each as `path::Type`. Empty unless all of them resolved."""
    types_required: bool
    problems: tuple[str, ...]


class Contradiction(Struct, frozen=True, kw_only=True):
    """A kept counterexample on which the rebuild still differs from the original."""

    scenario: Scenario
    """The one that lends it its rule and its terms."""
    case: str
    summary: str
    comparison: CaseComparison
    captures: tuple[Record, ...]
    found_now: bool
    replayed: bool


class Observation(Struct, frozen=True):
    """The original, seen doing one case."""

    scenario: Scenario
    record: Record
    stable: bool


class Claim(Struct, frozen=True, kw_only=True):
    contract: Contract
    obligation: Obligation
    ownership: Ownership
    observations: tuple[Observation, ...]
    text_sha256: str
    tree_sha256: str
    id: str
    contradictions: tuple[Contradiction, ...] = ()
    """They are no part of its id."""
    coverage: Coverage | None = None
    """That of its whole contract, if that is a port. No part of its id either."""

    @property
    def location(self) -> str:
        return f"{self.contract.path}:{self.obligation.line}"

    @property
    def fixtures(self) -> list[tuple[str, Scenario]]:
        """With their ids. A weak one is cited only where its kind has no better, to show what is owed."""
        obligation = self.obligation
        bound = [scenario for scenario in obligation.fixtures if scenario.selector or scenario.cases]
        strong = {
            scenario.name
            for scenario in bound
            if meets(level_of(scenario, self.contract.settings), obligation.level)
        }
        met = {scenario.kind for scenario in bound if scenario.name in strong}
        return [
            (f"{self.id}/{rank}-{_slug(scenario.name)}", scenario)
            for rank, scenario in enumerate(bound, 1)
            if scenario.name in strong or scenario.kind not in met
        ]


class Proof(Struct, frozen=True):
    """What one run found for one claim."""

    claim_id: str
    tree_sha256: str
    results: tuple[Result, ...]
    record: Record | None
    """Absent unless the obligation had exactly one owner."""
    inputs: str = ""
    """The key of what the run used besides the tree."""
    outdated_by: str | None = None
    """Which of those has changed since."""


def claim_of(
    contract: Contract,
    obligation: Obligation,
    ownership: Ownership,
    observations: tuple[Observation, ...],
    tree_sha256: str,
) -> Claim:
    text = digest(essence((obligation.rule, obligation.scenarios, contract.settings)))
    owners = [owner.sha256 for owner in ownership.owners]
    # The recording is no part of the tree's fingerprint, and a new one must reopen its proofs too.
    recorded = [observation.record.evidence_id for observation in observations]
    return Claim(
        contract=contract,
        obligation=obligation,
        ownership=ownership,
        observations=observations,
        text_sha256=text,
        tree_sha256=tree_sha256,
        id=f"claim.{digest([obligation.id, text, owners, recorded, tree_sha256])[:32]}",
    )


def _slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:48] or "scenario"
