"""From a contract's words to what is run: programs, trials and the terms of comparison."""

import os
import shlex
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from owed.contract.corpus import files_of
from owed.errors import OwedError
from owed.languages.registry import library_module
from owed.model.contract import LIBRARY, Contract, Scenario, Settings
from owed.ports.kinds import grouped
from owed.ports.model import DEFAULT_TIMEOUT_SECONDS, Library, Program, Terms, Trial


def trials_of(contract: Contract, scenario: Scenario) -> tuple[Trial, ...]:
    settings = contract.settings
    files = files_of(contract, scenario) if scenario.each else [None]
    folder = contract.path.parent / scenario.files if scenario.files else None
    env = tuple(sorted(dict(settings.env + scenario.env).items()))
    return tuple(
        Trial(
            cases=cases,
            files=folder,
            env=env,
            signal=scenario.signal,
            terminal=scenario.terminal,
            timeout=scenario.timeout or settings.timeout or DEFAULT_TIMEOUT_SECONDS,
            every_status=settings.original is not None,
            setup=scenario.setup,
            file=file,
            cookies=bool(settings.cookies) and cases[0].via == "request",
        )
        for cases in grouped(scenario.cases)
        for file in files
    )


def terms_of(contract: Contract, scenario: Scenario) -> Terms:
    has_filter = scenario.normalize or any(each.field == "normalize" for each in scenario.by_path)
    return Terms(
        dimensions=contract.settings.compared(scenario),
        masks=contract.settings.masks + scenario.masks,
        format=scenario.format,
        ignore=scenario.ignore,
        normalize=scenario.normalize,
        by_path=scenario.by_path,
        folder=str(contract.path.parent.absolute()) if has_filter else "",
        tolerance=scenario.tolerance,
    )


def program_of(
    settings: Settings, side: Literal["original", "rebuild"], root: Path, path: str | None = None
) -> Program | None:
    """`None` if the contract does not name that side."""
    line = settings.original if side == "original" else settings.rebuild
    if line is None:
        return None
    name = settings.program or default_name(settings.original or line)
    if found := LIBRARY.fullmatch(line):
        blank = Program(name=name, argv=(), root=os.path.normpath(root.absolute()), path=path)
        program = _library(found[1], found[2], settings, side == "rebuild", blank)
    else:
        program = make_program(line, name=name, root=root, serve=settings.serve, path=path)
    return replace(program, may_count=side == "original" and settings.source is not None)


def _library(language: str, target: str, settings: Settings, is_rebuild: bool, blank: Program) -> Program:
    root, names = Path(blank.root or ""), (settings.names or ()) if is_rebuild else ()
    if language == "driver":
        return replace(
            blank, argv=make_program(target, name="", root=root).argv, library=Library(language, "", names)
        )
    if target.startswith((".", "/")) or os.path.isfile(root / target):  # noqa: PTH113 - any text may come
        target = os.path.normpath(root / target)
    header = settings.header[-1 if is_rebuild else 0] if settings.header else None
    argv = library_module(language).command(target, root, header)
    return replace(blank, argv=tuple(argv), library=Library(language, target, names))


def make_program(
    line: str, *, name: str, root: Path, serve: str | None = None, path: str | None = None
) -> Program:
    words = (
        os.path.normpath(root.absolute() / word) if word.startswith("./") else word for word in _split(line)
    )
    return Program(
        name=name, argv=tuple(words), serve=serve, root=os.path.normpath(root.absolute()), path=path
    )


def missing_file(line: str, root: Path) -> str | None:
    """A `./` word of the command that names nothing. An interpreter's complaint must not be recorded."""
    return next((word for word in _split(line) if word.startswith("./") and not (root / word).exists()), None)


def default_name(line: str) -> str:
    return Path(_split(line)[0]).name


def _split(line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise OwedError(
            "bad-command", f"cannot read the command `{line}`: {error}. Fix its quoting."
        ) from None
    if not words:
        raise OwedError("bad-command", "a program's command line is empty. Name the program.")
    return words
