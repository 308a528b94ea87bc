"""What a rebuild must not see while its cases run, and what cannot be kept from it."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from msgspec import Struct

from owed.model.contract import Contract
from owed.ports import identity
from owed.ports.cases import program_of, trials_of
from owed.ports.model import Program, Secret, Trial
from owed.ports.sandbox import Sandbox, obstacle
from owed.ports.shell import SHELL
from owed.repo.tree import Tree
from owed.state.evidence_file import evidence_path

_WORD = re.compile(r"[\w./+@-]+")
# More names than any one program's aliases: `xz` has six.
_NAMES_OF_A_TOOLBOX = 12


class Hiding(Struct, frozen=True, kw_only=True):
    is_original: bool = False
    """Whether the rebuild is the original itself."""
    sandbox: Sandbox | None = None
    lenient: Sandbox | None = None
    """Leaves the original in sight, for the trials in `exempt`."""
    exempt: frozenset[Trial] = frozenset()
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
    word = identity.defining_word(original, rebuild) if original else None
    file = identity.real_file_outside(word, rebuild) if word else None
    with _as_approved(tree, base, word) as approved:
        versions = [each for each in (file, approved) if each]
        if original and identity.is_original(rebuild, original, versions):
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
        for place, source in identity.copies([*recordings, *versions], _places(tree, contract)):
            if source in versions:
                names.add(place)
            elif not os.path.realpath(place).startswith(fixtures):
                answers.setdefault(os.path.realpath(place), "recording")
    paths, gap = _hideable(file, names, rebuild) if file else (set(map(os.path.realpath, names)), "")
    if original and not word:
        gap = "its command names no script file, and an interpreter is not hidden"
    elif original and not versions:
        gap = "it is not on this machine, so a copy of it would not be recognised"
    others = {
        Path(name).name for name in names if identity.real_file(Path(name).name, rebuild.path) in paths
    } - {rebuild.name}
    exempt = frozenset(trial for trial in trials if _uses(trial, paths, others))
    gaps = [f"{contract.path}: the original was not hidden: {gap}"] if gap else []
    if lines := ", ".join(map(str, sorted(trial.cases[0].line for trial in exempt))):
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


@contextmanager
def _as_approved(tree: Tree, base: str | None, word: str | None) -> Iterator[str | None]:
    """A file with the original as git has it, since the one in the tree may have been moved or edited."""
    repository, content = tree.repository, None
    if word and repository and Path(word).is_relative_to(repository.top):
        content = repository.content(f"{base or 'HEAD'}:{Path(word).relative_to(repository.top)}")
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
    return chain(named, identity.files_in(str(tree.root), deep=True), *map(identity.files_in, folders))


def _hideable(file: str, names: set[str], rebuild: Program) -> tuple[set[str], str]:
    """The real paths to hide, of all the original's `names`, and why if some must stay."""
    if any(identity.is_same(file, needed) for needed in (SHELL, sys.executable)):
        return set(), "it is the shell or the Python that runs the cases"
    if identity.is_interpreter(file) and identity.runs_on(rebuild, file):
        return set(), "it is the rebuild's interpreter"
    # Only names outside the project count, or links made there would keep the original in sight.
    outside = {Path(name).name for name in names} - {rebuild.name}
    tools = [path for name in outside if (path := identity.real_file_outside(name, rebuild))]
    tools = [path for path in tools if identity.is_same(path, file)]
    paths = set(map(os.path.realpath, names))
    if len(tools) < _NAMES_OF_A_TOOLBOX:
        return paths, ""
    return paths.difference(tools), "its file is also many other tools of this machine"


def _uses(trial: Trial, paths: set[str], other_names: set[str]) -> bool:
    if trial.files and any(Path(path).is_relative_to(trial.files.resolve()) for path in paths):
        return True
    words = () if trial.is_service else _WORD.findall(trial.cases[0].text)
    return any(word in other_names or (word[0] == "/" and os.path.realpath(word) in paths) for word in words)
