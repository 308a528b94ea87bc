"""What `owed changes` does."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from owed.app import operations
from owed.app.survey import Observation, RuleChanges, observe, survey
from owed.checks.protocol import Progress
from owed.compare.behaviour.findings import Behaviour, behaviour_of
from owed.contract import places
from owed.evidence.records import mint
from owed.model.candidates import CAVEAT, Candidate
from owed.model.options import Options
from owed.repo.changes import find_changes
from owed.state.outputs import Outputs

_LIMITATIONS = (
    CAVEAT,
    "Scenarios are held to the contract. The base was not run, so they may have failed there too.",
)


class Counts(Struct, frozen=True, kw_only=True):
    observed_changes: int
    static_candidates: int
    hypotheses: int
    unresolved: int


class Changes(Struct, frozen=True, kw_only=True):
    status: Behaviour
    base: str
    summary: Counts
    rules: tuple[RuleChanges, ...]
    counterexamples: tuple[Observation, ...]
    candidates: tuple[Candidate, ...]
    limitations: tuple[str, ...]


def changes_since(spec: Path, options: Options, progress: Progress) -> tuple[Changes, str | None]:
    """With the id under which the answer is kept."""
    part = operations.revisit(spec, options, progress).sole
    tree = places.open_tree(options.code)
    changed = find_changes(tree, paths=(), scope="none", base=options.base)
    assert changed and changed.base
    found = survey(part, tree, changed)
    others = tuple(
        observe(each) for each in part.checks if each.layer == "counterexample" and each.verdict != "pass"
    )
    seen = Counter(each.status for each in (*others, *(s for rule in found.rules for s in rule.scenarios)))
    seen["unknown"] += sum(not rule.scenarios for rule in found.rules)
    changes = Changes(
        status=behaviour_of(+seen),
        base=changed.base,
        summary=Counts(
            observed_changes=seen["changed"],
            static_candidates=len(found.candidates),
            hypotheses=sum(rule.classification == "hypothesis" for rule in found.rules),
            unresolved=seen["unknown"],
        ),
        rules=found.rules,
        counterexamples=others,
        candidates=found.candidates,
        limitations=_LIMITATIONS,
    )
    links = {each.evidence_id for each in found.candidates if each.evidence_id}
    links.update(link for rule in found.rules for each in rule.scenarios for link in each.evidence_ids)
    record = mint(
        predicate_type="owed.changes/v1",
        operation="changes",
        parameters={"contract": part.contract.id, "base": changed.base},
        result=changes,
        authority="analyst-inference",
        confidence="inferred",
        links=sorted(links),
        limitations=_LIMITATIONS,
    )
    with Outputs(tree.root) as outputs:
        return changes, outputs.keep_record(record)
