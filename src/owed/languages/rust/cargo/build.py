"""Starts cargo to build the test binaries, and learns from it how it would start each of them."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from owed import process
from owed.errors import OwedError
from owed.languages.runners.common import broken, from_json, read_command, text_or_empty
from owed.languages.runners.protocol import BUILD_SECONDS, Batch
from owed.languages.rust.cargo.targets import MANIFEST, Target
from owed.languages.rust.copies import forget_stale_builds
from owed.model.facts import Record
from owed.process import Finished

_PACKAGE_FLAGS = ("-p", "--package", "--workspace", "--all")
_TARGET_FLAGS = ("--lib", "--bin", "--bins", "--test", "--tests", "--example", "--examples", "--all-targets")
_WITH_VALUE = (
    "-p",
    "--package",
    "--exclude",
    "--bin",
    "--test",
    "--example",
    "--manifest-path",
    "--test-threads",
    "--format",
)
# Cargo starts this in place of each binary. Tests rely on what it notes down: the folder, `[env]`
# settings, build scripts' variables and the path of shared libraries.
_NOTE_LAUNCH = """import posix, sys
fields = [sys.argv[2].encode(errors="surrogateescape"), posix.getcwdb()]
fields += map(b"=".join, posix.environ.items())
with open(sys.argv[1], "ab") as notes: notes.write(b"\\0".join(fields) + b"\\0\\0")
"""


class RawTarget(Struct, frozen=True):
    kind: list[str]
    name: str
    src_path: str
    test: bool = True
    doctest: bool = False
    required_features: list[str] = msgspec.field(default_factory=list, name="required-features")


class Package(Struct, frozen=True):
    name: str
    manifest_path: str
    targets: list[RawTarget]


class _Metadata(Struct, frozen=True):
    packages: list[Package]


class Cargo:
    def __init__(self, batch: Batch, folder: Path) -> None:
        self.batch = batch
        self.folder, self._is_workspace = folder, _declares_workspace(folder)
        command = read_command(batch.command or "cargo", batch.tree.root)
        words = command.words
        end = words.index("--") if "--" in words else len(words)
        words, self.test_arguments = words[:end], without_flags(words[end + 1 :], ["--format"])
        if "nextest" in words:
            raise OwedError("bad-command", "for nextest, set `runner: junit` and `test_report`")
        verb = words.index("test") if "test" in words else len(words)
        self._program = words[:verb] or ["cargo"]
        self.options = without_flags(
            words[verb + 1 :], ("--doc", "--no-run", "--no-fail-fast", "--manifest-path")
        )
        self.env = {**batch.tree.env, **command.env, "CARGO_TERM_COLOR": "never"}
        self.env.pop("RUST_TEST_NOCAPTURE", None)

    def argv(self, verb: str, arguments: Sequence[str], *, narrowed: bool = False) -> list[str]:
        """With `narrowed`, the arguments' choice of packages and targets replaces the user's."""
        replaced = (*_PACKAGE_FLAGS, "--exclude", *_TARGET_FLAGS) if narrowed else ()
        return [*self._program, verb, *without_flags(self.options, replaced), *arguments]

    def run(self, argv: Sequence[str]) -> process.Finished:
        return process.run(argv, cwd=self.folder, env=self.env, timeout=BUILD_SECONDS, limit=None)

    def has_option(self, *flags: str) -> bool:
        return any(option.partition("=")[0] in flags for option in self.options)

    def scope(self, packages: Sequence[str]) -> list[str]:
        """Flags for every test binary of these packages, or of all, where the user chose none."""
        flags = [] if self.has_option(*_TARGET_FLAGS) else ["--tests"]
        if self.has_option(*_PACKAGE_FLAGS):
            return flags
        if packages:
            return [*flags, *(f"--package={package}" for package in packages)]
        return [*flags, "--workspace"] if self._is_workspace else flags

    @cached_property
    def workspace(self) -> Path:
        """The folder to which the compiler's paths are relative."""
        return next(filter(_declares_workspace, (self.folder, *self.folder.parents)), self.folder)

    @cached_property
    def packages(self) -> list[Package]:
        """The workspace's packages. Empty when cargo cannot read them, which a build then explains."""
        finished = self.run([*self._program, "metadata", "--no-deps", "--format-version=1"])
        return (from_json(finished.stdout, _Metadata) or _Metadata([])).packages

    def members(self, wanted: Sequence[str | None]) -> list[Package]:
        """The packages that these `Package:` values mean. `None` means those in and below the folder."""
        return [
            package
            for package in self.packages
            if (None in wanted and (self._is_workspace or Path(package.manifest_path).parent == self.folder))
            or any(self.target(package, package.targets[0]).is_in(name) for name in wanted if name)
        ]

    def target(self, package: Package, raw: RawTarget) -> Target:
        manifest, root = Path(package.manifest_path), self.batch.tree.root
        kind = raw.kind[0] if raw.kind[0] in ("bin", "test", "example", "bench", "custom-build") else "lib"
        return Target(
            package=package.name,
            folder=os.path.relpath(manifest.parent, root),
            kind=kind,
            name=raw.name,
            source=os.path.relpath(raw.src_path, root),
            harness=_has_harness(manifest, kind, raw.name),
        )

    def place(self, file: str) -> str | None:
        """A compiler's path as the project's own, or nothing for a file of a dependency."""
        path = self.workspace / file
        return os.path.relpath(path, self.batch.tree.root) if path.is_relative_to(self.workspace) else None


def chosen_folder(batch: Batch) -> Path | None:
    """The folder of the `--manifest-path` in `test_command`."""
    words = read_command(batch.command or "cargo", batch.tree.root).words
    for word, following in zip(words, [*words[1:], ""], strict=True):
        flag, _, value = word.partition("=")
        if flag == "--manifest-path":
            manifest = (batch.tree.root / (value or following)).resolve()
            if not manifest.is_file():
                raise OwedError("no-manifest", f"{manifest} does not exist: fix `test_command`")
            return manifest.parent
    return None


def _declares_workspace(folder: Path) -> bool:
    return any(
        line.lstrip().startswith("[workspace") for line in text_or_empty(folder / MANIFEST).splitlines()
    )


def _has_harness(manifest: Path, kind: str, name: str) -> bool:
    text = text_or_empty(manifest)
    if "harness" not in text:
        return True
    import tomllib

    try:
        tables = tomllib.loads(text).get(kind, [])
    except tomllib.TOMLDecodeError:
        return True
    if isinstance(tables, dict):
        return bool(tables.get("harness", True))
    return all(table.get("harness", True) for table in tables if table.get("name") == name)


def without_flags(options: Sequence[str], flags: Sequence[str]) -> list[str]:
    kept: list[str] = []
    words = iter(options)
    for word in words:
        if word.partition("=")[0] not in flags:
            kept.append(word)
        elif word in _WITH_VALUE:
            next(words, None)
    return kept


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
    fresh: bool = False
    filenames: list[str] = []


def build(cargo: Cargo, packages: Sequence[str]) -> tuple[list[Binary], list[Unbuilt]]:
    """Build the tests of these packages, or of all. When everything builds, cargo starts once."""
    binaries, finished = _launches(cargo, cargo.scope(packages))
    reused = [each for each in _messages(finished, b"compiler-artifact") if each.fresh]
    if forget_stale_builds(cargo.batch.tree, [(each.manifest_path, each.filenames) for each in reused]):
        binaries, finished = _launches(cargo, cargo.scope(packages))
    if finished.ok:
        return binaries, _bypassed(cargo, finished, binaries)
    if not cargo.packages:
        return [], [Unbuilt(None, _failure(cargo, finished, None))]
    members = cargo.members([*packages] or [None])
    return _build_what_compiles(cargo, members) if members else ([], [])


def _build_what_compiles(cargo: Cargo, members: Sequence[Package]) -> tuple[list[Binary], list[Unbuilt]]:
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
        compiled: list[Target] = []
        for raw in package.targets:
            target = cargo.target(package, raw)
            if raw.src_path in built:
                compiled.append(target)
            elif raw.test and not attempt.ok and (raw.src_path in blamed or not raw.required_features):
                unbuilt.append(Unbuilt(target, _failure(cargo, attempt, target)))
        # Integration tests need the package's programs built, and the others do not.
        for group in ([t for t in compiled if t.kind != "test"], [t for t in compiled if t.kind == "test"]):
            if group:
                flags = [f"--package={package.name}", *(flag for each in group for flag in each.flags)]
                found, finished = _launches(cargo, flags, narrowed=True)
                binaries += found
                if finished.ok:
                    unbuilt += _bypassed(cargo, finished, found)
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


def _bypassed(cargo: Cargo, finished: Finished, binaries: Sequence[Binary]) -> list[Unbuilt]:
    if b'"build-finished"' not in finished.stdout:
        reason = "the test command ended without a report from cargo: `test_command` must start `cargo test`"
    elif len(binaries) < len(list(_test_artifacts(finished))):
        reason = "cargo is set to start tests through a `runner` of the project's own: use `runner: junit`"
    else:
        return []
    return [Unbuilt(None, broken("cargo", reason, finished.text))]


def _messages(finished: Finished, reason: bytes) -> Iterator[_Message]:
    for line in finished.stdout.splitlines():
        if line.startswith(b'{"reason":"%b"' % reason) and (message := from_json(line, _Message)):
            yield message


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
        why = "it timed out" if finished.timed_out else lines[0] if lines else "it gave no reason"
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
