"""A claim is one obligation, as worded now, about the code as it is now. A proof holds for one claim only."""

import re
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.checks.owners import Ownership
from owed.evidence.canonical import digest
from owed.evidence.levels import meets
from owed.evidence.records import Record
from owed.model.contract import Contract, Scenario
from owed.model.essence import essence
from owed.model.obligations import Obligation, level_of
from owed.ports.originals import Originals

if TYPE_CHECKING:
    from owed.checks.objections import Objection

VERIFIER = "owed.lifecycle"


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
    objections: tuple["Objection", ...] = ()
    """The counterexamples that stand against it. They are no part of its id."""

    @property
    def location(self) -> str:
        return f"{self.contract.path}:{self.obligation.line}"

    @property
    def fixtures(self) -> list[tuple[str, Scenario]]:
        """With their ids. A weak one is cited only where its kind has no better, to show what is owed."""
        obligation = self.obligation
        bound = [scenario for scenario in obligation.fixtures if scenario.selector or scenario.cases]
        strong = {scenario.name for scenario in bound if meets(level_of(scenario), obligation.level)}
        met = {scenario.kind for scenario in bound if scenario.name in strong}
        return [
            (f"{self.id}/{rank}-{_slug(scenario.name)}", scenario)
            for rank, scenario in enumerate(bound, 1)
            if scenario.name in strong or scenario.kind not in met
        ]


def make_claim(
    contract: Contract, obligation: Obligation, ownership: Ownership, originals: Originals, tree_sha256: str
) -> Claim:
    text = digest(essence((obligation.rule, obligation.scenarios, contract.settings)))
    owners = [owner.sha256 for owner in ownership.owners]
    observations = tuple(
        Observation(scenario, expectation.recorded.record, stable=not expectation.instability)
        for scenario in obligation.scenarios
        for expectation in originals.of(contract, scenario)
        if expectation.recorded
    )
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
