"""What a rebuild must not see while its cases run, and what cannot be kept from it."""

import filecmp
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from msgspec import Struct

from owed.languages.files import is_interpreter
from owed.languages.registry import any_language
from owed.model.contract import Case, Contract
from owed.model.facts import Secret
from owed.model.names import evidence_path
from owed.ports.cases import program_of, trials_of
from owed.ports.kinds import kind_of
from owed.ports.launcher import search_path
from owed.ports.library.hiding import Files, files_of
from owed.ports.loaded import libraries
from owed.ports.model import SHELL, Program, Trial
from owed.ports.sandbox import Sandbox, obstacle
from owed.repo.committed import Committed
from owed.repo.tree import Tree

_WORD = re.compile(r"[\w./+@-]+")
# More names than any one program's aliases: `xz` has six.
_NAMES_OF_A_MULTI_CALL_BINARY = 12


class Hiding(Struct, frozen=True, kw_only=True):
    is_original: bool = False
    """Whether the rebuild is the original itself."""
    sandbox: Sandbox | None = None
    lenient: Sandbox | None = None
    """Leaves the original in sight, for the trials in `exempt`."""
    exempt: frozenset[tuple[Case, ...]] = frozenset()
    """Those whose own line uses the original's file."""
    gaps: tuple[str, ...] = ()
    """What is not checked."""


def plan(
    tree: Tree,
    contract: Contract,
    rebuild: Program,
    *,
    base: str | None = None,
    beside: Sequence[Contract] = (),
) -> Hiding:
    """To be asked after the build, which may have made a copy. The contracts `beside` it are hidden too."""
    original = program_of(contract.settings, "original", tree.root)
    trials = [trial for scenario in contract.scenarios for trial in trials_of(contract, scenario)]
    fixtures = tuple({f"{trial.files.resolve()}/" for trial in trials if trial.files})
    library = (
        files_of(original, rebuild) if original and original.library and original.library.target else None
    )
    word = library.main if library else defining_word(original, rebuild) if original else None
    file = real_file_outside(word, rebuild) if word else None
    with _as_approved(tree, base, word) as approved:
        versions = [each for each in (file, approved) if each]
        if original and is_original(rebuild, original, versions, library):
            return Hiding(is_original=True)
        if cause := obstacle():
            return Hiding(gaps=(f"{contract.path}: the original and the recording were not hidden: {cause}",))
        answers = {
            path: secret
            for path, secret in _answers(tree.root, contract, beside)
            if not path.startswith(fixtures)
        }
        recordings = [path for path, secret in answers.items() if secret == "recording"]
        names = {file} if file else set()
        for place, source in copies(
            [*recordings, *versions, *(library.parts if library else ())], _places(tree, contract)
        ):
            if source not in recordings:
                names.add(place)
            elif not os.path.realpath(place).startswith(fixtures):
                answers.setdefault(os.path.realpath(place), "recording")
    paths, gap = _hideable(file, names, rebuild) if file else (set(map(os.path.realpath, names)), "")
    if file or approved:
        paths |= libraries(tree, base, file or word or "", rebuild)
    if library:
        paths = _outermost(paths | library.hidden) - {library.rebuild or ""}
    if original:
        gap = _why_unknown(word, versions, library) or gap
    others = {Path(name).name for name in names if real_file(Path(name).name, rebuild.path) in paths} - {
        rebuild.name
    }
    exempt = frozenset(trial.cases for trial in trials if _uses(trial, paths, others))
    gaps = [f"{contract.path}: the original was not hidden: {gap}"] if gap else []
    if lines := ", ".join(map(str, sorted(cases[0].line for cases in exempt))):
        gaps.append(
            f"{contract.path}: the original was not hidden from cases that use it themselves (line {lines})"
        )
    lenient = Sandbox(hidden=tuple(answers.items()))
    return Hiding(
        sandbox=Sandbox(hidden=(*lenient.hidden, *((path, "original") for path in sorted(paths)))),
        lenient=lenient,
        exempt=exempt,
        gaps=tuple(gaps),
    )


def _why_unknown(word: str | None, versions: Sequence[str], library: Files | None) -> str:
    if library and library.gap:
        return library.gap
    if not (word or library):
        return "its command names no script file, and an interpreter is not hidden"
    return "" if versions else "it is not on this machine, so a copy of it would not be recognised"


def _outermost(paths: set[str]) -> set[str]:
    """Nothing can be mounted inside a hidden folder."""
    return {path for path in paths if paths.isdisjoint(map(str, Path(path).parents))}


@contextmanager
def _as_approved(tree: Tree, base: str | None, word: str | None) -> Iterator[str | None]:
    """A file with the original as git has it, since the one in the tree may have been moved or edited."""
    repository, content = tree.repository, None
    if word and repository and Path(word).is_relative_to(repository.top):
        content = Committed(repository.top, base or "HEAD").file(str(Path(word).relative_to(repository.top)))
    if not content:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="owed-") as folder:
        file = Path(folder, "approved")
        file.write_bytes(content)
        yield str(file)


def _answers(root: Path, contract: Contract, beside: Sequence[Contract]) -> Iterator[tuple[str, Secret]]:
    """All that may hold what the cases should print."""
    contracts = [each.path for each in (contract, *beside)]
    places: list[tuple[Path, Secret]] = [(path, "contract") for path in contracts]
    places += [(evidence_path(path), "recording") for path in contracts]
    for start in {root, contract.path.resolve().parent}:
        for folder in (start, *start.parents):
            places += [(path, "history") for path in (folder / ".owed", *_git_folders(folder / ".git"))]
    real = {os.path.realpath(path): secret for path, secret in places if path.exists()}
    folders = tuple(f"{path}/" for path, secret in real.items() if secret == "history")
    yield from ((path, secret) for path, secret in real.items() if not path.startswith(folders))


def _git_folders(mark: Path) -> Iterator[Path]:
    """In a worktree or a submodule, `.git` is a file that names the folder, which may name another."""
    if mark.is_file():
        mark = mark.parent / os.fsdecode(mark.read_bytes()).removeprefix("gitdir:").strip()
    if (mark / "HEAD").is_file():
        yield mark
        if (common := mark / "commondir").is_file():
            yield mark / os.fsdecode(common.read_bytes()).strip()


def _places(tree: Tree, contract: Contract) -> Iterator[str]:
    """Where a copy or a hard link is looked for."""
    settings = contract.settings
    named = {word for word in _WORD.findall(f"{settings.build} {settings.rebuild}") if word.startswith("/")}
    folders = {
        *map(
            os.path.realpath, (*os.get_exec_path(tree.env), "/bin", "/usr/bin", tempfile.gettempdir(), *named)
        )
    }
    return chain(named, files_in(str(tree.root), deep=True), *map(files_in, folders))


def _hideable(file: str, names: set[str], rebuild: Program) -> tuple[set[str], str]:
    """The real paths to hide, of all the original's `names`, and why if some must stay."""
    if any(is_same(file, needed) for needed in (SHELL, sys.executable)):
        return set(), "it is the shell or the Python that runs the cases"
    if is_interpreter(file) and runs_on(rebuild, file):
        return set(), "it is the rebuild's interpreter"
    # Only names outside the project count, or links made there would keep the original in sight.
    outside = {Path(name).name for name in names} - {rebuild.name}
    tools = [path for name in outside if (path := real_file_outside(name, rebuild))]
    tools = [path for path in tools if is_same(path, file)]
    paths = set(map(os.path.realpath, names))
    if len(tools) < _NAMES_OF_A_MULTI_CALL_BINARY:
        return paths, ""
    return paths.difference(tools), "its file is also many other tools of this machine"


def _uses(trial: Trial, paths: set[str], other_names: set[str]) -> bool:
    if trial.files and any(Path(path).is_relative_to(trial.files.resolve()) for path in paths):
        return True
    words = _WORD.findall(" ".join([*trial.setup, trial.cases[0].text * kind_of(trial).is_shell_line]))
    return any(word in other_names or (word[0] == "/" and os.path.realpath(word) in paths) for word in words)


def defining_word(original: Program, rebuild: Program) -> str | None:
    """The word of its command that names the original's own file: its script, not its interpreter."""
    words, rebuilt = _command_of(original), _command_of(rebuild)
    script = _script_in(words)
    shares_interpreter = script and words[0] == rebuilt[0] and script != _script_in(rebuilt)
    if len(words) > 1 and (is_interpreter(words[0]) or shares_interpreter):
        return None if script is None or Path(script).is_dir() else script
    return words[0]


def is_original(
    rebuild: Program, original: Program, versions: Sequence[str], library: Files | None = None
) -> bool:
    """`versions` are the files that are known to hold the original."""
    if library:
        # Two packages may begin with the same few imports, or with none.
        is_package = not library.is_one_file and any_language("package_file").search(library.rebuild or "")
        is_copy = not is_package and _holds(library.rebuild, versions, None)
        return (
            rebuild.argv == original.argv or is_copy or bool(library.main and library.main == library.rebuild)
        )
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
