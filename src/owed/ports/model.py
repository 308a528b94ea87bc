"""What is run, what it did, and the result of comparing two runs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypedDict, get_args

from msgspec import Struct
from msgspec.structs import replace

from owed.contract.corpus import CorpusFile
from owed.languages.coverage import Meter
from owed.model.contract import Case, Dimension, OutputFormat, PathTerm, ProgramDimension, Signal
from owed.model.coverage import Point
from owed.model.facts import Secret

DIMENSIONS: tuple[Dimension, ...] = get_args(ProgramDimension)
"""Those of programs."""
MAIN_DIMENSIONS: frozenset[Dimension] = frozenset({"exit", "stdout", "response"})
"""A comparison needs one of these. The others are mostly empty, and would let any program pass."""
DEFAULT_TIMEOUT_SECONDS = 30.0
SHELL = "/bin/sh"
WORKING_DIRECTORY = b"<cwd>"
"""Stands in a capture for the path of the case's working directory."""


class Library(Struct, frozen=True):
    language: str
    """What stands before the colon in the contract."""
    target: str
    """A package, or an absolute path. Empty for a driver of the project's own."""
    names: tuple[tuple[str, str], ...] = ()


class Program(Struct, frozen=True, kw_only=True):
    """The original or the rebuild. Cases call it by `name`."""

    name: str
    argv: tuple[str, ...]
    """With `./` words made absolute."""
    serve: str | None = None
    root: str | None = None
    """The code root, whose path a capture must not hold."""
    path: str | None = None
    """The `PATH` on which it is found and runs. By default, this process's."""
    may_count: bool = False
    """It may be a build for coverage, which needs a folder for its counters in every run."""
    meter: Meter | None = None
    """What reads those, to fill a capture's `points`."""
    library: Library | None = None
    """With one, `argv` starts the driver that makes calls of it."""


class Trial(Struct, frozen=True, kw_only=True):
    """What runs in one fresh folder: for example one `Run:` case, or all of a scenario's requests."""

    cases: tuple[Case, ...]
    files: Path | None = None
    env: tuple[tuple[str, str], ...] = ()
    signal: Signal | None = None
    terminal: tuple[int, int] | None = None
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    every_status: bool = False
    """Whether to capture the status of each call of the program, where the line's own may hide one."""
    setup: tuple[str, ...] = ()
    file: CorpusFile | None = None
    """The one of `Each:` that it is for."""
    cookies: bool = False

    @property
    def file_name(self) -> str | None:
        return self.file.name if self.file else None

    @property
    def is_service(self) -> bool:
        return self.cases[0].via == "request"

    @property
    def is_call(self) -> bool:
        return self.cases[0].via == "call"

    @property
    def case(self) -> Case:
        """The one that it is cited by. The calls before the last only prepare its variables."""
        return self.cases[-1 if self.is_call else 0]

    @property
    def text(self) -> str:
        """The shell line, or the requests, one below the other, each with its actions."""
        return "\n".join(case.written for case in self.cases)


class Identity(TypedDict, total=False):
    """The part of a recording's key that depends on the kind of case."""

    kind: str
    """Left out by `Run:` and `Request:`, whose recordings are older than this field."""
    run: str
    requests: tuple[str, ...]
    """The texts of cases that run in order on one process."""
    serve: str | None
    cookies: bool


class Terms(Struct, frozen=True, kw_only=True):
    """`Compare:`, `Mask:` and their like. They apply at comparison time, so changing them stales nothing."""

    dimensions: tuple[Dimension, ...] = DIMENSIONS
    masks: tuple[str, ...] = ()
    format: OutputFormat = "text"
    ignore: tuple[str, ...] = ()
    normalize: tuple[str, ...] = ()
    by_path: tuple[PathTerm, ...] = ()
    folder: str = ""
    """Where filters run: the contract's, if there is a filter."""
    tolerance: float = 0.0


class FileChange(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    path: str
    """Relative to the working directory, or starting with `$HOME/` or `$TMPDIR/`."""
    change: Literal["made", "changed", "removed"]
    kind: Literal["file", "folder", "link", "other"]
    mode: int = 0
    content: bytes = b""
    """A file's bytes, or a link's target."""
    same_as: str = ""
    """The path of the file that it is a hard link to."""
    modified: str = ""
    """Its time in UTC, if the program gave it a fixed one."""


class Response(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    status: int | None
    """`None` when the service gave no HTTP answer."""
    headers: tuple[tuple[str, str], ...] = ()
    """Lower-case names, sorted, without those about time or transport."""
    body: bytes = b""


class Capture(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that one trial showed. It holds no time, process id, port or path of this machine."""

    exit: int | None = None
    signal: str | None = None
    """The name, without `SIG`, of the signal that ended it."""
    stdout: bytes = b""
    stderr: bytes = b""
    files: tuple[FileChange, ...] = ()
    processes: tuple[str, ...] = ()
    """The sorted names of those left running."""
    responses: tuple[Response, ...] = ()
    """One for each request."""
    timed_out: bool = False
    cut: tuple[Dimension, ...] = ()
    """The dimensions that went past a limit, and so equal nothing."""
    started: bool = True
    """Whether the case started the program at all."""
    trouble: str = ""
    """Why the trial could not go as written, such as a signal's cue that never came."""
    calls: tuple[tuple[str, int], ...] = ()
    """The arguments and status of each call of the program, if the trial asks for `every_status`."""
    is_call: bool = False
    """Then `stdout` is the driver's answer, and `exit` is 1 if the function raised."""
    reached: tuple[Secret, ...] = ()
    """What it tried to open of that which a sandbox hid. It is neither recorded nor compared."""
    points: tuple[Point, ...] = ()
    """The code that it ran, if the program has a meter. They are not recorded or compared either."""

    @property
    def is_whole(self) -> bool:
        """Whether the trial ran to its end as written, and all that it showed was kept."""
        return not (self.timed_out or self.cut or self.trouble)

    @property
    def is_unprepared(self) -> bool:
        """Whether `Setup:` failed, so that the case itself never ran."""
        return bool(self.trouble) and not self.started and self.cut == DIMENSIONS

    @property
    def succeeded(self) -> bool:
        """A pipeline exits as its last command does, so a complaint and nothing else is no success."""
        if self.responses:
            return any(each.status is not None and each.status < 400 for each in self.responses)
        return self.exit == 0 and bool(self.stdout or self.files or not self.stderr)

    def without(self, cut: tuple[Dimension, ...]) -> "Capture":
        """What was cut off can equal nothing, is large, and differs from run to run, so it is not stored."""
        if not cut:
            return self
        return replace(
            self,
            stdout=b"" if "stdout" in cut else self.stdout,
            stderr=b"" if "stderr" in cut else self.stderr,
            files=() if "files" in cut else self.files,
            calls=() if "exit" in cut else self.calls,
            processes=() if "processes" in cut else self.processes,
            responses=tuple(
                replace(each, body=b"") if "response" in cut else each for each in self.responses
            ),
        )


Run = Callable[[Program, Sequence[Trial]], list[Capture]]
Differ = Callable[[int, Capture, Capture], bool]
"""Whether two runs differ, on the terms of the trial with that index."""
Status = Literal["unchanged", "changed", "unknown"]


class DimensionResult(Struct, frozen=True, kw_only=True):
    dimension: Dimension
    status: Status
    summary: str = ""
    """One line, for anything but `unchanged`."""
    diff: str = ""
    """Whole, with invisible characters and binary differences made visible. Reports shorten it."""


class Comparison(Struct, frozen=True):
    status: Status
    """`changed` if any dimension is, else `unknown` if any is or none was compared."""
    dimensions: tuple[DimensionResult, ...]

    @property
    def changed(self) -> list[DimensionResult]:
        return [result for result in self.dimensions if result.status == "changed"]
