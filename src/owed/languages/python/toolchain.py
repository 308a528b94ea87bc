"""The project's Python environment: finding it, activating it, and mirroring it for a scratch copy.

A mirror has the same packages, but the copy wherever the environment had the project.
"""

import csv
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from owed.languages.python.environments import (
    find_environment,
    is_of_tox,
    local_environments,
    managed_environments,
    project_folders,
)
from owed.languages.python.naming import spelled
from owed.languages.toolchain import Toolchain, Where
from owed.repo.relocation import Relocation, children
from owed.repo.tree import Tree

SOURCE_FOLDERS = ("src", "", "lib", "python")
_TEST_CLASS = re.compile(r"((?:\w+\.)*(?:test_\w*|\w+_test))((?:\.[A-Z]\w*)*)")


class PythonToolchain(Toolchain):
    folder = "python"
    suffixes = (".py",)
    programs = ("python", "python3", "pytest", "uv")
    missing_package = ("No module named", "could not import")
    shared_variables = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "CONDA_PREFIX")
    caches = (
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache"),
        *(".tox", ".nox"),
    )
    lock_files = ("uv.lock",)
    cached_by_second = (".py",)
    installs_in = (".venv", "venv", "env")
    found_by_name = r"(?:conftest|sitecustomize|test_.*|.*_test)\.py|\.?pytest\.(?:ini|toml)|\.python-version"

    def installed(self, root: Path, home: Path, programs: Mapping[str, Path]) -> Iterable[Path]:
        prefixes = [*local_environments(root), home / ".local"]
        prefixes += (program.parent.parent for name, program in programs.items() if name.startswith("py"))
        prefixes += (
            Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := os.environ.get(name))
        )
        found = (
            place
            for prefix in dict.fromkeys(prefixes)
            for place in sorted(prefix.glob("lib/python*/*-packages"))
        )
        return root / ".venv/pyvenv.cfg", root / "venv/pyvenv.cfg", *found

    def manages(self, folder: Path, where: Where) -> bool:
        is_conda = where == "ignored" and (folder / "conda-meta").is_dir() and not folder.is_symlink()
        return is_conda or (where != "above" and _is_environment(folder))

    def mirror(self, folder: Path, copy: Path, moved: Relocation) -> None:
        if _is_environment(folder):
            _mirror(folder, copy, moved)
        else:
            copy.symlink_to(folder)

    def set_up_copy(
        self, tree: Tree, files: Iterable[str], moved: Relocation, scratch: Path
    ) -> AbstractContextManager[dict[str, str]]:
        for folder in project_folders(tree):
            _bring_environment(folder, find_environment(folder, tree.env), moved)
        return nullcontext(_variables(tree.root, moved, scratch))

    def prepare_command(self, tree: Tree, scratch: Path, env: dict[str, str]) -> None:
        env.update(activated(tree, scratch, find_environment(tree.root, tree.env)))
        env.pop("PYTEST_ADDOPTS", None)

    def respell(self, classname: str, name: str, spellings: set[str], own_names: set[str]) -> set[str]:
        if not (module := _TEST_CLASS.fullmatch(classname)):
            return spellings
        # The module test_login must not stand in for a missing test of that name.
        stem = {module[1].rpartition(".")[2]} - own_names
        test_id = f"{module[1].replace('.', '/')}.py{module[2].replace('.', '::')}::{name}"
        return (spellings - stem).union(spelled(test_id))


TOOLCHAIN = PythonToolchain()


def activated(tree: Tree, scratch: Path, environment: Path | None) -> dict[str, str]:
    """Drop stale bytecode, and give the variables of a shell in which `environment` is active."""
    env = dict(tree.env)
    if environment:
        env["PATH"] = f"{environment / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
        if (environment / "pyvenv.cfg").exists():
            env["VIRTUAL_ENV"] = str(environment)
        # tox installs a copy of the project anew for each run, so the one that is there may be old.
        if is_of_tox(environment) and (sources := environment.parents[1] / "src").is_dir():
            env["PYTHONPATH"] = os.pathsep.join(filter(None, (env.get("PYTHONPATH"), str(sources))))
    # Committed bytecode need not be its source's, and is not ours to delete.
    if not any(path.endswith(".pyc") and "__pycache__/" in path for path in tree.files):
        with suppress(OSError):
            _drop_stale_bytecode(tree, env.get("PYTHONPYCACHEPREFIX"))
            return env
    return {**env, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}


def _drop_stale_bytecode(tree: Tree, prefix: str | None) -> None:
    """Python trusts a .pyc if the source has the same size and whole second, so it misses quick edits."""
    for folder in {path.rpartition("/")[0] for path in tree.files if path.endswith(".py")}:
        sources = tree.root / folder
        cache = tree.root / prefix / sources.relative_to("/") if prefix else sources / "__pycache__"
        for compiled in cache.glob("*.pyc"):
            try:
                source = (sources / f"{compiled.name.partition('.')[0]}.py").stat()
                if source.st_ctime_ns >= compiled.stat().st_mtime_ns:
                    compiled.unlink()
            except FileNotFoundError:
                continue


class _Folder(Struct, frozen=True):
    editable: bool = False


class _Origin(Struct, frozen=True):
    url: str
    dir_info: _Folder = _Folder()


def _is_environment(folder: Path) -> bool:
    return os.path.lexists(folder / "pyvenv.cfg") and os.path.lexists(folder / "bin" / "python")


def _mirror(source: Path, copy: Path, moved: Relocation) -> None:
    copy.mkdir()
    if source.is_symlink():
        moved.add(source.resolve(), copy)
    for entry in children(source):
        if entry.name == "bin":
            moved.programs(entry, copy / "bin", always_copied="python")
        elif entry.is_symlink() and entry.name == "lib64":
            (copy / "lib64").symlink_to("lib")
        elif entry.name in ("lib", "lib64"):
            _libraries(entry, copy / entry.name, moved)
        elif entry.is_file():
            shutil.copy2(entry, copy / entry.name)
        else:
            (copy / entry.name).symlink_to(entry)


def _bring_environment(folder: Path, found: Path | None, moved: Relocation) -> None:
    """Poetry's is found by the project's path, and `.tox` is not copied."""
    if found and found in managed_environments(folder) and _is_environment(found):
        copy = moved.of(found if is_of_tox(found) else folder / ".venv")
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            moved.add(found, copy)
            _mirror(found, copy, moved)


def _variables(root: Path, moved: Relocation, scratch: Path) -> dict[str, str]:
    """Also mirrors the environments in use that lie outside the project and have it installed."""
    found = {"UV_NO_SYNC": "1"}
    active = os.environ.get("VIRTUAL_ENV", "")
    on_path = (Path(folder).parent for folder in os.get_exec_path())
    for number, folder in enumerate(dict.fromkeys((Path(active), *on_path))):
        is_outside = folder.is_absolute() and moved.text(str(folder)) == str(folder)
        if is_outside and _is_environment(folder) and _has_project(folder, moved):
            copy = scratch / f"environment-{number}"
            moved.add(folder, copy)
            _mirror(folder, copy, moved)
            # One that was passed over in place must be passed over in the copy.
            if folder == Path(active) != find_environment(root, os.environ):
                found["VIRTUAL_ENV"] = active
    hook = scratch / "python"
    hook.mkdir()
    shutil.copyfile(Path(__file__).with_name("sitecustomize.py"), hook / "sitecustomize.py")
    (hook / "places").write_bytes(b"\0".join(map(os.fsencode, (moved.top, moved.of(moved.top)))))
    inherited = moved.text(os.environ.get("PYTHONPATH", ""))
    return found | {"PYTHONPATH": os.pathsep.join(filter(None, (str(hook), inherited)))}


def _has_project(environment: Path, moved: Relocation) -> bool:
    entries = [entry for site in environment.glob("lib/*/site-packages") for entry in children(site)]
    return any(
        _origin(entry, moved.top) or (_is_pointer(entry) and moved.rewritten(entry)) for entry in entries
    )


def _is_pointer(entry: Path) -> bool:
    return entry.suffix in (".pth", ".egg-link") or (entry.suffix == ".py" and entry.name.startswith("_"))


def _libraries(source: Path, copy: Path, moved: Relocation) -> None:
    copy.mkdir()
    for entry in children(source):
        if entry.name == "site-packages":
            _packages(entry, copy / entry.name, moved)
        elif (entry / "site-packages").is_dir():
            _libraries(entry, copy / entry.name, moved)
        else:
            (copy / entry.name).symlink_to(entry)


def _packages(site: Path, copy: Path, moved: Relocation) -> None:
    copy.mkdir()
    entries = [entry for entry in children(site) if entry.name != "__pycache__"]
    for entry in entries:
        if origin := _origin(entry, moved.top):
            _installed(entry, origin, copy, moved)
    for entry in entries:
        if os.path.lexists(copy / entry.name):
            continue
        if entry.is_symlink():
            moved.link(entry, copy / entry.name)
        elif _is_pointer(entry) and entry.is_file():
            moved.file(entry, copy / entry.name)
        else:
            (copy / entry.name).symlink_to(entry)


def snapshots(site: Path, top: Path) -> Iterator[tuple[Path, dict[str, Path]]]:
    """Each distribution that was copied from below `top`: from where, and the source of each file."""
    for entry in site.glob("*.dist-info"):
        if (origin := _origin(entry, top)) and not origin.dir_info.editable:
            yield Path(origin.url), _sources(site, _recorded(entry), Path(origin.url), top)


def _origin(entry: Path, top: Path) -> _Origin | None:
    """Where in the project a distribution was installed from."""
    if entry.suffix == ".dist-info" and (entry / "RECORD").is_file():
        with suppress(OSError, msgspec.MsgspecError):
            origin = msgspec.json.decode((entry / "direct_url.json").read_bytes(), type=_Origin)
            folder = Path(os.path.realpath(unquote(origin.url.removeprefix("file://"))))
            if origin.url.startswith("file://") and folder.is_relative_to(top):
                return _Origin(str(folder), origin.dir_info)
    return None


def _installed(dist_info: Path, origin: _Origin, copy: Path, moved: Relocation) -> None:
    """The project's own distribution is really copied, since a build may install it again.

    Where it was installed as a snapshot, its modules become links to the copy's sources.
    """
    site = dist_info.parent
    paths = _recorded(dist_info)
    for name in {path.partition("/")[0] for path in paths} - {""}:
        # Several distributions may share a namespace package.
        if os.path.lexists(copy / name) or not (site / name).exists():
            continue
        if (site / name).is_symlink():
            moved.link(site / name, copy / name)
        elif (site / name).is_dir():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(site / name, copy / name, ignore=ignore)
        else:
            moved.file(site / name, copy / name)
    sources = {} if origin.dir_info.editable else _sources(site, paths, Path(origin.url), moved.top)
    for path, source in sources.items():
        if (copy / path).parent.resolve().is_relative_to(copy) and (copy / path).is_file():
            (copy / path).unlink()
            (copy / path).symlink_to(moved.of(source))


def _recorded(dist_info: Path) -> list[str]:
    rows = csv.reader((dist_info / "RECORD").read_text(errors="replace").splitlines())
    return [
        row[0] for row in rows if row and not row[0].startswith(("..", "/")) and not row[0].endswith(".pyc")
    ]


def _sources(site: Path, paths: list[str], origin: Path, top: Path) -> dict[str, Path]:
    """Each installed file's source: in a usual place, or else the one file with its name and content."""
    folder = origin if origin.is_dir() else top
    namesakes: dict[str, list[Path]] = {}
    for path in Tree(folder).files:
        namesakes.setdefault(path.rpartition("/")[2], []).append(folder / path)
    found = {}
    for path in paths:
        files = namesakes.get(path.rpartition("/")[2], [])
        usual = [file for home in SOURCE_FOLDERS if (file := folder / home / path) in files]
        with suppress(OSError):
            if not usual and ".dist-info/" not in path and (content := (site / path).read_bytes()):
                same = [file for file in files if file.read_bytes() == content]
                usual = same if len(same) == 1 else []
        if usual:
            found[path] = usual[0]
    return found
