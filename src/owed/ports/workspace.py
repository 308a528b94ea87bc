"""The fixed start: one trial's fresh folders and environment."""

# Plain strings and `os`, because `pathlib` here would cost as much as the case.
# ruff: noqa: PTH102, PTH106, PTH108, PTH114, PTH211

import os
import re
import shlex
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from owed import process
from owed.languages.registry import all_names
from owed.model.coverage import Point
from owed.phrases import one_line
from owed.ports import snapshot
from owed.ports.launcher import LIMITS, Launcher, hides_a_status, is_plain_pipeline, script_for
from owed.ports.model import SHELL, WORKING_DIRECTORY, FileChange, Program, Trial
from owed.process.family import Member, words_of
from owed.process.watched import Watched

_FEW_FILES = 20


def variables(trial: Trial) -> dict[str, str]:
    """Those that do not depend on where the trial runs."""
    terminal = {"TERM": "xterm"} if trial.terminal else {}
    file = {"FILE": trial.file.name} if trial.file else {}
    return {"LC_ALL": "C.UTF-8", "TZ": "UTC", **terminal, **dict(trial.env), **file}


def counting(program: Program, folder: str, env: Mapping[str, str]) -> dict[str, str]:
    """The variables that send its counters, if it has any, to that folder."""
    usual = (names.counter_variables.items() for names in all_names().values() if program.may_count)
    found = {key: value.format(folder) for items in usual for key, value in items}
    return found | (program.meter.variables(folder, {**env, **found}) if program.meter else {})


def points_in(program: Program, counters: Path) -> tuple[Point, ...]:
    """Those of the code that has run, by the program's meter."""
    if not (meter := program.meter):
        return ()
    return tuple(point for point, is_reached in meter.read(counters).items() if is_reached or meter.lists_all)


class Workspace:
    """A context manager that makes `root`, a path free of links, and unless told to `keep` it, removes it.

    Removing a folder waits for the disk. So one that is quickly removed is left on `backlog`, for the next
    workspace of this process to remove while its own case runs.
    """

    def __init__(
        self,
        launcher: Launcher,
        trial: Trial,
        root: str,
        *,
        keep: bool = False,
        backlog: list["Workspace"] | None = None,
    ) -> None:
        self.root, self._keep, self._backlog = root, keep, backlog
        self._quickly_removed, self.setup_failure = False, ""
        self.program = launcher.program
        self._launcher, self._trial = launcher, trial
        self._notes_calls = hides_a_status(trial, self.program.name)
        self._folders = {"": f"{root}/work", "$HOME/": f"{root}/home", "$TMPDIR/": f"{root}/tmp"}
        self._before: dict[str, snapshot.Entry] = {}
        self.env = {"HOME": f"{root}/home", "TMPDIR": f"{root}/tmp", **variables(trial)}
        self.env["PATH"] = f"{root}/bin{os.pathsep}{self.env.get('PATH', launcher.search_path)}"

    def __enter__(self) -> Self:
        os.mkdir(self.root)
        for folder in self._folders.values():
            os.mkdir(folder)
        os.symlink(f"{self._launcher.folder}/bin", f"{self.root}/bin")
        if self._trial.files:
            self._before = snapshot.lay_out(str(self._trial.files), self._folders[""])
        if self._trial.file:
            snapshot.lay_file(self._trial.file, self._folders[""], self._before)
        if self._trial.setup:
            self._count_in("setup-counters", replace(self.program, meter=None))
            self.setup_failure = self._prepare()
        self._count_in("counters", self.program)
        return self

    def _count_in(self, name: str, program: Program) -> None:
        if program.may_count:
            os.mkdir(folder := f"{self.root}/{name}")
            self.env |= counting(program, folder, self.env)

    def points(self) -> tuple[Point, ...]:
        return points_in(self.program, Path(self.root, "counters"))

    def _prepare(self) -> str:
        """Runs `Setup:`, and says why if it failed. Neither its calls nor its files count as the case's."""
        for line in self._trial.setup:
            argv = [SHELL, "-ec", LIMITS + script_for(line, self.program.name), "sh"]
            deadline = time.monotonic() + self._trial.timeout
            with Watched(argv, cwd=self.cwd, env=self.env, terminal=None) as child:
                while (status := child.status) is None and (left := deadline - time.monotonic()) > 0:
                    child.attend(left)
            if status != 0 or child.excess:
                ending = child.excess or ("ran out of time" if status is None else f"exited {status}")
                said = (
                    self.scrub(bytes(child.stderr.kept)).decode(errors="replace").strip().rpartition("\n")[2]
                )
                return f"`Setup: {one_line(line)}` {ending}" + (f" ({one_line(said)})" if said else "")
        Path(f"{self.root}/bin.started").unlink(missing_ok=True)
        if (prepared := snapshot.as_prepared(self._folders)) is None:
            return "`Setup:` left more files than a case may have, or one that cannot be read"
        self._before = prepared
        return ""

    def __exit__(self, *_: object) -> None:
        self.clear_backlog()
        if self._quickly_removed and self._backlog is not None:
            self._backlog.append(self)
        elif not self._keep:
            self._clear()
        self._launcher.check()

    def clear_backlog(self) -> None:
        while self._backlog:
            self._backlog.pop()._clear()

    def _clear(self) -> None:
        try:
            if (file := self._trial.file) and self._quickly_removed and not self._trial.setup:
                os.unlink(f"{self.root}/work/{file.name}")
                for depth in range(1, file.name.count("/") + 1):
                    os.rmdir(f"{self.root}/work/{file.name.rsplit('/', depth)[0]}")
            for folder in self._folders.values():
                os.rmdir(folder)
            os.unlink(f"{self.root}/bin")
            os.unlink(f"{self.root}/bin.started")
            if self._notes_calls:
                os.unlink(f"{self.root}/bin.calls")
            os.rmdir(self.root)
        except OSError:
            remove(self.root)

    @property
    def cwd(self) -> Path:
        return Path(self._folders[""])

    def twin(self) -> "Workspace":
        """A fresh workspace for another run of the same trial."""
        return Workspace(self._launcher, self._trial, f"{self.root}b", keep=self._keep)

    def command(self, line: str) -> list[str]:
        """The arguments that run a shell line here."""
        signal = self._trial.signal.name if self._trial.signal else None
        if self._notes_calls:
            Path(f"{self.root}/bin.calls").touch()
        if not signal and not self._notes_calls and is_plain_pipeline(line, self.program.name):
            # What the launcher's script does, without the cost of a second shell.
            note_start = f"echo $$ 2>/dev/null >>{shlex.quote(self.root)}/bin.started"
            script = f"{self.program.name}() {{ {note_start}; {self._launcher.start}; }}; {line}"
        else:
            script = script_for(line, self.program.name, signal)
        return [SHELL, "-c", LIMITS + script, "sh"]

    def starts(self) -> list[int]:
        """The process id of each start of the program so far."""
        with suppress(OSError, ValueError):
            descriptor = os.open(f"{self.root}/bin.started", os.O_RDONLY | os.O_NONBLOCK)
            try:
                return [int(word) for word in os.read(descriptor, 1 << 16).split(b"\n")[:-1]]
            finally:
                os.close(descriptor)
        return []

    def calls(self) -> tuple[tuple[str, int], ...]:
        """The arguments and status of each call that has ended."""
        notes = b""
        if self._notes_calls and (file := Path(f"{self.root}/bin.calls")).is_file():
            with suppress(OSError), file.open("rb") as opened:
                notes = opened.read(snapshot.CONTENT_LIMIT)
        found = re.findall(rb"(\d{1,3}) ([^\0]*)\0", self.scrub(notes))
        return tuple((words.decode(errors="backslashreplace"), int(status)) for status, words in found)

    def is_disk_full(self) -> bool:
        with suppress(OSError):
            disk = os.statvfs(self.root)
            return disk.f_blocks > 0 and disk.f_bfree == 0
        return False

    def scrub(self, content: bytes) -> bytes:
        """Replaces the paths that differ from run to run."""
        name = os.fsencode(self.program.name)
        if self._launcher.script:
            content = content.replace(os.fsencode(self._launcher.script), name)
        if os.fsencode(self.root.rpartition("/")[0]) not in content:
            return self._without_code_root(content)
        for path, placeholder in (
            (f"{self.root}/work", WORKING_DIRECTORY),
            (f"{self.root}/home", b"<home>"),
            (f"{self.root}/tmp", b"<tmpdir>"),
            (f"{self.root}/bin{os.pathsep}{self._launcher.search_path}", b"<path>"),
            (self.root, b"<case>"),
            (f"{self._launcher.folder}/real/{self.program.name}", name),
            (self._launcher.folder, b"<program>"),
        ):
            content = content.replace(os.fsencode(path), placeholder)
        return self._without_code_root(content)

    def _without_code_root(self, content: bytes) -> bytes:
        root = os.fsencode(self.program.root or "")
        # A root as short as `/app` is as likely to be data.
        if root.count(b"/") < 2 or root not in content:
            return content
        return re.sub(re.escape(root) + rb"(?![\w-])", b"<code>", content)

    def changes(self) -> tuple[tuple[FileChange, ...], bool]:
        """Also says whether they went past a limit."""
        found, cut = snapshot.changes(self._folders, self._before, self.scrub)
        self._quickly_removed = not (found or cut) and len(self._before) <= _FEW_FILES
        return snapshot.without_caches(found, self.program.name), cut

    def names(self, members: Iterable[Member]) -> tuple[str, ...]:
        """A fork of the program goes by the program's name, whatever language it is written in."""
        own = {self._launcher.script, f"{self._launcher.folder}/real/{self.program.name}"}
        return tuple(
            sorted(self.program.name if own.intersection(words_of(each)) else each.name for each in members)
        )


def remove(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # Locked or very deep folders.
        for tool in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            if not os.path.islink(folder) or tool[0] == "rm":
                process.run([*tool, folder], cwd=Path("/"), timeout=120, env={"PATH": os.defpath})
