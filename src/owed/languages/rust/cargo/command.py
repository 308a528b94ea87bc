"""Starting cargo in one project, in the way that the contract asks for."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from owed import process
from owed.errors import OwedError
from owed.languages.runners.command_line import read_command
from owed.languages.runners.protocol import BUILD_SECONDS, Batch
from owed.languages.runners.reading import text_or_empty
from owed.languages.rust.cargo.targets import MANIFEST, Target

_PACKAGE_FLAGS = ("-p", "--package", "--workspace", "--all")
_TARGET_FLAGS = ("--lib", "--bin", "--bins", "--test", "--tests", "--example", "--examples", "--all-targets")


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
        self.folder = folder
        command = read_command(batch.command or "cargo", batch.tree.root)
        words = command.words
        end = words.index("--") if "--" in words else len(words)
        words, self.test_arguments = words[:end], words[end + 1 :]
        if "nextest" in words:
            raise OwedError("bad-command", "for nextest, set `runner: junit` and `test_report`")
        verb = words.index("test") if "test" in words else len(words)
        self._program = words[:verb] or ["cargo"]
        self.options = _without(words[verb + 1 :], ("--doc", "--no-run", "--no-fail-fast", "--manifest-path"))
        self.env = {**batch.tree.env, **command.env, "CARGO_TERM_COLOR": "never"}
        self.env.pop("RUST_TEST_NOCAPTURE", None)

    def argv(self, verb: str, arguments: Sequence[str], *, narrowed: bool = False) -> list[str]:
        """With `narrowed`, the arguments' choice of packages and targets replaces the user's."""
        replaced = (*_PACKAGE_FLAGS, "--exclude", *_TARGET_FLAGS) if narrowed else ()
        return [*self._program, verb, *_without(self.options, replaced), *arguments]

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
    def _is_workspace(self) -> bool:
        return _declares_workspace(self.folder)

    @cached_property
    def workspace(self) -> Path:
        """The folder to which the compiler's paths are relative."""
        return next(filter(_declares_workspace, (self.folder, *self.folder.parents)), self.folder)

    @cached_property
    def packages(self) -> list[Package]:
        """The workspace's packages. Empty when cargo cannot read them, which a build then explains."""
        finished = self.run([*self._program, "metadata", "--no-deps", "--format-version=1"])
        try:
            return msgspec.json.decode(finished.stdout, type=_Metadata).packages
        except msgspec.DecodeError:
            return []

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
                raise OwedError("no-manifest", f"{manifest} does not exist: mend `test_command`")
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


def _without(options: Sequence[str], flags: Sequence[str]) -> list[str]:
    kept: list[str] = []
    words = iter(options)
    for word in words:
        if word.partition("=")[0] not in flags:
            kept.append(word)
        elif word in ("-p", "--package", "--exclude", "--bin", "--test", "--example", "--manifest-path"):
            next(words, None)
    return kept
