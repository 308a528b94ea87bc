"""The JSON of `parse` and `contract`. Keys that agent-spec lacks appear only when their field is written."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar

from msgspec.structs import asdict

from owed.contract.load import Merged, merge
from owed.model.contract import Case, Contract, Scenario, Section, Settings, Step
from owed.model.names import stem

Json = dict[str, Any]
_Members = Mapping[str | None, list[Scenario]]


class _Placed(Protocol):
    @property
    def line(self) -> int: ...


Placed = TypeVar("Placed", bound=_Placed)


def parse_json(contract: Contract) -> Json:
    meta = {
        "level": contract.level,
        "name": contract.name,
        "inherits": contract.inherits,
        "lang": contract.lang,
        "tags": contract.tags,
        **_written(
            depends=contract.depends,
            estimate=contract.estimate,
            capability=contract.capability,
            satisfies=contract.satisfies,
            risk=contract.risk,
            id=contract.id if contract.id != stem(contract.path) else None,
            settings=_settings(contract.settings),
        ),
    }
    members = contract.scenarios_by_rule()
    return {
        "meta": meta,
        "sections": [_section(contract, section, members) for section in contract.sections],
        **_written(lint_acks=[_written(**asdict(ack)) for ack in contract.lint_acks], unread=contract.unread),
    }


class ContractJson(Merged, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    intent: str
    out_of_scope: tuple[str, ...]
    completion_criteria: tuple[Json, ...]
    rules: tuple[Json, ...] = ()
    settings: Json | None = None


def contract_json(contract: Contract) -> Json:
    answer = ContractJson(
        name=contract.name,
        intent=contract.intent,
        **asdict(merge(contract)),
        out_of_scope=contract.out_of_scope,
        completion_criteria=tuple(_scenario(scenario) for scenario in contract.scenarios),
        rules=tuple(_rules(contract, None, contract.scenarios_by_rule())),
        settings=_settings(contract.settings) or None,
    )
    return {key: value for key, value in asdict(answer).items() if value or key not in ("rules", "settings")}


def _settings(settings: Settings) -> Json:
    return _written(**asdict(settings) | {"env": dict(settings.env)})


def _written(**values: object) -> Json:
    return {key: value for key, value in values.items() if value not in (None, (), [], {})}


def _span(line: int, end_line: int | None = None) -> Json:
    return {"start_line": line, "end_line": end_line or line, "start_col": 0, "end_col": 0}


def _inside(section: Section | None, items: Sequence[Placed]) -> Sequence[Placed]:
    if section is None:
        return items
    first = bisect_left(items, section.line, key=lambda item: item.line)
    return items[first : bisect_right(items, section.end_line, key=lambda item: item.line)]


def _section(contract: Contract, section: Section, members: _Members) -> Json:
    content: Json
    if section.kind == "intent":
        content = {"content": "".join(section.texts)}
    elif section.kind == "out_of_scope":
        content = {"items": section.texts}
    elif section.kind == "decisions":
        content = {"items": [item.text for item in _inside(section, contract.decisions)]}
    elif section.kind == "questions":
        content = {"items": [item.text for item in _inside(section, contract.questions)]}
    elif section.kind == "constraints":
        content = {"items": [_item(**asdict(item)) for item in _inside(section, contract.constraints)]}
    elif section.kind == "boundaries":
        content = {"items": [_item(**asdict(item)) for item in _inside(section, contract.boundaries)]}
    else:
        malformed = _inside(section, contract.malformed_rules)
        content = {
            "scenarios": [_scenario(scenario) for scenario in _inside(section, contract.scenarios)],
            **_written(
                rules=_rules(contract, section, members),
                malformed_rules=[{"raw": rule.raw, "span": _span(rule.line)} for rule in malformed],
            ),
        }
    return {"kind": section.kind, **content, "span": _span(section.line, section.end_line)}


def _item(text: str, category: str, line: int) -> Json:
    return {"text": text, "category": category, "span": _span(line)}


def _rules(contract: Contract, section: Section | None, members: _Members) -> list[Json]:
    scope = {"capability": contract.name} if contract.level == "capability" else {"task": stem(contract.path)}
    return [
        {
            "key": {"scope": scope, "id": rule.id},
            "name": rule.name,
            **_written(scenario_names=[scenario.name for scenario in members[rule.id]]),
            **_written(
                **{
                    key: value
                    for key, value in asdict(rule).items()
                    if key not in ("id", "line") and value != ""
                }
            ),
            "span": _span(rule.line),
        }
        for rule in _inside(section, contract.rules)
    ]


def _scenario(scenario: Scenario) -> Json:
    terminal = scenario.terminal
    return {
        "name": scenario.name,
        "steps": [_step(step) for step in scenario.steps],
        "tags": scenario.tags,
        **_written(
            review=scenario.review if scenario.review != "auto" else None,
            mode=scenario.mode if scenario.mode != "standard" else None,
            depends_on=scenario.depends_on,
            test_selector=scenario.selector and _written(**asdict(scenario.selector)),
            rule=scenario.rule,
            kind=scenario.kind if scenario.kind != "positive" else None,
            cases=[_case(case) for case in scenario.cases],
            files=scenario.files,
            env=dict(scenario.env),
            compare=scenario.compare,
            masks=scenario.masks,
            format=scenario.format if scenario.format != "text" else None,
            signal=scenario.signal and _written(**asdict(scenario.signal)),
            terminal=terminal and {"columns": terminal[0], "rows": terminal[1]},
            timeout=scenario.timeout,
            each=scenario.each,
            setup=scenario.setup,
            ignore=scenario.ignore,
            normalize=scenario.normalize,
            tolerance=scenario.tolerance or None,
            by_path=[asdict(each) for each in scenario.by_path],
        ),
        "span": _span(scenario.line, scenario.end_line),
    }


def _step(step: Step) -> Json:
    return {
        "kind": step.kind,
        "text": step.text,
        "params": step.params,
        **_written(table=step.table, block=step.block),
        "span": _span(step.line),
    }


def _case(case: Case) -> Json:
    actions = [{each.verb: each.text, **_written(name=each.name or None)} for each in case.actions]
    stated = _written(actions=actions, expect=case.expect, exit=case.exit)
    return {case.via: case.text, **stated, "span": _span(case.line)}
