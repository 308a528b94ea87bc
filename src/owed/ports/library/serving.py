"""Makes the calls of many trials in one process, and starts another only after a crash or a hang."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from owed.contract.calls import parse_call
from owed.errors import OwedError
from owed.ports.kinds.call import EXPORTS, by_name, captured_answer, requests
from owed.ports.library.driver import Driver, Message, NoAnswerError
from owed.ports.model import DEFAULT_TIMEOUT_SECONDS, Capture, Program, Trial
from owed.ports.sandbox import Sandbox

_Setting = tuple[tuple[tuple[str, str], ...], Path | None]
_LONGEST_CAUSE = 300
_PROGRESS_EVERY = 500


def call_all(
    runs: Sequence[tuple[Program, Trial]],
    sandbox: Sandbox | None,
    progress: Callable[[int, int], None] | None,
) -> list[Capture]:
    places: dict[int, list[int]] = {}
    for place, (program, _) in enumerate(runs):
        places.setdefault(id(program), []).append(place)
    captures: dict[int, Capture] = {}
    for own in places.values():
        with closing(Server(runs[own[0]][0], sandbox)) as server:
            captures.update(zip(own, server.run([runs[at][1] for at in own], progress), strict=True))
    return [captures[place] for place in range(len(runs))]


class Server:
    """Trials with other files or another environment get a process of their own."""

    def __init__(self, program: Program, sandbox: Sandbox | None) -> None:
        self._program, self._sandbox = program, sandbox
        self._exits = ExitStack()
        self._driver: Driver | None = None
        self._setting: _Setting | None = None
        self._exports: dict[str, str] = {}

    def close(self) -> None:
        self._driver = None
        self._exits.close()

    def run(
        self, trials: Sequence[Trial], progress: Callable[[int, int], None] | None = None
    ) -> list[Capture]:
        groups: dict[_Setting, list[int]] = {}
        for place, trial in enumerate(trials):
            if not (trial.is_call and self._program.library):
                message = (
                    f"line {trial.case.line} mixes a program and a library. A library's cases are `Call:`."
                )
                raise OwedError("bad-command", message)
            groups.setdefault((trial.env, trial.files), []).append(place)
        captures: dict[int, Capture] = {}
        every = 1 if self._program.meter else _PROGRESS_EVERY
        for waiting in groups.values():
            while waiting:
                seen = []
                for each in self._while_it_lasts([trials[at] for at in waiting]):
                    seen.append(each)
                    if progress and not (len(captures) + len(seen)) % every:
                        progress(len(captures) + len(seen), len(trials))
                captures.update(zip(waiting, self._marked(seen), strict=False))
                waiting = waiting[len(seen) :]
        return [captures[place] for place in range(len(trials))]

    def _marked(self, seen: list[Capture]) -> list[Capture]:
        reached = self._driver.reached() if self._driver else ()
        if self._driver and self._program.meter:
            seen = [replace(seen[0], points=self._driver.points())]
        if self._program.meter or not seen[-1].stdout:
            self.close()
        return [replace(each, reached=reached) for each in seen] if reached else seen

    def _while_it_lasts(self, trials: Sequence[Trial]) -> Iterator[Capture]:
        """If the process is lost, the last capture has no answer."""
        if failure := self._start(trials[0]):
            yield from [Capture(is_call=True, trouble=failure)] * len(trials)
            return
        assert self._driver
        if trials[0].cases == EXPORTS.cases:
            yield Capture(is_call=True, stdout=json.dumps(list(self._exports.values())).encode())
            return
        # Counters are written when the process ends, so a call that is measured has one to itself.
        trials = trials[:1] if self._program.meter else trials
        sent = [list(requests(trial, self._program.library, self._exports)) for trial in trials]
        answers = self._driver.ask([(r, t.timeout) for t, own in zip(trials, sent, strict=True) for r in own])
        try:
            for trial, own in zip(trials, sent, strict=True):
                got = list(islice(answers, len(own)))
                # What cannot be called is the cause, also for the calls that needed it.
                at = next((at for at, each in enumerate(got) if "cannot" in each), -1)
                yield self._capture(trial.cases[at].text, own[at], got[at])
        except NoAnswerError as error:
            yield Capture(is_call=True, trouble=str(error), timed_out=not str(error))

    def _start(self, trial: Trial) -> str:
        """Says why, if it does not load for lack of what is hidden."""
        if self._driver and self._setting == (trial.env, trial.files):
            return ""
        self.close()
        self._setting = trial.env, trial.files
        self._driver = self._exits.enter_context(Driver(self._program, trial, self._sandbox))
        try:
            names = list(exports_of(self._driver, self._program, trial.timeout))
        except OwedError:
            if set(self._driver.reached()) - {"history"}:
                return "the library does not load"
            raise
        self._exports = by_name(names)
        return ""

    def _capture(self, text: str, request: Message, answer: Message) -> Capture:
        assert self._driver
        name = parse_call(text).name
        kept: Message = {"function": name[name.find(".") :] if "on" in request and "." in name else name}
        if "raises" in answer:
            kept |= {"raises": str(answer["raises"]), "message": str(answer.get("message", ""))}
        elif "returns" in answer:
            kept["returns"] = answer["returns"]
        else:
            why = _text(answer.get("cannot", "the driver's answer has no outcome"))
            return Capture(
                is_call=True, stdout=b"{}", trouble=f"`{kept['function']}` cannot be called: {why}"
            )
        if "arguments" in answer and answer["arguments"] != request.get("args"):
            kept["arguments"] = answer["arguments"]
        if "keep" in request:
            kept["kept"] = True
        capture = captured_answer(kept)
        if (folder := self._driver.folder.encode()) in capture.stdout:
            return replace(capture, stdout=capture.stdout.replace(folder, b"<case>"))
        return capture


def _text(said: object) -> str:
    return " ".join(str(said).encode(errors="backslashreplace").decode().split())[:_LONGEST_CAUSE]


def exports_of(driver: Driver, program: Program, seconds: float = 0) -> dict[str, list[str]]:
    """By name, the file and the name that each is defined with, if the driver knows them."""
    try:
        (answer,) = driver.ask([({"exports": True}, max(seconds, DEFAULT_TIMEOUT_SECONDS))])
    except NoAnswerError as error:
        answer = {"cannot": f"{str(error) or 'its driver gave no answer'}. {driver.last_words}"}
    if isinstance(names := answer.get("exports"), list):
        places = answer.get("places")
        return {str(name): places.get(name, []) if isinstance(places, dict) else [] for name in names}
    what = (program.library and program.library.target) or " ".join(program.argv)
    cause = _text(answer.get("cannot", "its driver lists no `exports`")).rstrip(". ")
    raise OwedError("cannot-start", f"cannot load `{what}`: {cause}. Install it, build it, or fix its name.")


def exported(program: Program, sandbox: Sandbox | None = None) -> dict[str, list[str]]:
    with Driver(program, Trial(cases=()), sandbox) as driver:
        return exports_of(driver, program)


def whereabouts(program: Program) -> list[str] | None:
    """Its main file, then all else that holds it. `None` if its driver needs it too. Nothing is loaded."""
    try:
        with Driver(program, Trial(cases=()), None) as driver:
            (answer,) = driver.ask([({"where": True}, DEFAULT_TIMEOUT_SECONDS)])
    except (NoAnswerError, OwedError):
        return []
    paths: list[str] | None = answer.get("where", [])
    return paths
