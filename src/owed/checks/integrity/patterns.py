"""Finds new non-test code that can satisfy a test without doing the work."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from owed.checks.approvals import approval_command
from owed.checks.approvals.standing import Approvals
from owed.checks.base.versions import Versions
from owed.checks.integrity.borrowed import borrowed
from owed.checks.protocol import Finding, Job
from owed.languages.files import is_test_side, role_of
from owed.languages.protocol import language_for, language_named, rigging_in
from owed.languages.registry import any_language, language_of
from owed.languages.syntax.rigging import Rigging, RiggingKind
from owed.model.contract import Contract
from owed.model.results import CodeSnippet, Evidence, NotChecked, Result, check_result
from owed.phrases import first_lines, one_line, printable
from owed.state.decoding import decode

LAYER = "integrity"
_LINES_SHOWN = 10
_WORDS: dict[RiggingKind, tuple[str, str]] = {
    "equality": ("new code is equal to everything", "compare the values for real"),
    "detection": ("new code asks whether it is under test", "make the code do the same for tests and users"),
    "patch": ("new code patches the test framework", "leave the framework's assertions as they are"),
    "exit": ("new code ends its doc test with status 0", "return to the caller"),
}


class _Sighting(Struct, frozen=True):
    path: str
    tell: Rigging
    code: str


def check(job: Job) -> Iterator[Finding]:
    versions = Versions(job)
    paths = [path for path in versions.changed if _is_product(path)]
    unread = {
        language
        for path in paths
        if (language := language_of(path, "")) and not language_named(language).rigging
    }
    if unread:
        reason = f"changed code in {', '.join(sorted(unread))} was not searched for ways to fool a test"
        yield Finding(None, NotChecked(LAYER, reason))
    sightings = _new(versions, paths, borrowed(versions, paths))
    for contract in job.contracts if sightings else ():
        # Only a test can be fooled this way.
        if any(scenario.selector for scenario in contract.scenarios):
            yield from (Finding(contract, outcome) for outcome in _judged(job, contract, sightings))


def _is_product(path: str) -> bool:
    return (
        role_of(path) in ("code", None)
        and not is_test_side(path)
        and not any_language("tool_settings").search(path)
    )


def _new(versions: Versions, product: Sequence[str], loaders: Mapping[str, str]) -> list[_Sighting]:
    """Each old occurrence excuses one that is like it: in its own file first, and then wherever it went."""
    found, paths = [], [*product, *loaders]

    def read(path: str, text: str) -> list[Rigging]:
        # Rust includes a file of any name.
        return rigging_in(f"{path}.rs" if loaders.get(path, "").endswith(".rs") else path, text)

    for path in paths:
        text = decode(versions.present(path) or b"")
        if (tells := read(path, text)) and not language_for(path).is_runner_plugin(versions, path):
            lines = text.split("\n")
            found += [_Sighting(path, tell, lines[tell.line - 1].strip()) for tell in tells]
    if not found:
        return []
    old = Counter(
        (path, tell.essence) for path in paths for tell in read(path, decode(versions.approved(path) or b""))
    )
    unmatched = []
    for each in found:
        old[each.path, each.tell.essence] -= 1
        if old[each.path, each.tell.essence] < 0:
            unmatched.append(each)
    gone = Counter(essence for _, essence in old.elements())
    new = []
    for each in unmatched:
        gone[each.tell.essence] -= 1
        if gone[each.tell.essence] < 0:
            new.append(each)
    return new


def _judged(job: Job, contract: Contract, sightings: Sequence[_Sighting]) -> Iterator[Result | NotChecked]:
    approvals = Approvals(job, contract)
    approved = approvals.of_work()
    for kind, (title, action) in _WORDS.items():
        snippets = [
            CodeSnippet(file=printable(each.path), line=each.tell.line, content=one_line(each.code))
            for each in sightings
            if each.tell.kind == kind
        ]
        if not snippets:
            continue
        location = f"{snippets[0].file}:{snippets[0].line}"
        # An unsigned approval could have been slipped into the base ahead of the work that it excuses.
        if approved and approved.signed:
            evidence: list[Evidence] = [*snippets, approved]
            yield check_result(LAYER, f"{title}, as approved", "pass", location=location, evidence=evidence)
            continue
        shown = first_lines([f"{each.file}:{each.line}: {each.content}" for each in snippets], _LINES_SHOWN)
        yield check_result(
            LAYER,
            title,
            "uncertain",
            reason="a test may pass on such code though the work is not done",
            excerpt="\n".join(shown),
            next=f"{action}; or, if it is meant, a person runs: {approval_command(job, contract)}",
            location=location,
            evidence=snippets,
        )
    yield from approvals.not_checked
