"""Chooses the cases of a drafted contract: for the plain behaviour, and for each flag."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.ports.exploration.drafting import samples
from owed.ports.exploration.drafting.calls import Call, CallLog
from owed.ports.exploration.drafting.effects import Effects, Try, choices_of, is_about_itself
from owed.ports.model import Capture
from owed.ports.variation.probe import MISSING_FILE, Flag

Purpose = Literal["effect", "spelling", "accepted", "refusal", "failure", "misuse"]
Question = Literal["no-effect", "unstable", "never-worked"]

_PLAIN_CASES = 11
_CASES_OF_A_FLAG = 3
_UNKNOWN_FLAG = re.compile(rb"(?:invalid|unrecogni[sz]ed|unknown|illegal) (?:option|flag)", re.IGNORECASE)
_NONSENSE = "no-such-value"


class Topic(Struct, frozen=True):
    """What becomes one rule. Without a flag, it is the plain behaviour."""

    flag: Flag | None
    cases: dict[Call, Purpose]
    question: Question | None = None
    """Why no case shows what the flag does."""


def survey(seen: CallLog, flags: Sequence[Flag]) -> list[Topic]:
    flags = _known(seen, flags)
    effects = Effects(seen, flags)
    plain = _plain(seen, effects)
    proposed: dict[Flag | None, dict[Call, Purpose]] = {None: plain}
    proposed.update((flag, _of_flag(seen, effects, flag)) for flag in flags)
    seen.run(call for cases in proposed.values() for call in cases)
    fitting = {
        flag: {call: purpose for call, purpose in cases.items() if _serves(seen, call, purpose, cases)}
        for flag, cases in proposed.items()
    }
    stable = seen.stable(call for cases in fitting.values() for call in cases)
    topics, told = [], set[Capture]()
    for flag, cases in fitting.items():
        kept = _reliable(cases, stable)
        # A flag adds nothing to a missing file that is reported just as it is without.
        kept = {call: its for call, its in kept.items() if its != "failure" or seen[call] not in told}
        told.update(seen[call] for call, its in kept.items() if its == "failure" and not flag)
        topics.append(Topic(flag, kept, _question(set(cases.values()), set(kept.values())) if flag else None))
    return topics


def _reliable(cases: dict[Call, Purpose], stable: set[Call]) -> dict[Call, Purpose]:
    """Where options mostly give random results, their other results were probably alike by chance."""
    effects = [call for call, purpose in cases.items() if purpose == "effect"]
    balance: Counter[tuple[str, ...]] = Counter()
    for call in effects:
        balance[call.options] += 1 if call in stable else -1
    uncertain = {call for call in effects if balance[call.options] < 0}
    if uncertain.intersection(effects[:1]):
        uncertain |= {call for call, purpose in cases.items() if purpose == "spelling"}
    return {call: purpose for call, purpose in cases.items() if call in stable and call not in uncertain}


def _known(seen: CallLog, flags: Sequence[Flag]) -> list[Flag]:
    """Without those that only look like flags in the help, as the range `-M` does in that of `cut`."""
    alone = {flag: Call((flag.spellings[0],)) for flag in flags}
    seen.run(alone.values())
    return [flag for flag, call in alone.items() if not _UNKNOWN_FLAG.search(seen[call].stderr)]


def _question(found: set[Purpose], kept: set[Purpose]) -> Question | None:
    if kept & {"effect", "refusal"}:
        return None
    if found & {"effect", "refusal"}:
        return "unstable"
    return "no-effect" if "accepted" in found else "never-worked"


def _plain(seen: CallLog, effects: Effects) -> dict[Call, Purpose]:
    calls = effects.plain
    by_operands = {call.operands: call for call in reversed(calls)}
    odd = [call for call in calls if call.stdin in samples.ODD_TEXTS][:2]
    reading = [call for call in calls if call.stdin][:1]
    sizes = [replace(call, stdin=text) for call in reading for text in (b"", samples.WIDE_TEXT)]
    chosen = [*calls[:3], *odd, *sizes, *sorted(by_operands.values(), key=calls.index)]
    cases: dict[Call, Purpose] = dict.fromkeys(list(dict.fromkeys(chosen))[:_PLAIN_CASES], "effect")
    first = calls[0] if calls else Call()
    failures = [_with_a_missing_file(calls), Call(operands=(samples.FOLDER,))]
    if not any(call.uses_files for call in calls):
        failures = []
    # Data that other data shows to be at fault, such as text for a reader of JSON.
    failures += [replace(first, stdin=samples.TEXTS[samples.FILE])] if first.stdin else []
    misuses = [Call(("--no-such-option",), first.operands), Call(), Call(operands=("a", "b", "c", "d"))]
    seen.run([*failures, *misuses])
    for call in filter(seen.fails, failures):
        cases.setdefault(call, "failure")
    for call in filter(seen.fails, misuses):
        cases.setdefault(call, "misuse")
    return cases


def _of_flag(seen: CallLog, effects: Effects, flag: Flag) -> dict[Call, Purpose]:
    shown, refusals, tried = effects.shown(flag), effects.refusals(flag), effects.tried[flag]
    if is_about_itself(flag):
        return {Call((spelling,)): "effect" for spelling in flag.spellings}
    # Each value that does something else, and then other data.
    outcomes = _first_of_each(shown, lambda each: seen[each.call])
    values = _first_of_each(outcomes, lambda each: each.value)[: max(2, len(choices_of(flag)))]
    chosen = list(dict.fromkeys([*values, *outcomes]))[: max(_CASES_OF_A_FLAG, len(values))]
    chosen += [each for each in shown if each.call.uses_files][:1]
    cases: dict[Call, Purpose] = {each.call: "effect" for each in chosen}
    cases |= {each.call: "refusal" for each in refusals[:1]}
    accepted = [each for each in tried if seen.works(each.call)]
    if not cases:
        cases = {each.call: "accepted" for each in accepted[:1]}
    if example := next(iter([*shown, *refusals, *accepted]), None):
        for spelling in flag.spellings[1:]:
            cases.setdefault(example.spelt(spelling), "spelling" if shown or not refusals else "refusal")
        missing = _with_a_missing_file([*(each.call for each in shown), *effects.plain])
        if MISSING_FILE in missing.operands:
            cases.setdefault(replace(missing, options=example.call.options), "failure")
    long = next((each for each in flag.spellings if each.startswith("--")), None)
    base = replace(example.without, stdin=b"") if example else Call()
    if flag.value == "required":
        cases.setdefault(Call((flag.spellings[0],)), "misuse")
        cases.setdefault(base.after(flag.spellings[0], _NONSENSE), "misuse")
    elif long:
        cases.setdefault(base.after(f"{long}={_NONSENSE}"), "misuse")
    return cases


def _serves(seen: CallLog, call: Call, purpose: Purpose, beside: dict[Call, Purpose]) -> bool:
    if purpose == "spelling":
        return seen.works(call) and any(seen[call] == seen[other] for other in beside if other != call)
    return seen.works(call) if purpose in ("effect", "accepted") else seen.fails(call)


def _with_a_missing_file(calls: Iterable[Call]) -> Call:
    for call in calls:
        if read := next((word for word in call.operands if word in samples.TEXTS), None):
            return Call(operands=tuple(MISSING_FILE if word == read else word for word in call.operands))
    return Call()


def _first_of_each(tries: Iterable[Try], key: Callable[[Try], object]) -> list[Try]:
    firsts: dict[object, Try] = {}
    for each in tries:
        firsts.setdefault(key(each), each)
    return list(firsts.values())
