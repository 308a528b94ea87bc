"""Adds a scenario to a contract's file, and leaves every other byte as it was."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from owed.contract.load import LINE_END, decode_contract, parse_contract
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.essence import essence
from owed.state.decoding import encoding_of


def with_scenario(data: bytes, path: Path, new: Scenario, *, like: str) -> bytes:
    """`new` goes under the rule of the scenario named `like`, with a heading of that one's style."""
    text, codec = decode_contract(data, path), encoding_of(data)
    before = parse_contract(text, path)
    model = next(each for each in before.scenarios if each.name == like)
    mark = data[: len(data) - len(text.encode(codec))]
    ends = list(LINE_END.finditer(text))
    starts = [0, *(end.end() for end in ends)]
    newline = ends[model.line - 2][0]
    heading = re.match(r"[ \t]*(#+ )?", text[starts[model.line - 1] :])
    lines = list(_lines(new, heading[0] if heading else ""))
    siblings = [each for each in before.scenarios if each.rule == model.rule]
    # Behind the rule's last scenario, unless that ends inside a comment, say.
    for line in (siblings[-1].end_line, model.end_line, model.line - 1):
        at = ends[line - 1].start() if line <= len(ends) else len(text.rstrip("\x1a"))
        edited = text[:at] + newline.join(["", "", *lines]) + text[at:]
        if _only_adds(before, edited, new):
            return mark + edited.encode(codec)
    raise OwedError(
        "cannot-add",
        f"{path}:{model.line}: this case would not read back as it is meant, so nothing was added. "
        f"Write it into the contract by hand: {new.cases[0].text}",
    )


def _only_adds(before: Contract, edited: str, new: Scenario) -> bool:
    try:
        after = parse_contract(edited, before.path)
    except OwedError:
        return False
    added = [essence(each) for each in after.scenarios if each.name == new.name]
    rest = replace(after, scenarios=tuple(each for each in after.scenarios if each.name != new.name))
    return added == [essence(new)] and essence(rest) == essence(before)


def _lines(scenario: Scenario, heading: str) -> Iterator[str]:
    indent = "" if "#" in heading else f"{heading}  "
    yield f"{heading}Scenario: {scenario.name}"
    yield from (indent + line if line else "" for line in _fields(scenario))


def _fields(scenario: Scenario) -> Iterator[str]:
    yield f"Kind: {scenario.kind}"
    if scenario.files:
        yield f"Files: {scenario.files}"
    for name, value in scenario.env:
        is_plain = value == value.strip() and not value.startswith(("'", '"', "`"))
        yield f"Env: {name}=" + (value if is_plain else "'" + value.replace("'", "''") + "'")
    if scenario.compare:
        yield f"Compare: {', '.join(scenario.compare)}"
    for mask in scenario.masks:
        yield f"Mask: `{mask}`" if "<!--" in mask else f"Mask: {mask}"
    if scenario.format != "text":
        yield f"Format: {scenario.format}"
    if scenario.timeout:
        yield f"Timeout: {f'{scenario.timeout:f}'.rstrip('0').rstrip('.')}s"
    for case in scenario.cases:
        label = case.via.title()
        if re.search(r"\n|`|<!--|^\s|\s$", case.text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", case.text))])
            yield from (f"{label}:", fence, *case.text.split("\n"), fence)
        else:
            yield f"{label}: {case.text}"
