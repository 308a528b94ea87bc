"""Where a contract's words have gone back on the approved ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import asdict, replace

from owed.contract.calls import parse_call, renamed
from owed.contract.terms import differences, of_scenario
from owed.model.attempts import Leeway, Term, Terms
from owed.model.contract import Boundary, Constraint, Contract, Rule, Scenario
from owed.model.obligations import Obligation, ledger_gates, obligations_of
from owed.phrases import first_names

_NAMES_SHOWN = 3


def departures(then: Contract, now: Contract, same: Callable[[Path, Path], bool]) -> Iterator[str]:
    """Lines as in a diff. `same` tells whether a path of then and one of now lead to the same file."""
    yield from _of_file(then, now)
    for parent in then.parents:
        if present := next((each for each in now.parents if same(parent.path, each.path)), None):
            yield from (f"{line} (in {parent.path})" for line in _of_file(parent, present))
            continue
        yield f"- parent: {parent.path}"
        for other in now.parents:
            if not any(same(each.path, other.path) for each in then.parents):
                yield f"+ parent: {other.path}{' (a link)' * other.path.is_symlink()}"
                yield from (f"{line} (in {other.path})" for line in _of_file(parent, other))


def allowed_paths(contract: Contract) -> tuple[str, ...]:
    """The bullets of its allow list, if that limits anything."""
    bullets = _flat(each.text for each in contract.boundaries if each.category == "allow")
    if not bullets:
        return ()
    from owed.contract.paths import read_paths

    limits = any(read_paths(text, forbids=False, exists=lambda _: False).patterns for text in bullets)
    return bullets if limits else ()


def _of_file(then: Contract, now: Contract) -> Iterator[str]:
    if then == now:
        return
    general = list(differences(_of_contract(then), _of_contract(now)))
    yield from general
    yield from _of_items("rule", _rules(then), _rules(now), general)
    yield from _of_items("scenario", _scenarios(then), _scenarios(now), general)


def _of_items(
    kind: str, then: list[tuple[str, Terms]], now: list[tuple[str, Terms]], said: list[str]
) -> Iterator[str]:
    """One edit of the front matter changes many scenarios, and is told once."""
    present = dict(now)
    before, after = (Counter(name for name, _ in items) for items in (then, now))
    where: dict[str, list[str]] = defaultdict(list)
    for name, terms in dict(then).items():
        if after[name] != before[name]:
            yield f"- {kind} `{name}`" if after[name] < before[name] else f"+ a second {kind} `{name}`"
            continue
        for line in differences(terms, present[name]):
            if line not in said:
                where[line].append(f"`{name}`")
    for line, names in where.items():
        yield f"{line} ({kind} {first_names(names, _NAMES_SHOWN)})"


def _of_contract(contract: Contract) -> Terms:
    def bullets(category: str) -> tuple[str, ...]:
        items: tuple[Constraint | Boundary, ...] = (*contract.constraints, *contract.boundaries)
        return _flat(each.text for each in items if each.category == category)

    def questions(*, resolved: bool) -> tuple[str, ...]:
        asked = (each for each in contract.questions if each.resolved == resolved)
        return _flat(f"{each.label or ''} {each.text.removeprefix(each.label or '')}" for each in asked)

    allowed, cover = allowed_paths(contract), contract.settings.cover
    commands = {name: value for name, value in asdict(contract.settings).items() if isinstance(value, str)}
    return {
        # A setting that is new shows in the approved scenarios that it bears on.
        **{name: Term((value,)) for name, value in commands.items() if name != "ledger"},
        "ledger": Term(("required",) * ledger_gates(contract), "grow"),
        "cover": Term((f"{cover:g}%",) if cover else (), "rise"),
        # A new `source:` changes what the share is of.
        "cover of": Term((contract.settings.source or "the surface",) if cover else (), "grow"),
        "spec": _written(contract.level),
        "name": _written(contract.name),
        "risk": _written(contract.risk, "grow"),
        "capability": _written(contract.capability),
        "tags": Term(contract.tags, "grow"),
        "depends": Term(contract.depends, "grow"),
        "satisfies": Term(contract.satisfies, "grow"),
        "Intent": _written(contract.intent),
        "Must": Term(bullets("must")),
        "Must Not": Term(bullets("must_not"), "grow"),
        "Decision": Term(_flat([*bullets("decided"), *(each.text for each in contract.decisions)])),
        "limit": Term(bullets("general"), "grow"),
        "Forbidden": Term(bullets("deny"), "grow"),
        "Symbols": Term(bullets("symbols"), "grow"),
        "Allowed": Term(bullets("allow"), "shrink" if allowed else "grow"),
        "limited to": Term(("the allowed paths",) * bool(allowed), "grow"),
        "Out of Scope": Term(_flat(contract.out_of_scope), "shrink"),
        "open question": Term(questions(resolved=False), "grow"),
        "answered question": Term(questions(resolved=True)),
    }


def _rules(contract: Contract) -> list[tuple[str, Terms]]:
    owing = {each.rule.id: each for each in obligations_of(contract) if each.rule}
    return [(rule.id, _of_rule(rule, owing.get(rule.id))) for rule in contract.rules]


def _of_rule(rule: Rule, obligation: Obligation | None) -> Terms:
    """What it comes to counts, since a line that is added may replace a default or capture a name."""
    named_types = rule.types if isinstance(rule.types, tuple) else ()
    return {
        "title": _written(rule.name),
        "Owner": _written(rule.owner, "grow"),
        "Requires": Term(obligation.kinds if obligation else rule.requires or (), "grow"),
        "Types": Term(("required", *named_types) if rule.types else (), "grow"),
        "Needs": Term(obligation.needs if obligation else rule.needs, "grow"),
        "Unknowns": Term(rule.unknowns, "grow"),
        "Authority": _written(rule.authority),
        "Version": _written(rule.version or 1),
        "Required": Term(("no",) * (rule.required is False), "shrink"),
    }


def _scenarios(contract: Contract) -> list[tuple[str, Terms]]:
    return [(scenario.name, _of_scenario(contract, scenario)) for scenario in contract.scenarios]


def _of_scenario(contract: Contract, scenario: Scenario) -> Terms:
    # What the fixtures held is not on the disk, so only their place is a term here.
    terms = of_scenario(contract, replace(scenario, files=None, each=()))
    terms |= {
        "Rule": _written(scenario.rule),
        "Tags": Term(scenario.tags, "grow"),
        "Mode": _written(scenario.mode),
    }
    if selector := scenario.selector:
        terms["Level"] = _written(selector.level)
        terms["Test Double"] = _written(selector.test_double)
        terms["Targets"] = _written(selector.targets)
    if scenario.cases:
        terms["Files"] = _written(scenario.files and Path(scenario.files))
        terms["Each"] = Term(scenario.each, "grow" if scenario.each else "none")
        terms["call of"] = Term(_called_as(contract, scenario), "grow")
    elif not selector:
        # Its first case would not add to a proof, but be all of it.
        terms["Run"] = terms["Request"] = terms["Call"] = Term(())
    return terms


def _called_as(contract: Contract, scenario: Scenario) -> tuple[str, ...]:
    """A new entry of `names:` may serve a new call, but must not send an approved one elsewhere."""
    if not scenario.has_calls:
        return ()
    names, calls = contract.settings.names or (), [parse_call(case.text) for case in scenario.cases]
    kept = {call.keep for call in calls}
    found = []
    for name in dict.fromkeys(call.name for call in calls):
        first, _, method = name.partition(".")
        is_method = first in kept
        found.append(f"{name}={dict(names).get(method, method) if is_method else renamed(name, names)}")
    return tuple(found)


def _written(value: object, leeway: Leeway = "none") -> Term:
    return Term(_flat([str(value)]) if value else (), leeway)


def _flat(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({" ".join(text.split()) for text in texts}))
