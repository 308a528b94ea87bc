"""The text of `parse` (an outline of one file) and of `contract` (all that binds the implementer)."""

from collections.abc import Iterable, Iterator

from msgspec.structs import asdict

from owed.contract.load import merge
from owed.model.contract import Contract, Rule, Scenario, Settings, Step
from owed.phrases import count
from owed.report.terminal import Style, safe

_WHY_UNREAD = {
    "prose": "prose",
    "key": "unknown key",
    "scenario": "in a comment or fence",
    "boundary": "no boundary",
}


def render_outline(contract: Contract, style: Style) -> str:
    parent = f", inherits {contract.inherits}" if contract.inherits else ""
    sizes = {
        "constraint": len(contract.constraints),
        "decision": len(contract.decisions),
        "boundary item": len(contract.boundaries),
        "question": len(contract.questions),
        "rule": len(contract.rules),
    }
    counts = [count(len(contract.scenarios), "scenario"), *(count(n, noun) for noun, n in sizes.items() if n)]
    lines = [
        style.bold(safe(f"{contract.path}: {contract.name} ({contract.level}{parent})")),
        ", ".join(counts),
    ]
    rows = [(section.line, section.kind.replace("_", " ").capitalize()) for section in contract.sections]
    rows += [(item.line, f"  {item.category}: {item.text}") for item in contract.constraints]
    rows += [(item.line, f"  {item.category}: {item.text}") for item in contract.boundaries]
    rows += [(item.line, f"  {item.text}") for item in contract.decisions]
    rows += [
        (item.line, f"  {'resolved' if item.resolved else 'open'}: {item.text}")
        for item in contract.questions
    ]
    rows += [(rule.line, f"  Rule: {rule.id}") for rule in contract.rules]
    rows += [(rule.line, f"  not a legal rule id: {rule.raw}") for rule in contract.malformed_rules]
    rows += [
        (item.line, f"  {'  ' if item.rule else ''}Scenario: {_summary(item)}") for item in contract.scenarios
    ]
    lines += [f"{style.dim(f'{line:>5}')}  {safe(text)}" for line, text in sorted(rows)]
    if contract.unread:
        lines.append(style.yellow("Without effect:"))
        lines += [
            f"{item.line:>5}  {safe(item.text)}  ({_WHY_UNREAD[item.kind]})" for item in contract.unread
        ]
    return "\n".join(lines)


def _summary(scenario: Scenario) -> str:
    facts = [f"test {scenario.selector.filter}"] if scenario.selector else []
    facts += [count(len(scenario.cases), "case")] if scenario.cases else []
    facts += [f"{scenario.review} review"] if scenario.review != "auto" else []
    return f"{scenario.name}  ({', '.join([*(facts or ['not bound']), count(len(scenario.steps), 'step')])})"


def render_contract(contract: Contract) -> str:
    merged = merge(contract)
    symbols = [item.text for item in contract.boundaries if item.category == "symbols"]
    boundaries = [
        *_part("### Allowed Changes", _bullets(merged.allowed_changes)),
        *_part("### Forbidden", _bullets(merged.forbidden)),
        *_part("### Symbols", _bullets(symbols)),
    ]
    constraints = [
        *_part("### Must", _bullets(merged.must)),
        *_part("### Must NOT", _bullets(merged.must_not)),
    ]
    lines = [
        f"# Task Contract: {contract.name}",
        *_part("## Intent", [contract.intent] if contract.intent else []),
        *_part("## Settings", _bullets(_settings(contract.settings))),
        *_part("## Constraints", constraints[1:]),
        *_part("## Decisions", _bullets(merged.decisions)),
        *_part("## Boundaries", boundaries[1:]),
        *_part("## Out of Scope", _bullets(contract.out_of_scope)),
        *_part("## Questions", _bullets(question.text for question in contract.questions)),
        *_part("## Completion Criteria", list(_criteria(contract))),
    ]
    return safe("\n".join(lines))


def _part(heading: str, lines: list[str]) -> list[str]:
    return ["", heading, *lines] if lines else []


def _bullets(texts: Iterable[str]) -> list[str]:
    return [f"- {text}" for text in texts]


def _fields(indent: str, **values: object) -> Iterator[str]:
    for key, value in values.items():
        if value not in (None, ()):
            text = ", ".join(value) if isinstance(value, tuple) else value
            yield f"{indent}{key.replace('_', ' ').title()}: {text}"


def _seconds(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:g}s"


def _settings(settings: Settings) -> Iterator[str]:
    values = asdict(settings) | {
        "timeout": _seconds(settings.timeout),
        "cookies": "yes" if settings.cookies else None,
        "cover": settings.cover and f"{settings.cover:g}%",
        "compare": ", ".join(settings.compare or ()),
        "names": ", ".join(map("=".join, settings.names or ())),
        "header": ", ".join(settings.header or ()),
    }
    yield from (f"{key}: {value}" for key, value in values.items() if value and isinstance(value, str))
    yield from (f"mask: {mask}" for mask in settings.masks)
    yield from (f"env: {name}={value}" for name, value in settings.env)


def _criteria(contract: Contract) -> Iterator[str]:
    # Scenarios outside any rule come first, so that none seems to belong to the rule above it.
    members = contract.scenarios_by_rule()
    for rule in (None, *contract.rules):
        if rule:
            yield from _rule(rule)
        for scenario in members[rule.id if rule else None]:
            yield from _scenario(scenario)


def _rule(rule: Rule) -> Iterator[str]:
    yield f"\n### Rule: {rule.id}" + (f" — {rule.name}" if rule.name != rule.id else "")
    values = {key: value for key, value in asdict(rule).items() if key not in ("id", "name", "line")}
    yield from _fields("", **values | {"required": {True: "yes", False: "no", None: None}[rule.required]})


def _scenario(scenario: Scenario) -> Iterator[str]:
    yield f"\nScenario: {scenario.name}"
    if scenario.selector:
        details = asdict(scenario.selector)
        yield f"  Test: {details.pop('filter')}"
        yield from _fields("    ", **details)
    signal, terminal = scenario.signal, scenario.terminal
    moment = signal and (f'"{signal.after_text}"' if signal.after_text else _seconds(signal.after_seconds))
    yield from _fields(
        "  ",
        tags=scenario.tags,
        review=scenario.review if scenario.review != "auto" else None,
        mode=scenario.mode if scenario.mode != "standard" else None,
        depends=scenario.depends_on,
        kind=scenario.kind if scenario.kind != "positive" else None,
        files=scenario.files,
        compare=scenario.compare,
        format=scenario.format if scenario.format != "text" else None,
        signal=signal and f"{signal.name} after {moment}",
        terminal=terminal and f"{terminal[0]}x{terminal[1]}",
        timeout=_seconds(scenario.timeout),
        tolerance=scenario.tolerance or None,
    )
    yield from (f"  Env: {name}={value}" for name, value in scenario.env)
    yield from (f"  Mask: {mask}" for mask in scenario.masks)
    yield from (f"  Each: {glob}" for glob in scenario.each)
    yield from (f"  Ignore: {glob}" for glob in scenario.ignore)
    yield from (f"  {term}" for term in scenario.by_path)
    for label, lines in (("Setup", scenario.setup), ("Normalize", scenario.normalize)):
        yield from (shown for line in lines for shown in _verbatim(label, f"{line}\n"))
    for case in scenario.cases:
        yield from _verbatim(case.via.title(), f"{case.text}\n")
        yield from (f"  {action}" for action in case.actions)
        if case.expect is not None:
            yield from _verbatim("Expect", case.expect)
        yield from _fields("  ", exit=case.exit)
    for step in scenario.steps:
        yield from _step(step)


def _step(step: Step) -> Iterator[str]:
    yield f"  {step.kind.title()} {step.text}"
    yield from (f"    | {' | '.join(row)} |" for row in step.table)
    if step.block is not None:
        yield from _fenced(step.block)


def _verbatim(label: str, content: str) -> Iterator[str]:
    line = content.strip()
    if line and content == f"{line}\n" and "\n" not in line and not line.startswith("`"):
        yield f"  {label}: {line}"
    else:
        yield f"  {label}:"
        yield from _fenced(content)


def _fenced(content: str) -> Iterator[str]:
    lines = content.split("\n")[:-1]
    ticks = max((len(line.lstrip()) - len(line.lstrip().lstrip("`")) for line in lines), default=0)
    fence = "`" * max(3, ticks + 1)
    yield from (f"    {line}" for line in (fence, *lines, fence))
