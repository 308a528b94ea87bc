"""Rules about `Depends:` lines that can never be met."""

from collections.abc import Iterator

from owed.model.contract import Contract
from owed.model.lint import Diagnostic, at

_NAMES_SHOWN = 6


def cycles(contract: Contract) -> Iterator[Diagnostic]:
    """One error for each `Depends:` that closes a circle. No recursion: a chain may be any length."""
    waiting = {scenario.name: scenario for scenario in contract.scenarios if scenario.depends_on}
    finished: set[str] = set()
    for start in waiting:
        if start in finished:
            continue
        path, depth, pending = [start], {start: 0}, [iter(waiting[start].depends_on)]
        while path:
            name = next(pending[-1], None)
            if name is None:
                pending.pop()
                del depth[path[-1]]
                finished.add(path.pop())
            elif name in depth:
                message = f"these scenarios wait for each other: {_circle(path, depth[name])}"
                fix = f'Remove "{name}" from this scenario\'s `Depends:`, or another link of the circle.'
                yield at(waiting[path[-1]].line, "error", "circular-dependency", message, fix)
            elif name in waiting and name not in finished:
                depth[name] = len(path)
                path.append(name)
                pending.append(iter(waiting[name].depends_on))


def unknown_names(contract: Contract) -> Iterator[Diagnostic]:
    names = {scenario.name for scenario in contract.scenarios}
    for scenario in contract.scenarios:
        for name in scenario.depends_on:
            if name not in names:
                message = f'no scenario is named "{name}", so "{scenario.name}" will always be skipped'
                fix = "In `Depends:`, write the name exactly as it stands after `Scenario:`."
                yield at(scenario.line, "warning", "unknown-dependency", message, fix)


def _circle(path: list[str], first: int) -> str:
    names = [f'"{name}"' for name in path[first : first + _NAMES_SHOWN]]
    if (rest := len(path) - first - len(names)) > 0:
        names.append(f"({rest} more)")
    return " -> ".join([*names, names[0]])
