"""A copy of the project, outside it, in which scenarios run again on other code."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.protocol import Job
from owed.checks.registry import run_scenarios
from owed.checks.scratch.folder import CACHES, SHARED_VARIABLES, Checkout, Filler, claim
from owed.errors import OwedError
from owed.languages.toolchain import toolchains
from owed.languages.versions import Edits
from owed.model.contract import Contract, Scenario, Settings
from owed.model.facts import Key, ScenarioRun
from owed.model.results import Result
from owed.policy.scenarios import judge
from owed.ports.originals import Originals
from owed.process import Finished
from owed.repo.relocation import Relocation, delete
from owed.repo.tree import Tree

if TYPE_CHECKING:
    from owed.ports.expectations import Expectation


@contextmanager
def copy_of(job: Job, *, commit: str | None = None) -> Iterator["Copy"]:
    """A copy of the working tree, or of `commit` with the files that git ignores as they are now.

    Raises `OwedError` when none can be made.
    """
    repository = job.tree.repository
    top = repository.top if repository else job.tree.root
    with ExitStack() as stack:
        try:
            copy = Copy(job, top, commit, stack)
        except OSError as error:
            message = f"cannot copy {top}: {error}. Check its rights, and the room in TMPDIR."
            raise OwedError("no-copy", message) from error
        yield copy


class _Saved(Struct, frozen=True):
    """A file as it was. With neither content nor link, there was none."""

    content: bytes | None = None
    link: Path | None = None
    mode: int = 0o644


class Copy:
    """Paths are relative to the code root."""

    def __init__(self, job: Job, top: Path, commit: str | None, stack: ExitStack) -> None:
        root = job.tree.root
        scratch = stack.enter_context(claim(top))
        self._job, self.scratch = job, scratch
        self._moved = moved = Relocation(top, scratch / "m")
        self._top, self.root = moved.of(top), moved.of(root)
        self._saved: dict[Path, _Saved] = {}
        self._new_folders: list[Path] = []
        self._last_second = int(time.time())
        self._paths = set(job.tree.files)
        own = set(job.tree.files if top == root else Tree(top).files)
        filler = Filler(moved, own)
        filler.fill()
        self.left_out = tuple(filler.left_out)
        """What git ignores and was too large to copy, relative to the repository's top."""
        if job.tree.repository:
            Checkout(top).share_history(self._top)
        if commit:
            earlier = Checkout(top).rewind(commit, moved, own)
            self._paths.update(file.relative_to(root).as_posix() for file in earlier if root in file.parents)
        self.root.mkdir(parents=True, exist_ok=True)
        added: dict[str, str] = {}
        for toolchain in toolchains():
            added |= stack.enter_context(toolchain.set_up_copy(job.tree, own, moved, scratch))
        # Only now, because a toolchain may have moved more folders.
        env = job.tree.env
        self._env = {name: env[name] if name in SHARED_VARIABLES else moved.text(env[name]) for name in env}
        self._env |= added
        self._builds: dict[str | None, tuple[int, Finished]] = {}

    @property
    def tree(self) -> Tree:
        tree = _CopiedTree(self.root, self._env, self._paths)
        tree.builds = self._builds
        return tree

    def relocated(self, settings: Settings) -> Settings:
        """With the copy wherever a command names the project."""
        names = ("test_command", "test_report", "rebuild", "build")
        commands = {name: self._moved.text(command) for name in names if (command := getattr(settings, name))}
        return replace(settings, **commands)

    def apply(self, edits: Edits) -> None:
        """In place of all earlier edits. `None` removes a file."""
        self.restore()
        for path in [path for path in edits if edits[path] is None]:
            self.remove(path)
        for path, content in edits.items():
            if content is not None:
                self.write(path, content)

    def write(self, path: str, content: bytes) -> None:
        file = self._inside(path)
        # Code that is reached by two names changes under both, as it would in place.
        if (real := Path(os.path.realpath(file))).is_relative_to(self._top):
            file = real
        self._save(file)
        self._put(file, _Saved(content, mode=self._saved[file].mode))
        self._paths.add(path)

    def remove(self, path: str) -> None:
        file = self._inside(path)
        if os.path.lexists(file):
            self._save(file)
            self._put(file, _Saved())

    def restore(self) -> None:
        """Undo every `write` and `remove`."""
        while self._saved:
            self._put(*self._saved.popitem())
        for folder in sorted(self._new_folders, reverse=True):
            with suppress(OSError):
                for name in CACHES:
                    delete(folder / name)
                folder.rmdir()
        self._new_folders.clear()

    def rerun(
        self, bindings: Sequence[tuple[Contract, Scenario]], *, timeout: float | None = None
    ) -> dict[Key, Result]:
        """As `run`, with the verdict that each run would get."""
        runs = self.run(bindings, timeout=timeout)
        return {
            (key := (contract.path, each.name)): judge(contract, each, runs[key])
            for contract, each in bindings
        }

    def run(
        self, bindings: Sequence[tuple[Contract, Scenario]], *, timeout: float | None = None
    ) -> dict[Key, ScenarioRun]:
        """`timeout` is the limit for each test and each case, in place of the contract's."""
        scenarios: dict[Path, dict[str, Scenario]] = {}
        for contract, scenario in bindings:
            limited = replace(scenario, timeout=timeout or scenario.timeout)
            scenarios.setdefault(contract.path, {})[scenario.name] = limited
        contracts = tuple(
            replace(
                contract, settings=self.relocated(contract.settings), scenarios=(*scenarios[path].values(),)
            )
            for path, contract in {contract.path: contract for contract, _ in bindings}.items()
        )
        job = replace(
            self._job,
            contracts=contracts,
            tree=self.tree,
            originals=_Expected(bindings, timeout),
            progress=lambda _: None,
        )
        return {key: self._without_its_place(run) for key, run in run_scenarios(job, contracts).items()}

    def _without_its_place(self, run: ScenarioRun) -> ScenarioRun:
        """The copy is gone by the time that anyone reads a message."""
        place, tests, replay = f"{self.root}/", run.tests, run.replay
        if tests:
            records = (
                replace(each, reason=each.reason.replace(place, ""), excerpt=each.excerpt.replace(place, ""))
                for each in tests.records
            )
            tests = replace(tests, records=tuple(records))
        return replace(
            run, tests=tests, replay=replay and replace(replay, detail=replay.detail.replace(place, ""))
        )

    def _inside(self, path: str) -> Path:
        place = Path(os.path.normpath(self.root / path))
        folder = Path(os.path.realpath(place.parent))
        if not folder.is_relative_to(self._top):
            message = f"{path} lies outside the repository, so it cannot be altered in a copy: move it inside"
            raise OwedError("no-copy", message)
        return folder / place.name

    def _save(self, file: Path) -> None:
        if file in self._saved:
            return
        if file.is_symlink():
            self._saved[file] = _Saved(link=file.readlink())
        elif file.is_file():
            self._saved[file] = _Saved(file.read_bytes(), mode=file.stat().st_mode)
        else:
            self._saved[file] = _Saved()
            self._new_folders += (folder for folder in file.parents if not folder.exists())

    def _put(self, file: Path, state: _Saved) -> None:
        try:
            with suppress(NotADirectoryError):
                delete(file)
            if state.link or state.content is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
            if state.link:
                file.symlink_to(state.link)
            elif state.content is not None:
                file.write_bytes(state.content)
                file.chmod(state.mode)
                self._stamp(file)
        except OSError as error:
            raise OwedError("no-copy", f"cannot write {file}: {error.strerror}. Check TMPDIR.") from error

    def _stamp(self, file: Path) -> None:
        if any(file.suffix in toolchain.cached_by_second for toolchain in toolchains()):
            self._last_second = max(self._last_second, int(time.time())) + 1
            os.utime(file, (self._last_second, self._last_second))


class _CopiedTree(Tree):
    """Has the project's own files, whatever else the copy holds."""

    is_copy = True

    def __init__(self, root: Path, env: Mapping[str, str], paths: Iterable[str]) -> None:
        super().__init__(root, env)
        self.files = tuple(sorted(path for path in paths if os.path.isfile(f"{root}/{path}")))  # noqa: PTH113


class _Expected(Originals):
    """Read before the contracts were relocated, so that recordings and `Files:` are the project's."""

    def __init__(self, bindings: Sequence[tuple[Contract, Scenario]], timeout: float | None) -> None:
        super().__init__()
        self._timeout = timeout
        for contract, scenario in bindings:
            super().of(contract, scenario)

    def of(self, contract: Contract, scenario: Scenario) -> tuple["Expectation", ...]:
        return tuple(
            replace(each, trial=replace(each.trial, timeout=self._timeout or each.trial.timeout))
            for each in super().of(contract, scenario)
        )
