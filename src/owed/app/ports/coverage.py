"""`owed coverage`: measures what a contract's cases reach of its original, if the stored answer is old."""

import math
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from owed.contract import places
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.model.coverage import Coverage, Measurement
from owed.phrases import count, shell_word
from owed.policy.coverage import coverage_of
from owed.ports.cases import missing_file, program_of, terms_of
from owed.ports.coverage import measuring, stored
from owed.ports.guessing import runner
from owed.ports.launcher import locate
from owed.ports.model import Program, Terms, Trial
from owed.ports.originals import Originals
from owed.ports.sandbox import obstacle, require_for_guessing

_LONGEST_HISTORY = 200
_CHEAP_CASES, _CHEAP_SECONDS = 200, 10.0


def coverage(
    spec: Path,
    code: Path,
    *,
    again: bool = False,
    sandboxed: bool = True,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Coverage:
    root, contract = places.open_tree(code).root, load_contract(spec)
    original, originals = original_of(contract, root), Originals()
    cases = counted_cases(contract, originals)
    if not cases:
        message = f"{spec} has no recorded case in a required rule. Run `owed record {shell_word(spec)}`."
        raise OwedError("nothing-to-measure", message)
    measured, notes = stored.load(contract), []
    source = root / contract.settings.source if contract.settings.source else None
    if again or not (measured and _is_current(measured, set(cases), source)):
        try:
            require_here(contract, original, root)
        except OwedError as error:
            if again or not measured:
                raise
            notes.append(f"this is the stored measurement, since the original is not here: {error.message}")
        else:
            if sandboxed:
                require_for_guessing(original.name)
            run = runner(sandboxed=sandboxed, jobs=jobs, progress=progress)
            measured = _kept(contract, measuring.measure(original, source, cases, run), measured)
    if unrecorded := sum(
        not it.recorded for each in contract.scenarios for it in originals.of(contract, each)
    ):
        notes.append(f"{count(unrecorded, 'case')} with no recording: run `owed record {shell_word(spec)}`")
    found = coverage_of(contract, measured, cases)
    return replace(found, not_checked=(*found.not_checked, *notes))


def after_recording(
    contract: Contract, root: Path, *, jobs: int | None, progress: Callable[[str], None]
) -> str:
    """Measures if `cover:` needs it, or if most cases are new and it is quick. Says what came of that.

    The measurement is one line of the recording, so branches that each renewed it would not merge.
    """
    later, is_needed = f"run `owed coverage {shell_word(contract.path)}`", contract.settings.cover is not None
    source = root / contract.settings.source if contract.settings.source else None
    try:
        cases, earlier = counted_cases(contract, Originals()), stored.load(contract)
        if not cases or (earlier and _is_current(earlier, set(cases), source)):
            return ""
        if not is_needed and earlier and 2 * len(cases.keys() & earlier.reached.keys()) >= len(cases):
            return ""
        if not is_needed and len(cases) > _CHEAP_CASES:
            return f"coverage not measured: {later}"
        if cause := obstacle(strict=True):
            return f"coverage not measured, since {cause}"
        original = original_of(contract, root)
        require_here(contract, original, root)
        seconds = math.inf if is_needed else _CHEAP_SECONDS
        run = runner(sandboxed=True, jobs=jobs, progress=progress, seconds=seconds)
        measured = measuring.measure(original, source, cases, run)
        if not (measured.points or is_needed):
            return ""
        _kept(contract, measured, earlier)
    except OwedError as error:
        return f"coverage not measured ({error.message.rstrip('.')}): {later}"
    return coverage_of(contract, measured, cases).sentence


def original_of(contract: Contract, root: Path) -> Program:
    if original := program_of(contract.settings, "original", root):
        return original
    message = f"{contract.path} names no original. Add `original: COMMAND` to its front matter."
    raise OwedError("nothing-to-measure", message)


def require_files(contract: Contract, root: Path) -> None:
    if word := missing_file(contract.settings.original or "", root):
        raise OwedError(
            "cannot-start",
            f"{contract.path}: `original` names {word}, which is not in {root}. "
            "Restore it, fix the line, or name the code root with `--code`.",
        )


def require_here(contract: Contract, original: Program, root: Path) -> None:
    require_files(contract, root)
    locate(original)


def counted_cases(contract: Contract, originals: Originals) -> dict[str, tuple[Trial, Terms]]:
    return {
        case: (each.trial, terms_of(contract, scenario))
        for case, (scenario, each) in originals.counted(contract).items()
    }


def _is_current(measured: Measurement, cases: set[str], source: Path | None) -> bool:
    is_edited = source and source.exists() and stored.digests(source, measured.sources) != measured.sources
    return measured.reached.keys() == cases and not is_edited


def _kept(contract: Contract, measured: Measurement, earlier: Measurement | None) -> Measurement:
    share = coverage_of(contract, measured, measured.reached).deciding
    history, entry = earlier.history if earlier else (), (len(measured.reached), share.covered, share.total)
    if history[-1:] != (entry,):
        history = (*history, entry)[-_LONGEST_HISTORY:]
    if (measured := replace(measured, history=history)) != earlier:
        stored.save(contract, measured)
    return measured
