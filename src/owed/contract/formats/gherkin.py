"""Gherkin's `.feature`, through the official parser. An outline is one scenario, with all its rows."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from gherkin.errors import CompositeParserException, ParserError
from gherkin.parser import Parser

from owed.contract.formats.outline import Builder
from owed.contract.mistakes import LineError
from owed.model.contract import Contract, Example, Scenario, SpecFile, Step, StepKind, Unread

_KINDS: dict[str, StepKind] = {"Context": "given", "Action": "when", "Outcome": "then"}


def read(lines: list[str], path: Path) -> Contract:
    try:
        document: Any = Parser().parse(normalize("NFC", "\n".join([*lines, ""])).replace("\u00a0", " "))
    except ParserError as error:
        first = error.errors[0] if isinstance(error, CompositeParserException) else error
        line = getattr(first, "location", {}).get("line", 1)
        cause = re.sub(r"^\(\d+:\d+\): (?:expected: .*?, got )?", "", str(first))[:200]
        raise LineError(
            line, f"this is not Gherkin that can stand here: {cause}. Correct the line."
        ) from None
    built, feature = Builder(), document.get("feature") or {"name": "", "children": [], "tags": []}
    built.scenarios += _scenarios(built, feature, None, (), ())
    return built.contract(path, feature["name"], SpecFile("gherkin", path.stem))


def _scenarios(
    built: Builder, holder: Any, rule: str | None, background: Sequence[Step], tags: Sequence[str]
) -> Iterator[Scenario]:
    tags = (*tags, *_tags(holder))
    # To the parser, a first scenario whose keyword is mistyped is a description.
    if lost := re.search(r"(?ms)^\s*(?:Given|When) .*?^\s*Then [^\n]*", holder.get("description", "")):
        built.unread.append(Unread("stray", " ".join(lost[0].split())[:90], holder["location"]["line"]))
    for child in holder["children"]:
        if found := child.get("background"):
            background = (*background, *map(_step, found["steps"]))
        elif found := child.get("rule"):
            inner = built.rule(found["name"], found["name"], found["location"]["line"])
            yield from _scenarios(built, found, inner, background, tags)
        else:
            found = child["scenario"]
            steps, examples = tuple(map(_step, found["steps"])), tuple(_examples(found))
            line = found["location"]["line"]
            yield Scenario(
                name=found["name"],
                title=found["name"],
                line=line,
                end_line=max([line, *(each.line for each in steps), *(each.line for each in examples)]),
                rule=rule,
                steps=(*background, *steps),
                examples=examples,
                tags=(*tags, *_tags(found)),
            )


def _tags(node: Any) -> Iterator[str]:
    return (tag["name"].removeprefix("@") for tag in node["tags"])


def _cells(row: Any) -> tuple[str, ...]:
    return tuple(cell["value"] for cell in row["cells"])


def _step(step: Any) -> Step:
    return Step(
        _KINDS.get(step["keywordType"], "and"),
        step["text"],
        step["location"]["line"],
        table=tuple(map(_cells, step.get("dataTable", {}).get("rows", ()))),
        block=step.get("docString", {}).get("content"),
    )


def _examples(scenario: Any) -> Iterator[Example]:
    for table in scenario["examples"]:
        for row in table["tableBody"]:
            pairs = sorted(zip(_cells(table["tableHeader"]), _cells(row), strict=True))
            yield Example(", ".join(f"{name}={value}" for name, value in pairs), row["location"]["line"])
