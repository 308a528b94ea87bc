"""Rules about how scenarios are bound, shaped, grouped and ordered, and about rules that can never close."""

from collections.abc import Iterator

from owed.contract.lint.wording import criteria_line
from owed.contract.mistakes import quote
from owed.evidence.levels import meets
from owed.model.contract import Contract, Scenario, Settings
from owed.model.lint import Diagnostic, at
from owed.model.obligations import Obligation, ledger_gates, level_of, needed_first, obligations_of

_NAMES_SHOWN = 6
# The levels that a scenario can reach, and what reaches each.
_PROOFS = {
    "unit": "a `Test:` or a case",
    "integration": "a `Test:` of `Level: integration`, or a case",
    "native-abi": "a `Call:` of a `c:` library",
    "protocol": "a `Request:` or `Run:` case",
    "renderer": "a `Run:` case",
    "packaged-process": "a `Run:` case, or a library's `Call:`",
}
_FIRST_SCENARIO = {
    "": "Under `## Completion Criteria`, add a `Scenario:` with a `Test:` line.",
    "speckit": "Under a story's `**Acceptance Scenarios**:`, add a numbered Given, When and Then.",
    "openspec": "Under a `### Requirement:`, add a `#### Scenario:`.",
    "kiro": "Under a requirement's `#### Acceptance Criteria`, add a numbered criterion.",
    "gherkin": "Under `Feature:`, add a `Scenario:`.",
}


def implicit_inputs(contract: Contract) -> Iterator[Diagnostic]:
    """Only a When step has inputs: what a Then step quotes is the result that is expected."""
    for scenario in contract.scenarios:
        given = {value for step in scenario.steps if step.kind in ("given", "and") for value in step.params}
        for step in scenario.steps:
            for value in step.params if step.kind == "when" else ():
                if value not in given and not _explains_itself(value):
                    fix = "If the scenario relies on it being there, set it up in a Given step."
                    yield at(step.line, "info", "implicit-dep", f'no Given step introduces "{value}"', fix)


def bindings(contract: Contract) -> Iterator[Diagnostic]:
    if contract.level != "task":
        return
    for scenario in contract.scenarios:
        if not (scenario.selector or scenario.cases or scenario.review == "ai"):
            message = f'nothing proves the scenario "{scenario.name}"'
            fix = "Add `Test: <name of a test>` under it, or a `Run:` or `Request:` case."
            yield at(scenario.line, "error", "explicit-test-binding", message, fix)


def presence(contract: Contract) -> Iterator[Diagnostic]:
    if contract.level == "task" and not contract.scenarios:
        yield at(
            criteria_line(contract),
            "error",
            "scenario-presence",
            "this task has no scenario, so nothing can prove it done",
            _FIRST_SCENARIO[contract.origin.format if contract.origin else ""],
        )


def grouping(contract: Contract) -> Iterator[Diagnostic]:
    for bad in contract.malformed_rules:
        yield at(bad.line, "warning", "bdd-rule-id", f'"{bad.raw}" has no legal id', "Write `my-id — Name`.")
    proven = {scenario.rule for scenario in contract.scenarios}
    for rule in contract.rules if contract.level != "capability" else ():
        if rule.id not in proven:
            message = f'the rule "{rule.id}" has no scenario, so nothing checks it'
            fix = "Add a scenario below it, or remove the rule."
            yield at(rule.line, "warning", "bdd-rule-grouping", message, fix)
    if len(contract.scenarios) >= 3 and not contract.rules:
        message = f"{len(contract.scenarios)} scenarios stand under no rule"
        fix = "Put a line such as `Rule: refunds — A refund restores the balance` above each related group."
        yield at(criteria_line(contract), "info", "bdd-rule-grouping", message, fix)


def shapes(contract: Contract) -> Iterator[Diagnostic]:
    for scenario in contract.scenarios:
        if not scenario.cases and (idle := ", ".join(_case_fields(scenario))):
            message = f'the scenario "{scenario.name}" has no case, so nothing uses its {idle}'
            fix = "Add a `Run:` or `Request:`, or remove the line. A `Test:` is not affected by it."
            yield at(scenario.line, "warning", "bdd-scenario-shape", message, fix)
        if not scenario.steps:
            continue
        kinds = {step.kind for step in scenario.steps}
        missing = [kind.title() for kind in ("when", "then") if kind not in kinds]
        # A case is both the action and the expectation.
        if missing and not scenario.cases:
            message = f'the scenario "{scenario.name}" has no {" and no ".join(missing)} step'
            fix = "Say what is done in a When step, and what must follow in a Then step."
            yield at(scenario.line, "warning", "bdd-scenario-shape", message, fix)
        if (first := scenario.steps[0]).kind in ("and", "but"):
            message = f"{first.kind.title()} continues a step, but this is the first one"
            yield at(first.line, "warning", "bdd-scenario-shape", message, "Begin with Given or When.")


def idle_settings(contract: Contract) -> Iterator[Diagnostic]:
    """Only a task's own settings: those of the other levels are there to be inherited."""
    if contract.level != "task" or not contract.scenarios:
        return
    settings = contract.settings
    inherited = contract.parents[-1].settings if contract.parents else Settings()
    has_tests = any(scenario.selector for scenario in contract.scenarios)
    cases = {case.via for scenario in contract.scenarios for case in scenario.cases}
    # `original:` also makes the contract a port, whose tests then prove less.
    users = (
        (("runner", "test_command", "test_report"), has_tests, "a `Test:`"),
        (("test_report",), not has_tests or settings.runner in (None, "junit"), "`runner: junit`"),
        (("build", "env", "timeout"), has_tests or cases, "a `Test:` or a case"),
        (("rebuild", "program"), cases or settings.original, "a `Run:` or `Request:` case"),
        (("compare", "masks"), cases, "a `Run:` or `Request:` case"),
        (("serve", "cookies"), "request" in cases, "a `Request:` case"),
        (("source", "cover"), settings.original, "an `original:`"),
    )
    for names, is_used, user in users:
        for name in () if is_used else names:
            if getattr(settings, name) != getattr(inherited, name):
                key = name.removesuffix("s")
                message = f"`{key}:` has no effect here: only {user} uses it"
                yield at(1, "warning", "unused-setting", message, f"Remove `{key}:`, or add {user}.")


def boundaries(contract: Contract) -> Iterator[Diagnostic]:
    """Each bullet whose paths had to be guessed, with how to write it so that nothing is."""
    for item in contract.unread:
        if item.kind == "boundary":
            message = (
                f"{quote(item.text)} has no effect: it is no bullet under a heading that allows or forbids"
            )
            fix = "To enforce it, write `- PATH` under `### Allowed Changes` or `### Forbidden`."
            yield at(item.line, "warning", "unclear-boundary", message, fix)
    for each in contract.boundaries:
        if each.category == "symbols" or (each.text.isascii() and " " not in each.text):
            continue
        from owed.contract.bans import Ban, read_bans
        from owed.contract.paths import read_paths

        paths = read_paths(each.text, forbids=each.forbids, exists=lambda _: False)
        if not paths.doubts or any(isinstance(ban, Ban) for ban in read_bans(each.text, negated=False)):
            continue
        verb = "forbid" if each.forbids else "allow"
        taken = ", ".join(f"`{path}`" for path in paths.patterns)
        message = f"{quote(each.text)} is read to {verb} " + (f"all of {taken}" if taken else "no path")
        explicit = ", ".join(f"`{path}`" for path in dict.fromkeys((*paths.patterns, *paths.doubts)))
        fix = f"To {verb} every change there, write: - {explicit} (REMARK). Otherwise move it to Constraints."
        yield at(each.line, "warning", "unclear-boundary", message, fix)


def open_questions(contract: Contract) -> Iterator[Diagnostic]:
    for question in contract.questions:
        if not question.resolved:
            fix = "Write down the answer, and begin the bullet with `[x]`."
            yield at(question.line, "warning", "open-question", f"still open: {question.text}", fix)


def _case_fields(scenario: Scenario) -> list[str]:
    written = {
        "Files": scenario.files,
        "Env": scenario.env,
        "Compare": scenario.compare,
        "Mask": scenario.masks,
        "Format": scenario.format != "text",
        "Signal": scenario.signal,
        "Terminal": scenario.terminal,
    }
    return [f"`{label}:`" for label, value in written.items() if value]


def _explains_itself(value: str) -> bool:
    """Numbers, versions, addresses and the like need no setting up."""
    if value.startswith("http") or "@" in value or not value.strip("0123456789."):
        return True
    try:
        float(value)
    except ValueError:
        return False
    return True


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


def provability(contract: Contract) -> Iterator[Diagnostic]:
    is_port = contract.settings.original is not None
    for owed in _gating(contract):
        if is_port and owed.level in ("unit", "integration"):
            message = f"{owed.id} has `Authority: {owed.level}`, but a port is proven by running the program"
            fix = "Remove `Authority:`, or write `packaged-process` or `protocol`."
            yield at(owed.line, "error", "unprovable-rule", message, fix)
        elif obstacle := _obstacle(owed, contract.settings, is_port=is_port):
            cause, fix = obstacle
            yield at(owed.line, "warning", "unprovable-rule", f"{owed.id} can never close: {cause}", fix)


def needs(contract: Contract) -> Iterator[Diagnostic]:
    if not (gating := _gating(contract)):
        return
    circle = _circles({owed.id: owed.needs for owed in obligations_of(contract)})
    for owed in gating:
        for need in owed.needs:
            if circle[need] == circle[owed.id]:
                message = f"{owed.id} can never close: through `{need}`, it needs itself"
                yield at(owed.line, "warning", "rule-needs", message, "Remove one `Needs:` of the circle.")


def _gating(contract: Contract) -> list[Obligation]:
    return [owed for owed in obligations_of(contract) if owed.required] if ledger_gates(contract) else []


def _obstacle(owed: Obligation, settings: Settings, *, is_port: bool) -> tuple[str, str] | None:
    """What stands in the way, and how to fix it."""
    if owed.level not in _PROOFS:
        fix = f"In `Authority:`, write one of {', '.join(_PROOFS)}."
        return f"no scenario can reach `Authority: {owed.level}`", fix
    proof = _PROOFS[owed.level]
    if any(scenario.review == "ai" for scenario in owed.scenarios):
        fix = f"Give it {proof}, or move it to a rule with `Required: no`."
        return "it has a `Review: ai` scenario, and an opinion is no proof", fix
    usable = owed.fixtures
    strong = [scenario for scenario in usable if meets(level_of(scenario, settings), owed.level)]
    if usable and not strong:
        return f"no scenario reaches `Authority: {owed.level}`", f"Give its scenarios {proof}, or lower it."
    proven = {scenario.kind for scenario in strong}
    if missing := ", ".join(f"`Kind: {kind}`" for kind in owed.kinds if kind not in proven):
        fix = f"Add a scenario for each, with {proof}, or list only the kinds that apply in `Requires:`."
        aside = " In a port, a `Test:` proves no kind." if is_port else ""
        return f"no scenario can prove {missing} at level {owed.level}", fix + aside
    return None


def _circles(graph: dict[str, tuple[str, ...]]) -> dict[str, str]:
    """Kosaraju's algorithm: names that lead to each other get the same value."""
    waiters: dict[str, list[str]] = {}
    for name, needed in graph.items():
        for each in needed:
            waiters.setdefault(each, []).append(name)
    circle: dict[str, str] = {}
    for start in reversed(needed_first(graph)):
        pending = [start]
        while pending:
            if (name := pending.pop()) not in circle:
                circle[name] = start
                pending += waiters.get(name, ())
    return circle
