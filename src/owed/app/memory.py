"""What earlier runs found, for `--resume`. A verdict is reused only for the very state that gave it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.protocol import Finding, Job, StoredFinding, restored, stored
from owed.contract.places import key_of
from owed.evidence.canonical import digest
from owed.languages.toolchain import toolchain_digest
from owed.model.contract import Contract, Scenario
from owed.model.essence import essence
from owed.model.results import NotChecked, PatternMatch, Result
from owed.ports.originals import Originals
from owed.state.store import Shelf

Key = tuple[Path, str]
"""A contract's path and a scenario's name."""

_CARRIED = PatternMatch(pattern="checkpoint:incremental", matched=True, locations=())


class Tried(Struct, frozen=True):
    """What running one scenario gave, before reviews and prerequisites have their say."""

    result: Result
    notes: tuple[NotChecked, ...] = ()


class _Entry(Struct, frozen=True):
    asked: str
    state: str
    tried: Tried


class _Inspection(Struct, frozen=True):
    state: str
    findings: tuple[StoredFinding, ...]


def question_digest(contract: Contract, scenario: Scenario, originals: Originals) -> str:
    """All that running the scenario asks of the code: its wording, its settings and what was recorded."""
    expectations = originals.of(contract, scenario)
    recorded = [each.recorded.record.evidence_id if each.recorded else each.lack for each in expectations]
    return digest([essence((scenario, contract.settings)), recorded])


class Memory:
    def __init__(self, job: Job, contracts: Sequence[Contract]) -> None:
        self._job = job
        self._contracts = contracts
        self._shelf = Shelf(job.tree.root, "verdicts", dict[str, _Entry], version=1)
        self._inspections = Shelf(job.tree.root, "inspections", _Inspection, version=2)
        self._pages = {
            each.path: self._shelf.read(key_of(each.path, job.tree.root)) or {} for each in contracts
        }
        self._asked = {
            (contract.path, scenario.name): question_digest(contract, scenario, job.originals)
            for contract in contracts
            for scenario in contract.scenarios
        }

    def recall(self, *, carry: bool) -> dict[Key, Tried]:
        """Every verdict that this very state gave; with `carry`, earlier passes too, marked as such."""
        state = self._state(self._job.tree_sha256)
        known = {}
        for key, entry in self._entries():
            if entry.state == state:
                known[key] = entry.tried
            elif carry and (result := entry.tried.result).verdict == "pass":
                marked = replace(
                    result, rechecked=False, duration_ms=0, evidence=(*result.evidence, _CARRIED)
                )
                known[key] = replace(entry.tried, result=marked)
        return known

    def regressions(self, tried: Mapping[Key, Tried]) -> set[Key]:
        return {
            key
            for key, entry in self._entries()
            if entry.tried.result.verdict == "pass" and key in tried and tried[key].result.verdict != "pass"
        }

    def remember(self, fresh: Mapping[Key, Tried], tree_sha256: str) -> None:
        state = self._state(tree_sha256)
        whole = {contract.path: contract for contract in self._job.contracts}
        for contract in self._contracts:
            keys = [
                key for scenario in contract.scenarios if (key := (contract.path, scenario.name)) in fresh
            ]
            if not keys:
                continue
            page = self._pages[contract.path] | {
                key[1]: _Entry(self._asked[key], state, fresh[key]) for key in keys
            }
            if whole.get(contract.path) == contract:
                page = {name: entry for name, entry in page.items() if (contract.path, name) in self._asked}
            self._shelf.write(key_of(contract.path, self._job.tree.root), page)

    def recall_layer(self, layer: str, tree_sha256: str) -> list[Finding] | None:
        """For a layer that depends only on the tree, the base and the contracts."""
        kept = self._inspections.read(self._layer_key(layer))
        if kept is None or kept.state != self._layer_state(tree_sha256):
            return None
        contracts = {key_of(each.path, self._job.tree.root): each for each in self._contracts}
        return list(restored(kept.findings, contracts))

    def remember_layer(self, layer: str, tree_sha256: str, findings: Sequence[Finding]) -> None:
        inspection = _Inspection(self._layer_state(tree_sha256), stored(findings, self._job.tree.root))
        self._inspections.write(self._layer_key(layer), inspection)

    def _layer_key(self, layer: str) -> str:
        return " ".join([layer, *(str(contract.path) for contract in self._contracts)])

    def _layer_state(self, tree_sha256: str) -> str:
        lineage = [member for contract in self._contracts for member in contract.lineage]
        terms = [(member.constraints, member.boundaries, member.rules) for member in lineage]
        named = sorted(map(str, self._job.named))
        return digest([self._state(tree_sha256), terms, list(self._asked.values()), named])

    def _entries(self) -> Iterable[tuple[Key, _Entry]]:
        for (path, name), asked in self._asked.items():
            if (entry := self._pages[path].get(name)) and entry.asked == asked:
                yield (path, name), entry

    def _state(self, tree_sha256: str) -> str:
        # A base or a challenge brings the canary and the sandbox, so a verdict without them is another.
        job = self._job
        return digest(
            [tree_sha256, toolchain_digest(job.tree.root, self._contracts), job.base, job.options.challenge]
        )
