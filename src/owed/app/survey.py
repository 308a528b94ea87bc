"""For each rule, how its owner changed since the base, beside how its scenarios behave."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.base import Revision
from owed.checks.owners import Owners
from owed.checks.protocol import Job
from owed.compare.behaviour.findings import Behaviour, Pattern, behaviour_of, pattern_of
from owed.compare.behaviour.revisions import WHOLE_FILE, Difference, differences_between
from owed.errors import OwedError
from owed.languages.files import is_test_side
from owed.languages.protocol import language_for
from owed.model.candidates import Candidate
from owed.model.obligations import Obligation, obligations_of
from owed.model.results import CaseComparison, NotChecked, Result, Verdict
from owed.phrases import printable
from owed.policy.report import ContractReport, Report
from owed.repo.changes import ChangeSet
from owed.repo.tree import Tree
from owed.state.outputs import Outputs

_Seen = Literal["unchanged", "changed", "unknown"]
_Place = tuple[str, str]
_NO_PART_OF_THE_PROGRAM = re.compile(r"\.(?:spec|md|rst|evidence\.jsonl)$|(?:^|/)\.gitignore$")


class Observation(Struct, frozen=True, kw_only=True):
    scenario: str
    verdict: Verdict
    status: _Seen
    dimensions: tuple[str, ...]
    reason: str
    evidence_ids: tuple[str, ...]


class RuleChanges(Struct, frozen=True, kw_only=True):
    obligation_id: str
    owners: tuple[str, ...]
    owner_status: _Seen
    owner_problems: tuple[str, ...]
    behavior_status: Behaviour
    scenarios: tuple[Observation, ...]
    observed_pattern: Pattern
    classification: Literal["hypothesis", "unresolved_branch"] | None


class Survey(Struct, frozen=True):
    rules: tuple[RuleChanges, ...]
    candidates: tuple[Candidate, ...]
    """Hypotheses first, then edited functions, other edits, and what came or went."""


def survey(part: ContractReport, tree: Tree, changes: ChangeSet) -> Survey:
    obligations, owners, results = obligations_of(part.contract), Owners(tree), part.by_scenario
    owning = {each.id: _owners_of(each, owners) for each in obligations}
    differences = _differences(tree, changes, {path for places, _ in owning.values() for path, _ in places})
    rules = []
    owner_of: dict[int, list[str]] = {}
    for obligation in obligations:
        places, problems = owning[obligation.id]
        own = [at for at, each in enumerate(differences) if any(_within(each, place) for place in places)]
        for at in own:
            owner_of.setdefault(at, []).append(obligation.id)
        rules.append(_rule(obligation, places, problems, [differences[at] for at in own], results))
    suspected = {rule.obligation_id for rule in rules if rule.classification == "hypothesis"}
    with Outputs(tree.root) as outputs:
        candidates = [
            Candidate(
                reference=_reference((each.path, each.symbol)),
                location=f"{printable(each.path)}:{each.line}",
                status=each.status,
                dimensions=each.dimensions,
                classification="hypothesis"
                if each.status != "unknown" and suspected.intersection(owner_of.get(at, ()))
                else "static_candidate",
                owner_of=tuple(owner_of.get(at, ())),
                evidence_id=outputs.keep_record(each.record) if each.record else None,
            )
            for at, each in enumerate(differences)
        ]
    return Survey(tuple(rules), tuple(sorted(candidates, key=_rank)))


def _rank(candidate: Candidate) -> tuple[bool, ...]:
    is_function = candidate.evidence_id is not None
    return candidate.classification != "hypothesis", candidate.status != "changed", not is_function


def observe(result: Result) -> Observation:
    """Only what ran is an observation: not a model's opinion, nor a doubt about a test."""
    cases = [each for each in result.evidence if isinstance(each, CaseComparison)]
    differing = [each for each in cases if each.status == "changed"]
    status: _Seen = "unknown"
    if differing or (result.verdict == "fail" and result.layer in ("tests", "explore", "counterexample")):
        status = "changed"
    elif result.verdict in ("pass", "pending_review") and result.provenance == "computational":
        status = "unchanged"
    dimensions = (name for each in differing for name, seen in each.dimensions.items() if seen == "changed")
    return Observation(
        scenario=result.scenario_name,
        verdict=result.verdict,
        status=status,
        dimensions=tuple(dict.fromkeys(dimensions)),
        reason=result.reason,
        evidence_ids=tuple(each.evidence_id for each in differing),
    )


def _rule(
    obligation: Obligation,
    places: Sequence[_Place],
    problems: tuple[str, ...],
    differences: Sequence[Difference],
    results: Mapping[str, Result],
) -> RuleChanges:
    scenarios = tuple(observe(results[each.name]) for each in obligation.scenarios)
    seen = [each.status for each in scenarios]
    owner: _Seen = "unknown" if differences or problems else "unchanged"
    if any(each.status != "unknown" for each in differences):
        owner = "changed"
    # A failure stays a fact beside a scenario that could not run.
    runtime = "changed" if "changed" in seen else "unchanged" if set(seen) == {"unchanged"} else "unknown"
    pattern = pattern_of(owner, runtime)
    return RuleChanges(
        obligation_id=obligation.id,
        owners=tuple(map(_reference, places)),
        owner_status=owner,
        owner_problems=problems,
        behavior_status=behaviour_of(seen),
        scenarios=scenarios,
        observed_pattern=pattern,
        classification="hypothesis"
        if pattern == "cochanged"
        else "unresolved_branch"
        if pattern == "unknown"
        else None,
    )


def _owners_of(obligation: Obligation, owners: Owners) -> tuple[list[_Place], tuple[str, ...]]:
    ownership = owners.of(obligation.id, obligation.rule)
    places = [(each.path, each.symbol) for each in ownership.owners]
    if places:
        return places, ()
    # An owner that is not there now may have been removed since the base.
    if obligation.rule and obligation.rule.owner:
        path, _, symbol = obligation.rule.owner.strip().partition("::")
        places.append((posixpath.normpath(path), symbol or WHOLE_FILE))
    return places, ownership.problems or ("it has no owner. Add `Owner: path::name` to its rule.",)


def _within(difference: Difference, owner: _Place) -> bool:
    path, symbol = owner
    is_member = difference.symbol.startswith(f"{symbol}::")
    if difference.path == path:
        return is_member or symbol in (WHOLE_FILE, difference.symbol)
    # A type's methods may stand in other files of its package.
    beside = posixpath.dirname(path) == posixpath.dirname(difference.path)
    mutation = language_for(path).mutation
    return is_member and beside and bool(mutation and mutation.methods_in_other_files)


def _reference(place: _Place) -> str:
    return printable(place[0]) + ("" if place[1] == WHOLE_FILE else f"::{place[1]}")


def _differences(tree: Tree, changes: ChangeSet, owned: set[str]) -> list[Difference]:
    assert tree.repository and changes.base
    paths = [
        path
        for path in changes.paths
        if path in owned or not (is_test_side(path) or _NO_PART_OF_THE_PROGRAM.search(path))
    ]
    if not paths:
        return []
    revision = Revision(tree.repository, changes.base)
    before = {path: content for path in paths if (content := revision.content(tree.root / path)) is not None}
    renamed = {change.old_path: change.path for change in changes.changes if change.old_path}
    return differences_between(before, dict(_present(tree, paths)), renamed)


def _present(tree: Tree, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    return ((path, tree.read(path)) for path in paths if (tree.root / path).is_file())


def with_candidates(job: Job, report: Report) -> Report:
    """Where to look first when a replay fails. It changes no verdict, and cannot stop the run."""
    assert job.changes
    job.progress("looking for what changed since the base")
    try:
        candidates = survey(report.sole, job.tree, job.changes).candidates
    except OwedError as error:
        return report.noting([NotChecked("changes", f"no candidates could be named: {error.message}")])
    return replace(report, contracts=(replace(report.sole, candidates=candidates),))
