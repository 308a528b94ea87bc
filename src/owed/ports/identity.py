"""Which file a program is, and where else that file is found."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from owed.ports.launcher import search_path
from owed.ports.model import Program

_INTERPRETER = re.compile(
    r"(python|pypy|node(js)?|deno|bun|tsx|perl|ruby|php|lua(jit)?|tclsh|Rscript|java|dotnet|(ba|da|z|k|a)?sh"
    r"|[gmn]?awk|env|uvx?|npx|npm|poetry|go|cargo)[\d.]*"
)


def defining_word(original: Program, rebuild: Program) -> str | None:
    """The word of its command that names the original's own file: its script, not its interpreter."""
    words, rebuilt = _command_of(original), _command_of(rebuild)
    script = _script_in(words)
    shares_interpreter = script and words[0] == rebuilt[0] and script != _script_in(rebuilt)
    if len(words) > 1 and (is_interpreter(words[0]) or shares_interpreter):
        return None if script is None or Path(script).is_dir() else script
    return words[0]


def is_original(rebuild: Program, original: Program, versions: Sequence[str]) -> bool:
    """`versions` are the files that are known to hold the original."""
    words, theirs = _command_of(rebuild), _command_of(original)
    if len(words) == 1 or not is_interpreter(words[0]):
        return _holds(words[0], versions, rebuild.path)
    is_same_line = words[1:] == theirs[1:] and real_file(words[0], rebuild.path) == real_file(
        theirs[0], rebuild.path
    )
    return is_same_line or _holds(_script_in(words), versions, rebuild.path)


def _holds(word: str | None, versions: Sequence[str], path: str | None) -> bool:
    own = real_file(word, path) if word else None
    return own is not None and any(is_same(own, version) for version in versions)


def runs_on(program: Program, interpreter: str) -> bool:
    words = (
        word
        for first in (program.argv[0], _command_of(program)[0])
        for word in _starters(first, program.path)
    )
    return any(_holds(word, [interpreter], program.path) for word in words)


def real_file_outside(word: str, rebuild: Program) -> str | None:
    """A program of the original's name in the project's own environment is the rebuild, installed."""
    root = rebuild.root
    outside = (entry for entry in search_path(rebuild) if not (root and Path(entry).is_relative_to(root)))
    return real_file(word, os.pathsep.join(outside))


def is_interpreter(path: str) -> bool:
    return bool(_INTERPRETER.fullmatch(Path(path).name))


def _command_of(program: Program) -> tuple[str, ...]:
    """Without a leading `env A=1`."""
    words = program.argv
    if Path(words[0]).name == "env":
        rest = [word for word in words[1:] if "=" not in word and not word.startswith("-")]
        return words[words.index(rest[0], 1) :] if rest else words
    return words


def real_file(word: str, path: str | None) -> str | None:
    """The real path of the file that a command's word names."""
    place = word if word.startswith("/") else shutil.which(word, path=path)
    return os.path.realpath(place) if place and os.path.isfile(place) else None  # noqa: PTH113


def _script_in(words: tuple[str, ...]) -> str | None:
    """The first argument that is a path, whether or not it exists here."""
    return next((word for word in words[1:] if word.startswith("/")), None)


def _starters(word: str, path: str | None, depth: int = 4) -> Iterator[str]:
    """The word, then the programs that the `#!` lines bring in."""
    yield word
    if depth and (real := real_file(word, path)):
        with suppress(OSError), Path(real).open("rb") as file:
            line = file.readline(256)
            for named in os.fsdecode(line[2:]).split() if line.startswith(b"#!") else ():
                yield from _starters(named, path, depth - 1)


def is_same(one: str, other: str) -> bool:
    try:
        return Path(one).samefile(other) or filecmp.cmp(one, other, shallow=False)
    except OSError:
        return False


def files_in(folder: str, *, deep: bool = False) -> Iterator[str]:
    """Links count as files, and are not followed."""
    waiting = [folder]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield entry.path
                elif deep and entry.name not in (".git", ".owed"):
                    waiting.append(entry.path)


def copies(files: Iterable[str], candidates: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each candidate that is, leads to, or has the bytes of one of the files, with that file."""
    by_size: dict[int, list[str]] = {}
    for file in files:
        if size := Path(file).stat().st_size:
            by_size.setdefault(size, []).append(file)
    for candidate in candidates if by_size else ():
        try:
            size = os.stat(candidate).st_size  # noqa: PTH116 - a Path for each of many thousand is slow
        except (OSError, ValueError):
            continue
        yield from ((candidate, file) for file in by_size.get(size, ()) if is_same(candidate, file))
