"""`owed init --original CMD --rebuild CMD`: a recorded port contract, drafted by trying the original."""

import posixpath
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from owed.app.init import drafting, port_text
from owed.contract.load import load_contract, parse_contract
from owed.errors import OwedError, UsageError
from owed.model.contract import Contract
from owed.model.names import stem
from owed.ports.cases import default_name, make_program, missing_file, trials_of
from owed.ports.exploration import flags
from owed.ports.exploration.drafting import samples
from owed.ports.exploration.drafting.calls import CallLog
from owed.ports.exploration.drafting.survey import Topic, survey
from owed.ports.fixtures import lost_in_a_clone
from owed.ports.launcher import locate
from owed.ports.model import Capture
from owed.ports.recording import Recording, recorded_from
from owed.ports.sandbox import require_for_guessing
from owed.state.evidence_file import evidence_path

_SOURCES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".sh", ".go", ".lua", ".php", ".java")
_ENTRY_POINTS = ("src/main.rs", "main.go", "src/main.c", "main.c")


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


def write_port(
    original: str,
    rebuild: str,
    *,
    build: str | None,
    name: str | None,
    program: str | None,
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
    started = make_program(original, name=program, root=code)
    make_program(rebuild, name=program, root=code)
    port = port_text.Port(
        name=name,
        program=program,
        original=original.strip(),
        rebuild=rebuild.strip(),
        build=build and build.strip(),
        parent=drafting.parent_of("task"),
        owner=_owner(rebuild, code),
        files=files.name,
    )
    _refuse_what_cannot_run(port, path, code)
    locate(started)
    if sandboxed:
        require_for_guessing(program)
    mined = flags.mine(started, sandboxed=sandboxed)
    with tempfile.TemporaryDirectory(prefix="owed-") as scratch:
        samples.lay_out(Path(scratch, "files"))
        with CallLog(started, Path(scratch, "files"), sandboxed=sandboxed, progress=progress) as seen:
            topics = survey(seen, mined)
    _refuse_an_empty_draft(topics, port)
    calls = [call for topic in topics for call in topic.cases]
    beside = (evidence_path(path), *([files] if any(call.uses_files for call in calls) else []))
    _refuse_what_exists(*beside)
    drafting.create(path, port_text.render(port, topics, seen.line), name)
    try:
        if files in beside:
            samples.lay_out(files)
        contract = load_contract(path)
        _record(contract, {(seen.line(call), call.uses_files): seen[call] for call in calls})
    except BaseException:
        path.unlink()
        shutil.rmtree(files, ignore_errors=True)
        raise
    found = sum(topic.flag is not None for topic in topics)
    return DraftedPort(
        contract=contract,
        beside=beside,
        owner=port.owner,
        is_script=any(word.endswith(_SOURCES) for word in shlex.split(rebuild)),
        lost_fixtures=lost_in_a_clone(files, code) if files in beside else None,
        flags=found,
        calls=len(seen),
    )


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
    if any(word.startswith("target/") for word in own):
        return _ENTRY_POINTS[0]
    if own and (code / "go.mod").is_file() and not any(code.glob("**/*.go")):
        return "main.go"
    return next((each for each in _ENTRY_POINTS if (code / each).is_file()), None)


def _refuse_what_exists(*paths: Path) -> None:
    for path in paths:
        if path.is_symlink() or path.exists():
            raise OwedError(
                "exists", f"{path} is there already, and was left as it is. Choose another --name"
            )


def _refuse_what_cannot_run(port: port_text.Port, path: Path, code: Path) -> None:
    if port.build is not None and not (port.build and port.build.isprintable()):
        raise UsageError("--build must be one line of plain text. Put a longer command in a script")
    for flag, line in (("--original", port.original), ("--rebuild", port.rebuild)):
        if not line.isprintable():
            raise UsageError(f"{flag} must be one line of plain text. Put a longer command in a script")
        for word in shlex.split(line):
            if word.endswith(_SOURCES) and not word.startswith(("./", "/", "-")):
                raise UsageError(f"cases run in another folder, so in {flag} write ./{word} for {word}")
    if missing := missing_file(port.original, code):
        raise OwedError("cannot-start", f"--original names {missing}, which is not there. Mend its path.")
    read = parse_contract(port_text.render(port, (), str), path).settings
    if any(getattr(read, key) != getattr(port, key) for key in ("original", "rebuild", "build", "program")):
        raise UsageError("a contract would read that command back differently. Put it in a script")


def _refuse_an_empty_draft(topics: list[Topic], port: port_text.Port) -> None:
    if not any("effect" in topic.cases.values() for topic in topics):
        raise OwedError(
            "nothing-to-draft",
            f"no guessed call of `{port.original}` succeeded with a steady result, so nothing was written. "
            "Write the cases by hand, starting from `owed init --template rewrite-parity`.",
        )
