"""`owed init --original CMD --rebuild CMD`: a recorded port contract, drafted by trying the original."""

import posixpath
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app.init import drafting
from owed.app.init.port_text import Port, render, render_subcommands
from owed.app.init.subcommand_rules import Drafted, draft_subcommands
from owed.app.ports.coverage import after_recording, coverage
from owed.app.ports.explore import confined_records
from owed.app.ports.grow import grow
from owed.contract.load import load_contract, parse_contract
from owed.errors import OwedError, UsageError
from owed.languages.registry import all_names
from owed.languages.toolchain import toolchains
from owed.model.contract import Case, Contract
from owed.model.coverage import Coverage
from owed.model.names import evidence_path, stem
from owed.ports.cases import default_name, make_program, missing_file, trials_of
from owed.ports.coverage import measuring
from owed.ports.coverage.subcommand_calls import examples_in
from owed.ports.documented.subcommands import subcommands_of
from owed.ports.exploration.drafting import samples
from owed.ports.exploration.drafting.calls import CallLog
from owed.ports.exploration.drafting.survey import Topic, survey
from owed.ports.exploration.help_text import documented_flags
from owed.ports.guessing import runner
from owed.ports.launcher import locate
from owed.ports.model import Capture, Program, Run, Trial
from owed.ports.recording import Recording, lost_in_a_clone, recorded_from
from owed.ports.sandbox import for_guessing, require_for_guessing

_SOURCES = tuple(suffix for names in all_names().values() for suffix in names.scripts)


class DraftedPort(Struct, frozen=True, kw_only=True):
    contract: Contract
    beside: tuple[Path, ...]
    """The recording, and the folder of fixtures if a case needs it."""
    owner: str | None
    is_script: bool
    lost_fixtures: str | None
    """A warning, if git would not keep them all."""
    flags: int
    calls: int
    coverage: Coverage


def write_port(
    original: str,
    rebuild: str,
    *,
    build: str | None,
    name: str | None,
    program: str | None,
    source: str | None,
    seconds: float,
    code: Path,
    sandboxed: bool,
    progress: Callable[[str], None],
) -> DraftedPort:
    program = default_name(original) if program is None else program
    name = program if name is None else name
    path = drafting.free_path(name)
    files = path.with_name(f"{stem(path)}-files")
    _refuse_what_exists(evidence_path(path), files)
    if not code.is_dir():
        raise OwedError("no-code", f"{code} is not a folder. Give the project's root with --code")
    started = replace(make_program(original, name=program, root=code), may_count=source is not None)
    make_program(rebuild, name=program, root=code)
    port = Port(
        name=name,
        program=program,
        original=original.strip(),
        rebuild=rebuild.strip(),
        build=build and build.strip(),
        source=source,
        parent=drafting.parent_of("task"),
        owner=_owner(rebuild, code),
        files=files.name,
    )
    _refuse_what_cannot_run(port, path, code)
    locate(started)
    if sandboxed:
        require_for_guessing(program)
    run = runner(sandboxed=sandboxed, jobs=None, progress=progress)
    commands = subcommands_of(started, run)
    if source:
        measuring.metered(started, code / source, [Trial(cases=(Case("run", f"{program} --help", 0),))], run)
    beside: tuple[Path, ...]
    examples = examples_in(commands[0].help, program)
    # As in tar, whose flags do nothing until one of them has picked the operation.
    has_modes = examples and all(each[0].startswith("-") for each in examples) and _fails_alone(started, run)
    drafted = Drafted({}, (), 0)
    if commands[1:] or has_modes:
        drafted = draft_subcommands(
            started,
            commands,
            code / source if source else None,
            seconds=seconds,
            sandboxed=sandboxed,
            progress=progress,
        )
    if drafted.scenarios and (has_modes or drafted.scenarios.keys() - commands[:1]):
        _write_subcommands(port, path, drafted, started, sandboxed=sandboxed)
        beside, found, calls = (evidence_path(path),), len(commands), drafted.runs
    else:
        beside, found, calls = _write_flags(port, path, started, sandboxed=sandboxed, progress=progress)
        if source:
            calls += grow(path, code, seconds=seconds, sandboxed=sandboxed, progress=progress).runs
    after_recording(contract := load_contract(path), code, jobs=None, progress=progress)
    return DraftedPort(
        contract=contract,
        beside=beside,
        owner=port.owner,
        is_script=any(word.endswith(_SOURCES) for word in shlex.split(rebuild)),
        lost_fixtures=lost_in_a_clone(files, code) if files in beside else None,
        flags=found,
        calls=calls,
        coverage=coverage(path, code, sandboxed=sandboxed, progress=progress),
    )


def _fails_alone(original: Program, run: Run) -> bool:
    return bool(
        run(original, [Trial(cases=(Case("run", shlex.quote(original.name), 0),), timeout=5)])[0].exit
    )


def _write_subcommands(
    port: Port, path: Path, drafted: Drafted, original: Program, *, sandboxed: bool
) -> None:
    text = render_subcommands(port, drafted)
    contract = parse_contract(text, path)
    recording, sandbox = Recording.load(contract), for_guessing(sandboxed)
    trials = [trial for each in contract.scenarios for trial in trials_of(contract, each)]
    records = confined_records(recording, trials, original, sandbox)
    drafting.create(path, text, port.name)
    try:
        recording.save(records)
    except BaseException:
        path.unlink()
        raise


def _write_flags(
    port: Port, path: Path, started: Program, *, sandboxed: bool, progress: Callable[[str], None]
) -> tuple[tuple[Path, ...], int, int]:
    """Gives the files beside the contract, the number of flags, and the number of calls that were tried."""
    files, flags = path.with_name(port.files), documented_flags(started, sandboxed=sandboxed)
    with tempfile.TemporaryDirectory(prefix="owed-") as scratch:
        samples.lay_out(Path(scratch, "files"))
        with CallLog(started, Path(scratch, "files"), sandboxed=sandboxed, progress=progress) as seen:
            topics = survey(seen, flags)
    _refuse_an_empty_draft(topics, port)
    calls = [call for topic in topics for call in topic.cases]
    beside = (evidence_path(path), *([files] if any(call.uses_files for call in calls) else []))
    _refuse_what_exists(*beside)
    drafting.create(path, render(port, topics, seen.line), port.name)
    try:
        if files in beside:
            samples.lay_out(files)
        contract = load_contract(path)
        _record(contract, {(seen.line(call), call.uses_files): seen[call] for call in calls})
    except BaseException:
        path.unlink()
        shutil.rmtree(files, ignore_errors=True)
        raise
    return beside, sum(topic.flag is not None for topic in topics), len(seen)


def _record(contract: Contract, captures: dict[tuple[str, bool], Capture]) -> None:
    """From the runs that were made already, so that no guessed argument is run outside the sandbox."""
    recording = Recording.load(contract)
    records = {}
    for scenario in contract.scenarios:
        for trial in trials_of(contract, scenario):
            inputs, capture = recording.inputs_of(trial), captures[trial.cases[0].text, bool(trial.files)]
            records[inputs] = recorded_from(inputs, capture, capture)
    recording.save(records)


def _owner(rebuild: str, code: Path) -> str | None:
    """A whole file, since nobody knows yet which definitions it will have."""
    words = shlex.split(rebuild)
    own = [posixpath.normpath(word) for word in words if word.startswith("./")]
    if script := next((word for word in own if word.endswith(_SOURCES)), None):
        return script
    future = (toolchain.future_entry_point(code, own) for toolchain in toolchains())
    usual = (path for names in all_names().values() for path in names.entry_points if (code / path).is_file())
    return next(filter(None, (*future, *usual)), None)


def _refuse_what_exists(*paths: Path) -> None:
    for path in paths:
        if path.is_symlink() or path.exists():
            raise OwedError(
                "exists", f"{path} is there already, and was left as it is. Choose another --name"
            )


def _refuse_what_cannot_run(port: Port, path: Path, code: Path) -> None:
    if port.build is not None and not (port.build and port.build.isprintable()):
        raise UsageError("--build must be one line of plain text. Put a longer command in a script")
    for flag, line in (("--original", port.original), ("--rebuild", port.rebuild)):
        if not line.isprintable():
            raise UsageError(f"{flag} must be one line of plain text. Put a longer command in a script")
        for word in shlex.split(line):
            if word.endswith(_SOURCES) and not word.startswith(("./", "/", "-")):
                raise UsageError(f"cases run in another folder, so in {flag} write ./{word} for {word}")
    if missing := missing_file(port.original, code):
        raise OwedError("cannot-start", f"--original names {missing}, which is not there. Fix its path.")
    read = parse_contract(render(port, (), str), path).settings
    if any(
        getattr(read, key) != getattr(port, key)
        for key in ("original", "rebuild", "build", "program", "source")
    ):
        raise UsageError("a contract would read that command back differently. Put it in a script")


def _refuse_an_empty_draft(topics: list[Topic], port: Port) -> None:
    if not any("effect" in topic.cases.values() for topic in topics):
        raise OwedError(
            "nothing-to-draft",
            f"no guessed call of `{port.original}` succeeded with a stable result, so nothing was written. "
            "Write the cases by hand, starting from `owed init --template rewrite-parity`.",
        )
