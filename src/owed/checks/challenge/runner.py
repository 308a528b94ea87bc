"""Runs scenarios against alterations in the scratch copy, and keeps what each made of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from owed.checks.challenge.alterations import Alteration, Subjects, family_of, raising, unloadable
from owed.checks.challenge.reading import Reading
from owed.checks.scratch import Copy
from owed.languages.protocol import language_for
from owed.languages.syntax.source import span_at
from owed.model.contract import Contract, Scenario
from owed.model.facts import Key, Unchecked
from owed.model.results import Result
from owed.phrases import first_names
from owed.process.family import memory_limited

Reaction = Literal["noticed", "crashed", "unnoticed", "void"]
"""`crashed`: something raised before any assertion spoke. `void`: it did not build, load or run."""

_LEAST_SECONDS = 4.0
_SLOWDOWN = 10
_IMPORT = re.compile(r"^.*?\b(?P<word>import|from|require)\b.*$", re.MULTILINE)
_FORGIVEN = re.compile(
    r"(?:\s*(?:import|from) .*)*\s*except(?:\s*:| .*\b(?:(?:Base)?Exception|SyntaxError)\b)"
)
STARTS_PROGRAMS = re.compile(r"\b(?:subprocess|child_process|os\.system|importlib|runpy|os/exec|Command)\b")


class Proof(Struct, eq=False):
    """A scenario that passed, and what has been learnt about it."""

    contract: Contract
    scenario: Scenario
    reading: Reading
    seconds: float = 0.0
    reactions: dict[Alteration, Reaction] = {}

    @property
    def key(self) -> Key:
        return self.contract.path, self.scenario.name

    def met(self, reaction: Reaction) -> list[Alteration]:
        return [
            alteration
            for alteration, each in self.reactions.items()
            if each == reaction and alteration.kind in ("constant", "raising")
        ]


class AlterationRunner:
    def __init__(self, copy: Copy, subjects: Subjects, progress: Callable[[str], None]) -> None:
        self.subjects = subjects
        self._copy, self._progress = copy, progress

    def failing_clean(self, proofs: Sequence[Proof]) -> dict[Proof, str]:
        """Those that do not pass in the copy as it is, with the reason. Also takes the others' times."""
        self._progress("challenging: running the unaltered copy")
        results = self._copy.rerun([(proof.contract, proof.scenario) for proof in proofs])
        for proof in proofs:
            proof.seconds = results[proof.key].duration_ms / 1000
        return {each: results[each.key].reason for each in proofs if results[each.key].verdict != "pass"}

    def run(self, alteration: Alteration, proofs: Sequence[Proof]) -> list[Reaction]:
        if fresh := [proof for proof in proofs if alteration not in proof.reactions]:
            self._progress(f"challenging: {', '.join(alteration.paths[:3])}")
            limit = _LEAST_SECONDS + _SLOWDOWN * max(proof.seconds for proof in fresh)
            try:
                for path in alteration.paths:
                    self._copy.write(path, alteration.text_of(path, self.subjects.sources).encode())
                with memory_limited():
                    results = self._copy.rerun(
                        [(each.contract, each.scenario) for each in fresh], timeout=limit
                    )
            finally:
                self._copy.restore()
            for proof in fresh:
                proof.reactions[alteration] = _reaction(results[proof.key], alteration)
        return [proof.reactions[alteration] for proof in proofs]

    def bypassing(self, paths: Sequence[str], proofs: Sequence[Proof]) -> list[Proof]:
        """Those that may run another copy of these files than the altered one, an installed one, say."""
        sources, everything = self.subjects.sources, self.subjects.paths
        tests = [proof for proof in proofs if proof.scenario.selector]
        idle = self._still_passing(unloadable(paths, sources), tests)
        found = [proof for proof in idle if self._imports(proof, paths)]
        # They do not ask for these files. That is believable if they use the copy's others, or none at all.
        others = [each for each in idle if each not in found and self._may_use(each, everything)]
        # The import may lead to another of the project's files, which has taken the name.
        names = set(map(_module_of, paths))
        if namesakes := [path for path in everything if path not in paths and _module_of(path) in names]:
            found = self._still_passing(unloadable(namesakes, sources), found)
        found += self._still_passing(unloadable(everything, sources), others)
        # A case's build may read the copy while another program runs, so only a wrong result is proof.
        if cases := [proof for proof in proofs if proof not in tests and not proof.met("noticed")]:
            everywhere = raising(self.subjects.every(family_of(paths[0])))
            reactions = self.run(everywhere[0], cases) if everywhere else ["void"] * len(cases)
            found += (each for each, seen in zip(cases, reactions, strict=True) if seen != "noticed")
        return found

    def _still_passing(self, alteration: Alteration, proofs: Sequence[Proof]) -> list[Proof]:
        self.run(alteration, proofs)
        return [proof for proof in proofs if proof.reactions[alteration] == "unnoticed"]

    def _may_use(self, proof: Proof, paths: Sequence[str]) -> bool:
        if any(
            (mutation := language_for(path).mutation) and mutation.is_linked for path in proof.reading.paths
        ):
            return True
        texts = (self.subjects.sources[path].text for path in proof.reading.paths)
        packages = [f"{path.rpartition('/')[0]}/__init__.py" for path in paths]
        return any(map(STARTS_PROGRAMS.search, texts)) or self._imports(proof, [*paths, *packages])

    def _imports(self, proof: Proof, paths: Sequence[str]) -> bool:
        """Whether its files seem to import one of these. They may, if they are not known."""
        modules = set(map(_module_of, paths))
        lines = (line for path in proof.reading.paths for line in self._import_lines(proof, path))
        return not proof.reading.paths or any(
            modules.intersection(re.findall(r"[\w-]+", line)) for line in lines
        )

    def _import_lines(self, proof: Proof, path: str) -> Iterator[str]:
        """Those that would have failed on an unreadable file: not prose, not idle, and not forgiven."""
        source, mutation = self.subjects.sources[path], language_for(path).mutation
        lazy = mutation and mutation.lazy_imports
        for line in _IMPORT.finditer(source.text):
            at = line.start("word")
            if span_at(source.comment_spans, at) or (lazy and span_at(source.string_spans, at)):
                continue
            if re.search(r"\.catch\(|\btry\s*\{", line[0]):
                continue
            if lazy and line.start() != at:
                names = set(re.findall(r"\w+", line[0])) - {"import", "from", "as"}
                if names.isdisjoint(proof.reading.words) or _FORGIVEN.match(source.text, line.end()):
                    continue
            yield line[0]


def _module_of(path: str) -> str:
    return re.sub(r"/(?:__init__|index)\.\w+$|\.\w+$", "", path).rpartition("/")[2]


def _reaction(result: Result, alteration: Alteration) -> Reaction:
    if result.verdict == "pass":
        return "unnoticed"
    if result.cause == "timeout":
        return "noticed"
    if result.verdict != "fail":
        return "void"
    weak = alteration.kind == "raising" or result.cause == "exception"
    return "crashed" if weak and result.layer != "replay" else "noticed"


LAYER = "challenge"
ELSEWHERE = (
    "nothing shows that the altered copy is what ran; the code may be loaded from an installed package, "
    "a build that is not redone, or an absolute path"
)
_NAMES_LISTED = 5


def not_checked(proofs: Sequence[Proof], why: str) -> list[Unchecked]:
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
