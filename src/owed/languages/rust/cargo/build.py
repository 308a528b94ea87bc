"""Building the test binaries, and learning from cargo how it would start each of them."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from owed.languages.runners.endings import broken
from owed.languages.runners.protocol import Record
from owed.languages.rust.cargo.command import Cargo, Package, RawTarget
from owed.languages.rust.cargo.targets import Target
from owed.process import Finished

# Cargo starts this in place of each binary. Tests rely on what it notes down: the folder, `[env]`
# settings, build scripts' variables and the path of shared libraries.
_NOTE_LAUNCH = """import posix, sys
fields = [sys.argv[2].encode(errors="surrogateescape"), posix.getcwdb()]
fields += map(b"=".join, posix.environ.items())
with open(sys.argv[1], "ab") as notes: notes.write(b"\\0".join(fields) + b"\\0\\0")
"""


class Binary(Struct, frozen=True):
    target: Target
    path: str
    cwd: Path
    env: dict[str, str]


class Unbuilt(Struct, frozen=True):
    """A target whose tests cannot be seen. With no target, it is the whole project."""

    target: Target | None
    record: Record


class _Span(Struct, frozen=True):
    file_name: str
    line_start: int
    is_primary: bool


class _Diagnostic(Struct, frozen=True):
    level: str
    message: str
    spans: list[_Span]
    rendered: str | None = None


class _Profile(Struct, frozen=True):
    test: bool


class _Message(Struct, frozen=True):
    manifest_path: str
    target: RawTarget
    profile: _Profile | None = None
    executable: str | None = None
    message: _Diagnostic | None = None


def build(cargo: Cargo, packages: Sequence[str]) -> tuple[list[Binary], list[Unbuilt]]:
    """Build the tests of these packages, or of all. When everything builds, cargo starts once."""
    binaries, finished = _launches(cargo, cargo.scope(packages))
    if finished.ok:
        return binaries, _diverted(cargo, finished, binaries)
    if not cargo.packages:
        return [], [Unbuilt(None, _failure(cargo, finished, None))]
    members = cargo.members([*packages] or [None])
    return _salvage(cargo, members) if members else ([], [])


def _salvage(cargo: Cargo, members: Sequence[Package]) -> tuple[list[Binary], list[Unbuilt]]:
    """`cargo test` stops at the first error, so find what does build and ask for just that."""
    profile = [] if cargo.has_option("--release", "-r", "--profile") else ["--profile=test"]
    scope = cargo.scope([package.name for package in members])
    argv = cargo.argv("build", [*scope, *profile, "--keep-going", "--message-format=json"])
    attempt = cargo.run(argv)
    built = {message.target.src_path for message in _test_artifacts(attempt)}
    blamed = {message.target.src_path for message in _errors(attempt)}
    binaries: list[Binary] = []
    unbuilt: list[Unbuilt] = []
    for package in members:
        sound: list[Target] = []
        for raw in package.targets:
            target = cargo.target(package, raw)
            if raw.src_path in built:
                sound.append(target)
            elif raw.test and not attempt.ok and (raw.src_path in blamed or not raw.required_features):
                unbuilt.append(Unbuilt(target, _failure(cargo, attempt, target)))
        # Integration tests need the package's programs built, and the others do not.
        for group in ([t for t in sound if t.kind != "test"], [t for t in sound if t.kind == "test"]):
            if group:
                flags = [f"--package={package.name}", *(flag for each in group for flag in each.flags)]
                found, finished = _launches(cargo, flags, narrowed=True)
                binaries += found
                if finished.ok:
                    unbuilt += _diverted(cargo, finished, found)
                else:
                    unbuilt += [Unbuilt(each, _failure(cargo, finished, each)) for each in group]
    return binaries, unbuilt


def _launches(cargo: Cargo, scope: Sequence[str], *, narrowed: bool = False) -> tuple[list[Binary], Finished]:
    notes = cargo.batch.scratch / "launches"
    notes.write_bytes(b"")
    runner = msgspec.json.encode([sys.executable, "-ISc", _NOTE_LAUNCH, str(notes)]).decode()
    setting = f"--config=target.'cfg(all())'.runner={runner}"
    # Should a runner of the project's own take precedence, `--list` keeps it from running every test.
    arguments = [*scope, "--message-format=json", setting, "--", "--list"]
    finished = cargo.run(cargo.argv("test", arguments, narrowed=narrowed))
    artifacts = {message.executable: message for message in _test_artifacts(finished)}
    binaries = []
    for launch in os.fsdecode(notes.read_bytes()).split("\0\0")[:-1]:
        path, cwd, *variables = launch.split("\0")
        env = {name: value for name, _, value in (variable.partition("=") for variable in variables)}
        if artifact := artifacts.get(path):
            package = Package(env.get("CARGO_PKG_NAME", ""), artifact.manifest_path, [])
            binaries.append(Binary(cargo.target(package, artifact.target), path, Path(cwd), env))
    return binaries, finished


def _diverted(cargo: Cargo, finished: Finished, binaries: Sequence[Binary]) -> list[Unbuilt]:
    if b'"build-finished"' not in finished.stdout:
        reason = "the test command ended without a report from cargo: `test_command` must start `cargo test`"
    elif len(binaries) < len(list(_test_artifacts(finished))):
        reason = "cargo is set to start tests through a `runner` of the project's own: use `runner: junit`"
    else:
        return []
    return [Unbuilt(None, broken("cargo", reason, finished.text))]


def _messages(finished: Finished, reason: bytes) -> Iterator[_Message]:
    for line in finished.stdout.splitlines():
        if line.startswith(b'{"reason":"%b"' % reason):
            try:
                yield msgspec.json.decode(line, type=_Message)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                continue


def _test_artifacts(finished: Finished) -> Iterator[_Message]:
    artifacts = _messages(finished, b"compiler-artifact")
    return (each for each in artifacts if each.executable and each.profile and each.profile.test)


def _errors(finished: Finished) -> list[_Message]:
    messages = _messages(finished, b"compiler-message")
    return [each for each in messages if each.message and each.message.level.startswith("error")]


def _failure(cargo: Cargo, finished: Finished, target: Target | None) -> Record:
    """The target's own first error, or else that of whatever it waited for."""
    stderr = finished.stderr.decode(errors="replace")
    errors = _errors(finished)
    source = os.path.normpath(cargo.batch.tree.root / target.source) if target else None
    own = [each for each in errors if each.target.src_path == source]
    needed = [each for each in errors if each.target.kind != ["test"]]
    diagnostics = [each.message for each in own or needed if each.message]
    if not diagnostics:
        start = re.search(r"^error", stderr, re.MULTILINE)
        lines = stderr[start.start() if start else 0 :].strip().splitlines()
        why = "it ran out of time" if finished.timed_out else lines[0] if lines else "it gave no reason"
        reason, excerpt = f"cargo could not build the tests: {why}", "\n".join(lines)
        return Record(name="cargo", outcome="broken", reason=reason, excerpt=excerpt, output=stderr)
    first = diagnostics[0]
    span = next((span for span in first.spans if span.is_primary), None)
    file = cargo.place(span.file_name) if span else None
    name = file or (target.source if target else "cargo")
    return Record(
        name=name,
        outcome="broken",
        reason=f"{name} does not build: {first.message.splitlines()[0]}",
        cause="build",
        excerpt=(first.rendered or "").strip(),
        output="".join(dict.fromkeys(each.rendered or "" for each in diagnostics)),
        file=file,
        line=span.line_start if span and file else None,
    )
