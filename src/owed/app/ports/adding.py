"""`owed explore --add`: each difference becomes a scenario of the rule that it grew from, recorded."""

import re
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from owed.checks.objections import is_written
from owed.contract.editing import with_scenario
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.evidence.levels import CaseKind
from owed.model.contract import Contract, Scenario
from owed.ports.capture import capture_all
from owed.ports.cases import program_of, trials_of
from owed.ports.exploration.findings import Difference
from owed.ports.exploration.probe import Probe, trial_of
from owed.ports.model import Capture
from owed.ports.recording import Recording, recorded_from
from owed.ports.sandbox import Sandbox
from owed.state.files import write_atomically

_NAME_CHARS = 50
_TRAITS = {
    "a NUL byte": rb"\0",
    "CR line ends": rb"\r",
    "bytes beyond ASCII": rb"[\x80-\xff]",
    "a long line": rb"(?m)^[^\n]{200}",
    "a blank line": rb"(?m)^\n",
    "a repeated line": rb"(?m)^([^\n]*\n)\1",
    "upper case": rb"[A-Z]",
    "no final newline": rb"[^\n]\Z",
}


def add(
    contract: Contract, code: Path, differences: Sequence[Difference], sandbox: Sandbox | None
) -> tuple[str, ...]:
    # Read again, since a search is long enough for someone to have edited the file.
    path, data = contract.path, contract.path.read_bytes()
    contract = load_contract(path)
    original = program_of(contract.settings, "original", code)
    assert original
    new = _scenarios(contract, differences, original.name)
    if not new:
        return ()
    edited = data
    for scenario, parent in new:
        edited = with_scenario(edited, path, scenario, like=parent)
    # The arguments were guessed, so they are recorded where they were found: in the sandbox.
    recording = Recording.load(contract)
    trials = [trial for scenario, _ in new for trial in trials_of(contract, scenario)]
    due = {key: trial for trial in trials if (key := recording.inputs_of(trial)) not in recording.held}
    runs = [(original, trial) for trial in due.values() for _ in range(2)]
    captures = list(capture_all(runs, jobs=None, sandbox=sandbox))
    pairs = zip(due, captures[::2], captures[1::2], strict=True)
    recorded = {key: recorded_from(key, first, second) for key, first, second in pairs}
    if path.read_bytes() != data:
        raise OwedError("cannot-add", f"{path} changed meanwhile, so nothing was added. Run it again.")
    # First, so that no guessed case is ever left for `owed record`, which has no sandbox.
    recording.save(recorded)
    try:
        write_atomically(path, edited, durable=True)
    except OSError as error:
        message = f"{path}: cannot write the contract: {error.strerror}. Mend that, and run this again."
        raise OwedError("cannot-add", message) from None
    return tuple(scenario.name for scenario, _ in new)


def _scenarios(
    contract: Contract, differences: Sequence[Difference], program: str
) -> list[tuple[Scenario, str]]:
    """Each with the name of the one that it grew from."""
    parents = {scenario.name: scenario for scenario in contract.scenarios}
    names, new = set(parents), []
    for difference in differences:
        parent = parents.get(difference.probe.scenario)
        if parent is None:
            message = f"{contract.path} no longer has `{difference.probe.scenario}`. Explore it again."
            raise OwedError("cannot-add", message)
        cases = trial_of(difference.probe, program).cases
        if is_written(contract, parent, cases):
            continue
        scenario = Scenario(
            name=_free(_name(difference.probe, program), names),
            line=0,
            end_line=0,
            rule=parent.rule,
            kind=_kind(difference.original, parent),
            cases=cases,
            files=parent.files if difference.probe.requests else None,
            env=parent.env,
            compare=parent.compare,
            masks=parent.masks,
            format=parent.format,
            timeout=parent.timeout,
        )
        contract = replace(contract, scenarios=(*contract.scenarios, scenario))
        names.add(scenario.name)
        new.append((scenario, parent.name))
    return new


def _kind(original: Capture, parent: Scenario) -> CaseKind:
    """By how the original took it."""
    status = original.responses[-1].status if original.responses else None
    if (status < 400) if status else original.exit == 0:
        return "positive"
    misused = status == 400 or re.search(rb"(?i)usage|--help|invalid|unrecogni[sz]ed", original.stderr)
    return "malformed" if misused or parent.kind == "malformed" else "negative"


def _name(probe: Probe, program: str) -> str:
    trial = trial_of(probe, program)
    words = trial.cases[-1].text.split()[:2] if trial.is_service else [program, *probe.arguments]
    plain = (
        word if re.fullmatch(r"[\w./=:+-]+", word, re.ASCII) else "…" if word else "''" for word in words
    )
    call = " ".join(plain)
    call = call if len(call) <= _NAME_CHARS else f"{call[:_NAME_CHARS].rstrip()}…"
    data = [probe.stdin or b"", *(content for _, content in probe.files)]
    traits = (name for name, sign in _TRAITS.items() if any(re.search(sign, each) for each in data))
    trait = next(traits, "" if any(data) or trial.is_service else "no input")
    return f"{call} matches the original{f' given {trait}' if trait else ''}"


def _free(name: str, taken: Collection[str]) -> str:
    numbered = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(each for each in numbered if each not in taken)
