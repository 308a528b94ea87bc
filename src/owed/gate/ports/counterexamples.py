"""What becomes of the differences that exploration finds: kept against their rules, or made scenarios."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from owed.contract.model import Contract
from owed.errors import OwedError
from owed.gate.accounts.casebook import Casebook, Counterexample
from owed.gate.accounts.objections import setting_of
from owed.gate.ports.adding import add
from owed.replay.capture_json import to_json
from owed.replay.cases import program_of
from owed.replay.exploration.findings import Difference
from owed.replay.exploration.flags import Flag, mine, used_in
from owed.replay.exploration.probe import trial_of
from owed.replay.sandbox import Sandbox, obstacle


def keep(
    contract: Contract, code: Path, differences: Sequence[Difference], *, sandboxed: bool = True
) -> None:
    """From now on each contradicts the rule that it grew from, until the rebuild matches it."""
    original = program_of(contract.settings, "original", code)
    if original is None or not differences:
        return
    has_arguments = any(each.probe.arguments for each in differences)
    flags = mine(original, sandboxed=sandboxed) if has_arguments else ()
    found = witnessed(contract, differences, original.name, flags, sandboxed=sandboxed)
    if not Casebook(code).enter(contract, found):
        message = f"cannot keep the counterexamples in {code / '.owed'}. Make it writable, or use `--add`."
        raise OwedError("cannot-write", message)


def add_to_contract(
    contract: Contract, code: Path, differences: Sequence[Difference], *, sandboxed: bool = True
) -> tuple[str, ...]:
    """Write them as scenarios and record those. Gives the new scenarios' names."""
    return add(contract, code, differences, strict_sandbox(sandboxed)) if differences else ()


def strict_sandbox(wanted: bool) -> Sandbox | None:
    if wanted and (cause := obstacle(strict=True)):
        raise OwedError("no-sandbox", f"guessed cases run only in a sandbox, and {cause}.")
    return Sandbox(strict=True) if wanted else None


def witnessed(
    contract: Contract,
    differences: Sequence[Difference],
    program: str,
    flags: Sequence[Flag],
    *,
    sandboxed: bool,
) -> Iterator[Counterexample]:
    scenarios = {scenario.name: scenario for scenario in contract.scenarios}
    for difference in differences:
        scenario = scenarios[difference.probe.scenario]
        own = used_in([word for case in scenario.cases for word in case.text.split()], flags)
        guessed = used_in(difference.probe.arguments, flags) - own
        yield Counterexample(
            scenario=scenario.name,
            rule=scenario.rule,
            cases=trial_of(difference.probe, program).cases,
            flags=tuple(sorted(tuple(flag.spellings) for flag in guessed)),
            setting=setting_of(contract, scenario),
            sandboxed=sandboxed,
            original=to_json(difference.original),
            rebuild=to_json(difference.rebuild),
        )
