"""The latest `owed check`: its findings, and the diff with what the tests prove of each line."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from owed.app.last_check import MOST_FILE_BYTES, ChangedFile, LastCheck
from owed.model.facts import ChangedDefinition
from owed.phrases import count
from owed.policy.report import DefinitionStatus, Finding
from owed.report.change_text import label
from owed.report.html.markup import Content, Html, badge, preformatted, prose, tag

_MOST_ROWS = 20_000
_MARKS = {"good": "proven", "owed": "weakly tested", "bad": "never run", "plain": "not proven"}
_LABEL_TONES = {"blocks": "bad", "owed": "owed", "allowed": "word", "note": "plain"}
_FILTERS = {"good": "proven", "bad": "owed failed", "owed": "owed", "word": "word", "plain": ""}
_LEGEND = (
    "A proven line is run by tests that notice each slip tried in its function. On a weakly tested one, "
    "a slip goes unnoticed. Never run means by no test that passes. The other changed lines of such a "
    "function are not proven, and a line with no mark was not judged."
)


def definition_tones(check: LastCheck) -> list[str]:
    return ["good" if status == "verified" else "owed" for _, status in check.change.definitions]


def sections(check: LastCheck) -> Content:
    findings = check.change.findings
    against = tag("span.aside", "against ", check.base, " at ", tag("code", check.commit[:12]))
    return [
        _section("Findings", count(check.change.tests_passed, "test") + " passed", map(_finding, findings))
        if findings
        else None,
        _section(count(len(check.files), "changed file"), against, [tag("p.aside", _LEGEND), _files(check)]),
    ]


def _section(title: str, aside: Content, content: Content) -> Html:
    return tag("section.card.contract", tag("div.head", tag("h2", title), tag("span.aside", aside)), content)


def _finding(each: Finding) -> Html:
    word = label(each)
    summary = tag(
        "summary",
        tag(f"span.badge.verdict.{_LABEL_TONES[word]}", word),
        tag("span.name", prose(each.message)),
        tag("code.aside", each.location),
    )
    steps = (tag("p.aside", "next: ", prose(action)) for action in each.actions)
    body = tag("div.body", preformatted(each.excerpt), steps, tag("p.aside", tag("code", each.code)))
    return tag("details.result", summary, body, open=each.blocking, data_is=_FILTERS[_LABEL_TONES[word]])


def _line_tones(each: ChangedDefinition, status: DefinitionStatus) -> dict[int, str]:
    tones = dict.fromkeys(each.lines, "good" if status == "verified" else "plain")
    if status == "untested":
        return tones | dict.fromkeys(each.unreached or each.lines, "bad")
    if slip := each.survivor:
        return tones | dict.fromkeys(each.lines if slip.kind == "returns" else [slip.line], "owed")
    return tones


def _files(check: LastCheck) -> Iterator[Html]:
    tones: dict[str, dict[int, str]] = defaultdict(dict)
    for definition, status in check.change.definitions:
        tones[definition.path] |= _line_tones(definition, status)
    notes: dict[str | None, dict[int | None, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in check.change.findings:
        notes[finding.place[0]][finding.place[1]].append(finding)
    room = _MOST_ROWS
    for file in sorted(check.files, key=lambda each: not tones[each.path]):
        own = tones[file.path]
        rows = list(_rows(file, own, notes[file.path])) if room > 0 else []
        if len(rows) > room or room <= 0:
            rows[max(room, 0) :] = [_note(f"Not shown: a page holds {_MOST_ROWS:,} lines of diff.")]
        room -= len(rows)
        counts = {tone: list(own.values()).count(tone) for tone in _MARKS}
        was = "deleted" if file.now is None else "new" if file.then is None else ""
        summary = tag(
            "summary",
            tag("code.name", file.path),
            tag("span.aside", was if file.old_path == file.path else f"was {file.old_path}"),
            (badge(tone, f"{number:,} {_MARKS[tone]}") for tone, number in counts.items() if number),
        )
        sort = "" if not own else "proven" if counts["good"] == len(own) else "owed"
        is_open = bool(own or notes[file.path])
        yield tag("details.result", summary, tag("table.lines", rows), open=is_open, data_is=sort)


def _note(*content: Content) -> Html:
    return tag("tr.note", tag("td", content, colspan=3))


def _rows(
    file: ChangedFile, tones: Mapping[int, str], notes: Mapping[int | None, Sequence[Finding]]
) -> Iterator[Html]:
    versions = [file.then or b"", file.now or b""]
    if any(len(each) > MOST_FILE_BYTES or b"\0" in each for each in versions):
        yield _note(f"Not shown: it is binary, or over {MOST_FILE_BYTES >> 10} KiB.")
        return
    # Only a line feed ends a line, as in the numbers that the findings give.
    old, new = (
        each.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n").split("\n") if each else []
        for each in versions
    )
    for number, hunk in enumerate(hunks := list(SequenceMatcher(None, old, new).get_grouped_opcodes())):
        if number:
            yield _note("…")
        for kind, first, last, start, end in hunk:
            for text in old[first:last] if kind != "equal" else ():
                yield tag("tr.removed", tag("td"), tag("td", text), tag("td"))
            for line, text in enumerate(new[start:end], start + 1):
                tone = tones.get(line)
                row = "tr" + ".added" * (kind != "equal") + (f".marked.{tone}" if tone else "")
                yield tag(row, tag("td", str(line)), tag("td", text), tag("td", tone and _MARKS[tone]))
                for each in notes.get(line, ()):
                    yield _note(badge(_LABEL_TONES[label(each)], label(each)), " ", prose(each.message))
    if not hunks:
        yield _note("No line differs.")
