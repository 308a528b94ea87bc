"""Finds new non-test code that can satisfy a test without doing the work."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from msgspec import Struct

from owed.checks.base.versions import Versions
from owed.checks.integrity.borrowed import borrowed
from owed.checks.protocol import Job
from owed.languages.files import is_test_side, role_of
from owed.languages.protocol import language_for, language_named, rigging_in
from owed.languages.registry import any_language, language_of
from owed.languages.syntax.rigging import Rigging
from owed.model.facts import Fact, RiggedCode, RiggingKind, Unchecked
from owed.model.results import CodeSnippet
from owed.phrases import one_line, printable
from owed.state.decoding import decode


class _Occurrence(Struct, frozen=True):
    path: str
    rigging: Rigging
    code: str


def collect(job: Job) -> Iterator[Fact]:
    versions = Versions(job)
    paths = [path for path in versions.changed if _is_product(path)]
    unread = {
        language
        for path in paths
        if (language := language_of(path, "")) and not language_named(language).rigging
    }
    if unread:
        reason = f"changed code in {', '.join(sorted(unread))} was not searched for ways to fool a test"
        yield Unchecked(layer="integrity", reason=reason)
    occurrences = _new(versions, paths, borrowed(versions, paths))
    # Only a test can be fooled this way.
    tested = [each for each in job.contracts if any(scenario.selector for scenario in each.scenarios)]
    for contract, kind in itertools.product(tested, get_args(RiggingKind)):
        snippets = tuple(
            CodeSnippet(file=printable(each.path), line=each.rigging.line, content=one_line(each.code))
            for each in occurrences
            if each.rigging.kind == kind
        )
        if snippets:
            yield RiggedCode(contract=contract.path, kind=kind, snippets=snippets)


def _is_product(path: str) -> bool:
    return (
        role_of(path) in ("code", None)
        and not is_test_side(path)
        and not any_language("tool_settings").search(path)
    )


def _new(versions: Versions, product: Sequence[str], loaders: Mapping[str, str]) -> list[_Occurrence]:
    """Each old occurrence excuses one that is like it: in its own file first, and then wherever it went."""
    found, paths = [], [*product, *loaders]

    def read(path: str, text: str) -> list[Rigging]:
        # Rust includes a file of any name.
        return rigging_in(f"{path}.rs" if loaders.get(path, "").endswith(".rs") else path, text)

    for path in paths:
        text = decode(versions.present(path) or b"")
        if (riggings := read(path, text)) and not language_for(path).is_runner_plugin(versions, path):
            lines = text.split("\n")
            found += [_Occurrence(path, rigging, lines[rigging.line - 1].strip()) for rigging in riggings]
    if not found:
        return []
    old = Counter(
        (path, rigging.essence)
        for path in paths
        for rigging in read(path, decode(versions.approved(path) or b""))
    )
    unmatched = []
    for each in found:
        old[each.path, each.rigging.essence] -= 1
        if old[each.path, each.rigging.essence] < 0:
            unmatched.append(each)
    gone = Counter(essence for _, essence in old.elements())
    new = []
    for each in unmatched:
        gone[each.rigging.essence] -= 1
        if gone[each.rigging.essence] < 0:
            new.append(each)
    return new
