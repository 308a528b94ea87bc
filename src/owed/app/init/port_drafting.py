"""`owed init --original CMD --rebuild CMD`: a recorded port contract, drafted by trying the original."""

import posixpath
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from owed.app.init import drafting
from owed.contract.load import load_contract, parse_contract
from owed.errors import OwedError, UsageError
from owed.languages.registry import all_names
from owed.languages.toolchain import toolchains
from owed.model.contract import Contract
from owed.model.names import evidence_path, stem
from owed.ports.cases import default_name, make_program, missing_file, trials_of
from owed.ports.exploration.drafting import samples
from owed.ports.exploration.drafting.calls import Call, CallLog
from owed.ports.exploration.drafting.effects import is_about_itself
from owed.ports.exploration.drafting.survey import Purpose, Question, Topic, survey
from owed.ports.exploration.help_text import documented_flags
from owed.ports.launcher import locate
from owed.ports.model import Capture
from owed.ports.recording import Recording, lost_in_a_clone, recorded_from
from owed.ports.sandbox import require_for_guessing
from owed.ports.variation.probe import Flag

_SOURCES = tuple(suffix for names in all_names().values() for suffix in names.scripts)
_LONGEST_TITLE = 90
# In the order in which scenarios are written: the kind, the name for a flag, and the name without one.
_SCENARIOS: dict[Purpose, tuple[str, str, str]] = {
    "effect": ("positive", "{} takes effect", "{} works without flags"),
    "accepted": ("positive", "{} is accepted", ""),
    "spelling": ("positive", "{} has other spellings", ""),
    "refusal": ("negative", "{} turns some input into a failure", ""),
    "failure": ("negative", "{} reports a missing file", "{} reports input that it cannot use"),
    "misuse": ("malformed", "{} is refused when written wrongly", "{} refuses a wrong command line"),
}
_QUESTIONS: dict[Question, str] = {
    "no-effect": "It changed nothing in any call that was tried.",
    "unstable": "What it does differs between runs, users or machines.",
    "never-worked": "No call with it ran to a successful end inside its own folder.",
}


class Port(Struct, frozen=True, kw_only=True):
    name: str
    program: str
    original: str
    rebuild: str
    build: str | None
    parent: str | None
    owner: str | None
    files: str
    """The name of the folder of fixtures, beside the contract."""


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
    port = Port(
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
    flags = documented_flags(started, sandboxed=sandboxed)
    with tempfile.TemporaryDirectory(prefix="owed-") as scratch:
        samples.lay_out(Path(scratch, "files"))
        with CallLog(started, Path(scratch, "files"), sandboxed=sandboxed, progress=progress) as seen:
            topics = survey(seen, flags)
    _refuse_an_empty_draft(topics, port)
    calls = [call for topic in topics for call in topic.cases]
    beside = (evidence_path(path), *([files] if any(call.uses_files for call in calls) else []))
    _refuse_what_exists(*beside)
    drafting.create(path, render(port, topics, seen.line), name)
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
    if any(getattr(read, key) != getattr(port, key) for key in ("original", "rebuild", "build", "program")):
        raise UsageError("a contract would read that command back differently. Put it in a script")


def _refuse_an_empty_draft(topics: list[Topic], port: Port) -> None:
    if not any("effect" in topic.cases.values() for topic in topics):
        raise OwedError(
            "nothing-to-draft",
            f"no guessed call of `{port.original}` succeeded with a stable result, so nothing was written. "
            "Write the cases by hand, starting from `owed init --template rewrite-parity`.",
        )


def render(port: Port, topics: Sequence[Topic], line_of: Callable[[Call], str]) -> str:
    questions = [(topic.flag, topic.question) for topic in topics if topic.flag and topic.question]
    labels = {flag: f"Q{number}" for number, (flag, _) in enumerate(questions, 1)}
    lines = [
        "spec: task",
        f'name: "{port.name}"',
        *([f"inherits: {port.parent}"] if port.parent else []),
        f"program: {port.program}",
        f"original: {port.original}",
        f"rebuild: {port.rebuild}",
        *([f"build: {port.build}"] if port.build else []),
        "---",
        "",
        "## Intent",
        f"Rebuild `{port.program}`, so that it does what the original was recorded doing in each case below.",
    ]
    if questions:
        lines += [
            "",
            "## Questions",
            "<!-- Add a case to the flag's rule, or decide that it needs none. Then change [ ] to [x]. -->",
            "<!-- lint-ack: open-question — the ledger keeps a rule open until its question is answered -->",
            *(
                f"- [ ] {labels[flag]}: What must `{_label(flag)}` do? {_QUESTIONS[question]}"
                for flag, question in questions
            ),
        ]
    lines += ["", "## Completion Criteria"]
    # A rule with no case could never close, so such a flag's question holds up the first rule instead.
    pending = [labels[topic.flag] for topic in topics if topic.flag and not topic.cases]
    taken: set[str] = set()
    for topic in topics:
        if topic.cases:
            unknowns = [*pending, *([labels[topic.flag]] if topic.flag and topic.question else [])]
            lines += _rule(port, topic, _rule_id(topic.flag, taken), unknowns)
            lines += _scenarios(port, topic, line_of)
            pending = []
    return "\n".join(lines) + "\n"


def _rule(port: Port, topic: Topic, identifier: str, unknowns: list[str]) -> Iterator[str]:
    kinds = dict.fromkeys(kind for each, (kind, *_) in _SCENARIOS.items() if each in topic.cases.values())
    yield from ("", f"### Rule: {identifier} — {_title(topic.flag)}")
    if port.owner:
        yield f"Owner: {port.owner}"
    yield f"Requires: {', '.join(kinds)}"
    if unknowns:
        yield f"Unknowns: {', '.join(unknowns)}"
    elif topic.flag and is_about_itself(topic.flag):
        yield "Required: no"


def _scenarios(port: Port, topic: Topic, line_of: Callable[[Call], str]) -> Iterator[str]:
    for purpose, (kind, with_flag, without) in _SCENARIOS.items():
        name = with_flag.format(_label(topic.flag)) if topic.flag else without.format(port.program)
        calls = [call for call, its in topic.cases.items() if its == purpose]
        for uses_files in sorted({call.uses_files for call in calls}):
            yield from ("", f"Scenario: {name}{', given files' if uses_files else ''}")
            if kind != "positive":
                yield f"  Kind: {kind}"
            if uses_files:
                yield f"  Files: {port.files}"
            yield from (f"  Run: {line_of(call)}" for call in calls if call.uses_files == uses_files)


def _label(flag: Flag) -> str:
    return max(flag.spellings, key=len)


def _rule_id(flag: Flag | None, taken: set[str]) -> str:
    word = _label(flag).lstrip("-") if flag else "plain"
    if len(word) == 1 or not word[:1].isalpha():
        word = f"flag-{'upper-' if word.isupper() else ''}{word}"
    stem = identifier = re.sub(r"[^a-z0-9]+", "-", word.lower()).strip("-")
    number = 1
    while identifier in taken:
        number += 1
        identifier = f"{stem}-{number}"
    taken.add(identifier)
    return identifier


def _title(flag: Flag | None) -> str:
    if flag is None:
        return "Without flags"
    # The original's words must not open a comment, or reach a terminal as anything but text.
    words = "".join(char if char.isprintable() else " " for char in flag.description.replace("<!--", ""))
    sentence = re.split(r"(?<!\.)[.;](?:\s|$)", " ".join(words.split()))[0]
    if len(sentence) > _LONGEST_TITLE:
        sentence = sentence[:_LONGEST_TITLE].rpartition(" ")[0] + " …"
    return ", ".join(flag.spellings) + (f": {sentence}" if sentence else "")
