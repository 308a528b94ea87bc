"""`Call:` cases. A trial is one call, after those that made or touched its variables.

One driver serves many trials, so `capture_all` hands them to `ports.library` and makes no workspace.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from owed.contract.calls import Call, chains, parse_call, parse_value, renamed
from owed.errors import OwedError
from owed.model.contract import CALL_DIMENSIONS, Case, Dimension, Settings
from owed.model.coverage import Point
from owed.ports.kinds import CaseKind
from owed.ports.model import SHELL, Capture, Identity, Library, Program, Run, Trial

if TYPE_CHECKING:
    from owed.ports.variation.probe import Probe
    from owed.ports.workspace import Workspace

EXPORTS = Trial(cases=(Case("call", "", 0),))
"""Its capture holds the list of what the library exports."""
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


class Calls(CaseKind):
    dimensions: tuple[Dimension, ...] = CALL_DIMENSIONS
    output: Dimension = "result"
    ending: Dimension = "result"
    is_shell_line = False

    def group(self, cases: Sequence[Case]) -> list[tuple[Case, ...]]:
        own = [case for case in cases if case.via == "call"]
        calls = [parse_call(case.text) for case in own]
        chained = list(chains(calls))
        # An object that is kept is left to the calls that follow. Without any, it is compared whole.
        for at in {at for at, call in enumerate(calls) if call.keep} - _used(calls):
            own[at] = replace(own[at], text=own[at].text.partition("=")[2].lstrip())
        return [
            (*(replace(own[at], expect=None, exit=None) for at in chain[:-1]), own[chain[-1]])
            for chain in chained
        ]

    def identity(self, trial: Trial, settings: Settings) -> Identity:
        return {"kind": "call", "requests": tuple(case.text for case in trial.cases)}

    def capture(self, workspace: "Workspace", trial: Trial) -> Capture:
        raise OwedError(
            "bad-command",
            f"the `Call:` on line {trial.case.line} needs a library, and `{workspace.program.name}` is a "
            "program. Start `original:` and `rebuild:` with their language, as in `js:semver`.",
        )

    def made(self, capture: Capture) -> bool:
        return capture.is_call

    def unstated(self, trial: Trial, actual: Capture, *, must_succeed: bool) -> Capture:
        return Capture(is_call=True, exit=actual.exit, stdout=actual.stdout)

    def overruled(self, capture: Capture, trial: Trial, actual: Capture) -> Capture:
        case, answer = trial.case, json.loads(capture.stdout or b"{}")
        rest = {key: answer[key] for key in ("function", "arguments") if key in answer}
        if case.expect is not None:
            return captured_answer({**rest, "returns": parse_value(case.expect)})
        if case.exit == capture.exit:
            return capture
        if case.exit == actual.exit:
            return replace(actual, reached=())
        return captured_answer(
            {**rest, **({"raises": "an error"} if case.exit else {"returns": "any value"})}
        )

    def not_refused(self, capture: Capture) -> str:
        # Many functions refuse by returning nothing.
        is_accepted = json.loads(capture.stdout or b"{}").get("returns")
        return "the call is `negative`, but the original returned a value" if is_accepted else ""

    def reproduce(self, program: Program, trial: Trial, env: str) -> str:
        from owed.ports.launcher import quoted

        lines = (json.dumps({"id": 1, **each}) for each in requests(trial, program.library, {}))
        return (
            f"printf '%s\\n' {' '.join(map(quoted, lines))} | {env} {SHELL} -c {quoted(quoted(program.name))}"
        )

    def seeds(self, trials: Sequence[Trial], original: Program, run: Run) -> Iterable[Sequence["Probe"]]:
        from owed.ports.kinds.call.probes import seeds

        return seeds(trials, original)

    def surface(
        self,
        original: Program,
        trials: Sequence[Trial],
        run: Run,
        differ: Callable[[int, Capture, Capture], bool],
    ) -> tuple[Sequence[Point], Sequence[Set[Point]]]:
        (listed,) = run(replace(original, meter=None), [EXPORTS])
        names = by_name(json.loads(listed.stdout))
        # As with a subcommand, a call that is refused shows next to nothing of it.
        shown = [
            {Point("export", "", name=last["call"])} if "on" not in last and seen.exit == 0 else set()
            for trial, seen in zip(trials, run(replace(original, meter=None), trials), strict=True)
            for *_, last in [requests(trial, None, names)]
        ]
        return [Point("export", "", name=name) for name in set(names.values())], shown


def _used(calls: Sequence[Call]) -> set[int]:
    """The places of those whose variable a later call reads."""
    setters: dict[str, int] = {}
    used = set()
    for place, call in enumerate(calls):
        if setters:
            used |= {
                setters[name] for name in (call.name.partition(".")[0], *call.variables) if name in setters
            }
        if call.keep:
            setters[call.keep] = place
    return used


def captured_answer(answer: dict[str, Any]) -> Capture:
    # Half a surrogate pair becomes its JSON escape.
    text = _ENCODER.encode(answer).encode(errors="backslashreplace")
    return Capture(is_call=True, exit=int("raises" in answer), stdout=text)


def is_opaque(capture: Capture) -> bool:
    """Whether its answer may hold a value that does not even equal itself."""
    return b'"$":"' in capture.stdout


def plain_name(name: str) -> str:
    """The same for `camelCase` and `snake_case`. A class keeps apart from a function by its capital."""
    return name[:1] + name[1:].replace("_", "").lower()


def by_name(exports: Collection[str]) -> dict[str, str]:
    return {plain_name(name): name for name in exports} | {name: name for name in exports}


def export_for(name: str, library: Library | None, exports: dict[str, str]) -> str:
    """What the library calls it. `exports` come from `by_name`."""
    if library and library.names:
        name = renamed(name, library.names)
    if name in exports:
        return exports[name]
    plain = plain_name(name)
    return exports.get(plain) or exports.get(plain[:1].swapcase() + plain[1:], name)


def requests(trial: Trial, library: Library | None, exports: dict[str, str]) -> Iterator[dict[str, Any]]:
    variables = set()
    for case in trial.cases:
        call = parse_call(case.text)
        first, _, rest = call.name.partition(".")
        if first in variables:
            methods = dict(library.names) if library else {}
            request: dict[str, Any] = {"on": first, "call": methods.get(rest, rest)}
        else:
            request = {"call": export_for(call.name, library, exports)}
        if call.args is not None:
            request["args"] = call.args
        if call.named:
            request["named"] = call.named
        if call.keep:
            request["keep"] = call.keep
            variables.add(call.keep)
        yield request
