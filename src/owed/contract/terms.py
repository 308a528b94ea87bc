"""What a contract asks, as terms that can be compared, and whether a later version has gone back on them.

The retry loop holds a failing scenario to `of_scenario`. `--base` holds every scenario to that and more.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from owed.contract.calls import chains, parse_call
from owed.contract.corpus import files_of
from owed.model.attempts import Term, Terms
from owed.model.contract import Case, Contract, Scenario, Step
from owed.phrases import printable
from owed.repo.changes import relative


def differences(then: Terms, now: Terms) -> Iterator[str]:
    """Lines as in a diff, for each change that asks for less, or for something else."""
    for label, term in then.items():
        old, new = term.values, now[label].values if label in now else ()
        if old == new or (term.leeway == "append" and new[: len(old)] == old):
            continue
        if term.leeway == "rise" and (not old or (new and float(new[0][:-1]) >= float(old[0][:-1]))):
            continue
        had, has = set(old), set(new)
        gone, come = [each for each in old if each not in has], [each for each in new if each not in had]
        if (term.leeway == "grow" and not gone) or (term.leeway == "shrink" and not come):
            continue
        if not gone and not come:
            gone, come = list(old), list(new)
        yield from (f"- {label}: {value}" for value in gone)
        yield from (f"+ {label}: {value}" for value in come)


def of_scenario(contract: Contract, scenario: Scenario) -> Terms:
    """All that bears on its verdict, or on whether that counts."""
    optional = any(rule.id == scenario.rule and rule.required is False for rule in contract.rules)
    terms = {
        "step": Term(tuple(map(step_text, scenario.steps))),
        "Required": Term(("no",) * optional, "shrink"),
        "Review": Term(("ai",) * (scenario.review == "ai"), "shrink"),
        "review by": Term(("a person",) * (scenario.review == "human"), "grow"),
        "Kind": _one(scenario.kind),
        "Depends": Term(tuple(sorted(scenario.depends_on))),
        "Timeout": _one(scenario.timeout or contract.settings.timeout),
    }
    if contract.origin:
        # Its tests are named in their own files.
        return terms | {"row": Term(tuple(each.text for each in scenario.examples), "grow")}
    if selector := scenario.selector:
        terms["Test"], terms["Package"] = _one(selector.filter), _one(selector.package)
        terms |= _settings(contract, "runner", "test_command", "test_report", "build")
        terms["Env"] = Term(tuple(sorted(f"{name}={value}" for name, value in contract.settings.env)))
    elif not scenario.cases:
        terms["Test"] = _one(None)
    if scenario.cases:
        terms |= _of_cases(contract, scenario)
    if scenario.has_calls:
        terms |= _of_calls(contract, scenario)
    return terms


def _of_cases(contract: Contract, scenario: Scenario) -> Terms:
    settings, signal = contract.settings, scenario.signal
    environment = dict(settings.env + scenario.env)
    path_filters = sum(each.field == "normalize" for each in scenario.by_path)
    return {
        "Run": Term(tuple(_case(case) for case in scenario.cases if case.via == "run"), "grow"),
        # Requests share one service, so an earlier one changes what a later one means.
        "Request": Term(tuple(_case(case) for case in scenario.cases if case.via == "request"), "append"),
        "Compare": Term(settings.compared(scenario), "grow"),
        "Mask": Term(settings.masks + scenario.masks, "shrink"),
        "Format": Term((scenario.format,) * (scenario.format != "text"), "shrink"),
        "Env": Term(tuple(sorted(f"{name}={value}" for name, value in environment.items()))),
        "Signal": _one(signal and f"{signal.name} after {signal.after_text or signal.after_seconds!r}"),
        "Terminal": _one(scenario.terminal and "{}x{}".format(*scenario.terminal)),
        "Files": Term(tuple(_files(contract.path.parent / scenario.files)) if scenario.files else (), "grow"),
        "Each": Term(scenario.each, "grow" if scenario.each else "none"),
        "Each file": Term(
            tuple(f"{file.name} ({file.sha256[:12]})" for file in files_of(contract, scenario)), "grow"
        ),
        "cookies": _one("yes" if settings.cookies else None),
        "Setup": Term(scenario.setup),
        "Ignore": Term(scenario.ignore, "shrink"),
        # Without one of several filters, another may be left to drop everything.
        "Normalize": Term(scenario.normalize, "none" if len(scenario.normalize) > 1 else "shrink"),
        "for a path": Term(tuple(map(str, scenario.by_path)), "none" if path_filters > 1 else "shrink"),
        **_settings(contract, "original", "rebuild", "program", "build", "serve"),
    }


def _of_calls(contract: Contract, scenario: Scenario) -> Terms:
    cases = scenario.cases
    # With the calls that lead to it, since one put between them changes what it means.
    chained = chains([parse_call(case.text) for case in cases])
    return {
        "Call": Term(tuple("; ".join(_case(cases[at]) for at in chain) for chain in chained), "grow"),
        "Tolerance": Term((str(scenario.tolerance),) * bool(scenario.tolerance), "shrink"),
        "names": Term(tuple(map("=".join, contract.settings.names or ())), "grow"),
        "header": Term(contract.settings.header or ()),
    }


def _settings(contract: Contract, *names: str) -> Terms:
    return {name: _one(getattr(contract.settings, name)) for name in names}


def _one(value: object) -> Term:
    return Term(() if value is None else (str(value),))


def step_text(step: Step) -> str:
    rows = (f"| {' | '.join(row)} |" for row in step.table)
    return " ".join([step.kind, *step.text.split(), *rows, *([repr(step.block)] if step.block else [])])


def _case(case: Case) -> str:
    expect = "" if case.expect is None else f"  Expect: {case.expect!r}"
    return (
        "  ".join([case.text, *map(str, case.actions)])
        + expect
        + ("" if case.exit is None else f"  Exit: {case.exit}")
    )


def _files(folder: Path) -> Iterable[str]:
    """By content: a case that is fed other data is another case."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for file in (Path(parent, name) for name in names if name != ".DS_Store"):
            with suppress(OSError):
                if file.is_file():
                    digest = sha256(file.read_bytes()).hexdigest()[:12]
                    found.append(f"{printable(relative(file, folder))} ({digest})")
    return sorted(found)
