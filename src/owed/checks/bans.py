"""Bans: code that a contract or its parents forbid is searched for in the project's own source."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.checks.protocol import Finding, Job
from owed.model.contract import Contract
from owed.model.results import CodeSnippet, NotChecked, PatternMatch, Result, StepResult, check_result
from owed.phrases import first_lines

if TYPE_CHECKING:
    from owed.checks.ban_search import Search
    from owed.contract.bans import Ban, Unreadable

_LAYER = "structural"
_TITLE_LENGTH = 50
_EXCERPT_LINES = 5
_MOST_SNIPPETS = 100


class _Bullet(Struct, frozen=True):
    text: str
    under_must_not: bool


def check(job: Job) -> Iterable[Finding]:
    bullets = [(contract, bullets_of(contract)) for contract in job.contracts]
    distinct = dict.fromkeys(bullet for _, own in bullets for bullet in own)
    if not distinct:
        return
    from owed.contract.bans import Ban, Unreadable, read_bans

    read = {bullet: read_bans(bullet.text, negated=bullet.under_must_not) for bullet in distinct}
    wanted = {ban for bans in read.values() for ban in bans if isinstance(ban, Ban)}
    for bullet, bans in read.items():
        if bullet.under_must_not:
            wanted.update(ban.lead for ban in bans if isinstance(ban, Unreadable) and ban.lead)
    searches = _search(job, wanted)
    for contract, own in bullets:
        short_titles = Counter(_title(bullet.text) for bullet in own)
        for bullet in own:
            done = [searches[ban] for ban in read[bullet] if isinstance(ban, Ban)]
            notes = [note for found in done for note in _notes(found)]
            # Anywhere else, a bullet that bans no code is a path or a requirement, and not ours.
            if bullet.under_must_not:
                notes += [_doubt(ban, searches) for ban in read[bullet] if isinstance(ban, Unreadable)]
            if any(found.searched for found in done):
                title = _title(bullet.text) if short_titles[_title(bullet.text)] == 1 else bullet.text
                yield Finding(contract, _judge(title, bullet.text, done))
            for note in dict.fromkeys(notes):
                yield Finding(contract, NotChecked(_LAYER, f'"{bullet.text}": {note}'))


def _search(job: Job, bans: "set[Ban]") -> "dict[Ban, Search]":
    if not bans:
        return {}
    from owed.checks.ban_search import search

    return search(job.tree, bans)


def bullets_of(contract: Contract) -> list[_Bullet]:
    bullets: dict[str, bool] = {}
    for holder in contract.lineage:
        for constraint in holder.constraints:
            if constraint.category == "must_not":
                bullets[constraint.text] = True
            elif constraint.category == "general" and "`" in constraint.text:
                bullets.setdefault(constraint.text, False)
        for boundary in holder.boundaries:
            is_sentence = " " in boundary.text or not boundary.text.isascii()
            if boundary.forbids and is_sentence:
                bullets.setdefault(boundary.text, False)
    return [_Bullet(*bullet) for bullet in bullets.items()]


def _title(text: str) -> str:
    return text if len(text) <= _TITLE_LENGTH else f"{text[: _TITLE_LENGTH - 3]}..."


def _notes(found: "Search") -> Iterator[str]:
    if not found.searched:
        yield "there is no source file where it applies"
    if found.in_tests:
        yield f'test code is left out, and has it at {_places(found.in_tests)}; add "anywhere" to cover it'
    if found.in_vendored:
        yield f"vendored code is left out, and has it at {_places(found.in_vendored)}"


def _doubt(unread: "Unreadable", searches: "dict[Ban, Search]") -> str:
    found = searches[unread.lead] if unread.lead else None
    if not found or not found.violations:
        return unread.reason
    return f"{unread.reason}; look at {_places(list(dict.fromkeys(found.violations)))}"


def _places(snippets: list[CodeSnippet]) -> str:
    more = f" and {len(snippets) - 1} more" if len(snippets) > 1 else ""
    return f"{snippets[0].file}:{snippets[0].line}{more}"


def _judge(title: str, text: str, done: "list[Search]") -> Result:
    snippets = list(dict.fromkeys(snippet for found in done for snippet in found.violations))
    if snippets:
        return _failure(title, text, snippets, [pattern for found in done for pattern in found.matched])
    patterns = dict.fromkeys(pattern for found in done for pattern in found.ban.patterns)
    return check_result(
        _LAYER,
        title,
        "pass",
        evidence=tuple(PatternMatch(pattern=pattern, matched=False, locations=()) for pattern in patterns),
        steps=(StepResult(text, "pass", f"source files searched: {max(found.searched for found in done)}"),),
    )


def _failure(title: str, text: str, snippets: list[CodeSnippet], patterns: list[str]) -> Result:
    named = ", ".join(f"`{pattern}`" for pattern in dict.fromkeys(patterns))
    reason = f"{named} is banned, and found at {_places(snippets)}"
    if len(snippets) > _MOST_SNIPPETS:
        reason += f" (the evidence lists the first {_MOST_SNIPPETS}; the rest follow as those are mended)"
    lines = first_lines([f"{each.file}:{each.line}: {each.content}" for each in snippets], _EXCERPT_LINES)
    return check_result(
        _LAYER,
        title,
        "fail",
        reason=reason,
        excerpt="\n".join(lines),
        next=f"rewrite {_places(snippets)} without {named}",
        location=f"{snippets[0].file}:{snippets[0].line}",
        evidence=tuple(snippets[:_MOST_SNIPPETS]),
        steps=(StepResult(text, "fail", reason),),
    )
