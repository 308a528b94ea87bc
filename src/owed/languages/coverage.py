"""What a language supplies to measure an original: a `coverage.py` in its folder, with `METER`."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from owed import process
from owed.errors import OwedError
from owed.languages.files import is_test, is_vendored
from owed.languages.registry import all_names, folder_of, language_of, load
from owed.model.coverage import Point

if TYPE_CHECKING:
    from owed.languages.syntax.source import Source

Reading = dict[Point, bool]
"""Every point, with whether one run reached it. Empty if the run left no counters."""

_MOST_FILES = 20_000


class Meter(Struct, frozen=True, kw_only=True):
    """It is sent to the process that runs a case, and reads the counters there."""

    source: str
    """The real path of the folder."""
    files: tuple[str, ...]
    executable: str
    tools: tuple[str, ...] = ()
    lists_all: bool = False
    """Whether a capture gets every point, and not only those that were reached."""

    def equipped(self) -> Self:
        """With `tools` found. If one is missing, the error says how to get it."""
        return self

    def variables(self, counters: str, given: Mapping[str, str]) -> dict[str, str]:
        """What makes the original count into that folder, beyond `Names.counter_variables`."""
        return {}

    def read(self, counters: Path) -> Reading:
        raise NotImplementedError

    def how_to_build(self) -> str:
        """What to do if no run leaves counters."""
        raise NotImplementedError

    def file_at(self, path: str) -> str | None:
        """The one of `files` at an absolute path."""
        return _by_real_path(self.source, self.files).get(_real(path))


_real = cache(os.path.realpath)


@cache
def _by_real_path(source: str, files: tuple[str, ...]) -> dict[str, str]:
    return {_real(f"{source}/{name}"): name for name in files}


def meter_for(source: Path, executable: str) -> Meter:
    """For the language that most of the source is written in."""
    if not source.exists():
        raise OwedError("no-source", f"`source:` names {source}, which is not there. Restore it, or fix it.")
    top = (source if source.is_dir() else source.parent).resolve()
    languages = {name: _folder_for(top / name) for name in (_walk(top) if source.is_dir() else [source.name])}
    sizes: Counter[str] = Counter()
    for name, folder in languages.items():
        if all_names()[folder].has_meter:
            sizes[folder] += (top / name).stat().st_size
    if not sizes:
        known = ", ".join(folder for folder, names in all_names().items() if names.has_meter)
        message = f"{source} holds no code in {known}. Take out `source:` to measure the surface alone."
        raise OwedError("no-source", message)
    ((chosen, _),) = sizes.most_common(1)
    files = tuple(sorted(name for name, folder in languages.items() if folder == chosen))
    meter: Meter = load(chosen, "coverage").METER(source=str(top), files=files, executable=executable)
    return meter.equipped()


def _walk(top: Path) -> Iterator[str]:
    seen = 0
    for parent, folders, names in os.walk(top):
        prefix = f"{os.path.relpath(parent, top)}/".removeprefix("./")
        folders[:] = [each for each in folders if each[0] != "." and not is_vendored(f"{prefix}{each}/")]
        if (seen := seen + len(names)) > _MOST_FILES:
            message = f"{top} holds over {_MOST_FILES:,} files, the limit for `source:`. Name a part of it."
            raise OwedError("input-too-large", message)
        yield from (prefix + name for name in names if not is_test(prefix + name))


def _folder_for(file: Path) -> str:
    if not file.is_file():
        return "generic"
    if file.suffix:
        return folder_of(language_of(file.name))
    with file.open("rb") as opened:
        return folder_of(language_of(file.name, opened.read(200).decode(errors="replace")))


@cache
def source_of(folder: str, name: str) -> "Source":
    from owed.languages.syntax.source import Source

    return Source(name, Path(folder, name).read_bytes().decode(errors="replace"))


def with_functions(source: str, reading: Reading) -> Reading:
    """For counters that name no functions: one is reached if a line of it is."""
    lines = {(point.place, point.line): hit for point, hit in reading.items() if point.kind == "line"}
    for name in {place for place, _ in lines}:
        for each in source_of(source, name).definitions:
            own = [lines[name, line] for line in range(each.line, each.end_line + 1) if (name, line) in lines]
            if each.kind == "function" and own:
                reading[Point("function", name, each.line, each.symbol, each.end_line)] = any(own)
    return reading


def output_of(argv: Sequence[str], folder: Path, fix: str) -> bytes:
    """Of a tool that reads counters."""
    ran = process.run(argv, cwd=folder, timeout=300, limit=None, keeper=False)
    if not ran.ok:
        said = " ".join(ran.stderr.decode(errors="replace").split())[:300]
        raise OwedError("unreadable-counters", f"`{argv[0]}` cannot read the counters: {said}. {fix}")
    return ran.stdout
