"""A kind of case that the source does not know is recorded, compared, reproduced and explored."""

import shlex
import subprocess

from msgspec.structs import replace

from owed.app.ports import record
from owed.contract.load import load_contract
from owed.model.contract import Case
from owed.ports import kinds
from owed.ports.capture import capture_all
from owed.ports.cases import make_program, trials_of
from owed.ports.compare import compare
from owed.ports.expectations import expectations_of
from owed.ports.exploration.search import explore
from owed.ports.kinds.command import Command
from owed.ports.recording import Recording
from owed.ports.rerun import command_for
from owed.ports.variation.probe import Probe


class Dialogue(Command):
    """A command, and the lines that are sent to it."""

    def group(self, cases):
        last = max(at for at, case in enumerate(cases) if case.via == "run")
        return [tuple(cases[last:])]

    def identity(self, trial, settings):
        return {"kind": "send", "requests": tuple(case.text for case in trial.cases)}

    def capture(self, workspace, trial):
        return super().capture(workspace, piped(trial))

    def reproduce(self, program, trial, env):
        return super().reproduce(program, piped(trial), env)

    def seeds(self, trials, original, run):
        return [[Sent(lines=tuple(case.text for case in trial.cases[1:]))] for trial in trials]

    is_shell_line = False


class Sent(Probe, frozen=True, kw_only=True):
    lines: tuple[str, ...]

    def cases(self, program):
        return (Case("run", program, 0), *(Case("send", line, 0) for line in self.lines))

    def features(self):
        return set(), [line.encode() for line in self.lines]

    def edge_cases(self, flags):
        return [iter([replace(self, lines=(*self.lines, "Loud", "end"))])]

    def mutated(self, flags, random):
        return self

    def shrunk(self):
        return (replace(self, lines=(line,)) for line in self.lines)


def piped(trial):
    command, *sent = (case.text for case in trial.cases)
    return replace(trial, cases=(Case("run", f"printf '%s\\n' {shlex.join(sent)} | {command}", 0),))


def test_a_third_kind_needs_one_class_and_one_registry_line(folder, monkeypatch):
    monkeypatch.setitem(kinds.KINDS, "send", f"{__name__}:Dialogue")
    path = folder.write(
        "specs/a.spec.md",
        "spec: task\nname: a\nprogram: tool\noriginal: cat\n---\n## Completion Criteria\n"
        "Scenario: talks\n  Run: tool </dev/null\n  Run: tool\n",
    )
    contract = load_contract(path)
    scenario = replace(contract.scenarios[0], cases=(*contract.scenarios[0].cases, Case("send", "hi", 9)))
    contract = replace(contract, scenarios=(scenario,))
    alone, dialogue = trials_of(contract, scenario)
    assert (alone.text, dialogue.text) == ("tool </dev/null", "tool\nhi")

    monkeypatch.setattr(record, "load_contract", lambda _: contract)
    assert record.record([path], folder.root, "new", jobs=1, progress=lambda _: None).passed
    _, expected = expectations_of(contract, scenario, Recording.load(contract))
    original, lower, upper = (
        make_program(line, name="tool", root=folder.root) for line in ("cat", "tr A-Z a-z", "tr a-z A-Z")
    )
    captures = capture_all([(lower, dialogue), (upper, dialogue)], jobs=1)
    statuses = [compare(expected.wanted(each), each, expected.terms).status for each in captures]
    assert statuses == ["unchanged", "changed"]
    assert subprocess.check_output(command_for(upper, dialogue), shell=True) == b"HI\n"

    talking = replace(contract, scenarios=(replace(scenario, cases=dialogue.cases),))
    found = explore(talking, original, lower, cases=5, sandboxed=False, jobs=1)
    assert [each.run for each in found.differences] == ["tool\nLoud"]
