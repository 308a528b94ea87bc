"""The ticked tasks of a `tasks.md`, each with the scenarios that it cites."""

import re
from collections.abc import Iterator
from pathlib import Path

from owed.contract.formats.outline import plain
from owed.model.contract import Contract, Scenario, TickedTask

_TASK = re.compile(r"\s*(?:[-*+]|\d+\.|#+)\s+\[([ xX~-])\]\*?\s*(.*)")
_CITATION = re.compile(r"(?i)(?:requirements?|要件|需求)[*_]* *[:：](.*)")
_NUMBERS = re.compile(r"(\d{1,4}(?:\.\d{1,4})*)(?: *[-–~〜] *(\d{1,4}(?:\.\d{1,4})*))?")


def ticked(contract: Contract, lines: list[str], path: Path) -> Iterator[TickedTask]:
    assert contract.origin
    tasks: list[tuple[int, bool, list[str]]] = []
    is_open = False
    for number, line in enumerate(lines, 1):
        if found := _TASK.match(line):
            tasks.append((number, found[1] in "xX", [found[2]]))
            is_open = True
        elif is_open := is_open and not line.startswith("#"):
            tasks[-1][2].append(line)
    if contract.origin.format == "openspec":
        # Its tasks cite nothing, but the last tick says that the whole change is done.
        if tasks and all(is_ticked for _, is_ticked, _ in tasks):
            yield TickedTask(
                "every task", path, tasks[-1][0], tuple(each.name for each in contract.scenarios)
            )
        return
    for number, _, text in (each for each in tasks if each[1]):
        cited = (
            _stories(contract, text[0]) if contract.origin.format == "speckit" else _criteria(contract, text)
        )
        if names := tuple(dict.fromkeys(each.name for each in cited)):
            yield TickedTask(plain(text[0]), path, number, names)


def _stories(contract: Contract, text: str) -> Iterator[Scenario]:
    stories = {
        each.lower() for tag in re.findall(r"\[(US[^]]*)\]", text) for each in re.findall(r"US\w+", tag)
    }
    return (each for each in contract.scenarios if each.rule in stories)


def _criteria(contract: Contract, text: list[str]) -> Iterator[Scenario]:
    """`6` is a whole requirement, and `2.1-2.6` a range."""
    for first, last in _NUMBERS.findall(" ".join(_CITATION.findall("\n".join(text)))):
        low, high = _numbers(first), _numbers(last or first)
        high = (*low[: len(low) - len(high)], *high) if len(high) < len(low) else high
        for each in contract.scenarios:
            if each.label[0].isdigit() and low <= (at := _numbers(each.label)) and at[: len(high)] <= high:
                yield each


def _numbers(label: str) -> tuple[int, ...]:
    return tuple(map(int, label.split(".")))
