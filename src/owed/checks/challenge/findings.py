"""What a challenge could not settle."""

from collections.abc import Sequence

from owed.checks.challenge.bench import Proof
from owed.model.facts import Unchecked
from owed.phrases import first_names

LAYER = "challenge"
ELSEWHERE = (
    "nothing shows that the altered copy is what ran; the code may be loaded from an installed package, "
    "a build that is not redone, or an absolute path"
)
_NAMES_LISTED = 5


def unsettled(proofs: Sequence[Proof], why: str) -> list[Unchecked]:
    """One note for each contract."""
    notes = []
    for contract in {proof.contract.path: proof.contract for proof in proofs}.values():
        names = [f"`{each.scenario.name}`" for each in proofs if each.contract.path == contract.path]
        notes.append(
            Unchecked(
                contract=contract.path, layer=LAYER, reason=f"{first_names(names, _NAMES_LISTED)}: {why}"
            )
        )
    return notes
