"""A virtual environment that has the same packages, but the copy wherever it had the project."""

import csv
import os
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from owed.checks.scratch.relocation import Relocation, children
from owed.languages.python.environment import find_environment
from owed.repo.tree import Tree


class _Folder(Struct, frozen=True):
    editable: bool = False


class _Origin(Struct, frozen=True):
    url: str
    dir_info: _Folder = _Folder()


def is_environment(folder: Path) -> bool:
    return os.path.lexists(folder / "pyvenv.cfg") and os.path.lexists(folder / "bin" / "python")


def mirror(source: Path, copy: Path, moved: Relocation) -> None:
    copy.mkdir()
    if source.is_symlink():
        moved.add(source.resolve(), copy)
    for entry in children(source):
        if entry.name == "bin":
            _programs(entry, copy / "bin", moved)
        elif entry.is_symlink() and entry.name == "lib64":
            (copy / "lib64").symlink_to("lib")
        elif entry.name in ("lib", "lib64"):
            _libraries(entry, copy / entry.name, moved)
        elif entry.is_file():
            shutil.copy2(entry, copy / entry.name)
        else:
            (copy / entry.name).symlink_to(entry)


def variables(root: Path, moved: Relocation, workshop: Path) -> dict[str, str]:
    """Also mirrors the environments in use that lie outside the project and have it installed."""
    found = {"UV_NO_SYNC": "1"}
    active = os.environ.get("VIRTUAL_ENV", "")
    on_path = (Path(folder).parent for folder in os.get_exec_path())
    for number, folder in enumerate(dict.fromkeys((Path(active), *on_path))):
        is_outside = folder.is_absolute() and moved.text(str(folder)) == str(folder)
        if is_outside and is_environment(folder) and _has_project(folder, moved):
            copy = workshop / f"environment-{number}"
            moved.add(folder, copy)
            mirror(folder, copy, moved)
            # One that was passed over in place must be passed over in the copy.
            if folder == Path(active) != find_environment(root, os.environ):
                found["VIRTUAL_ENV"] = active
    hook = workshop / "python"
    hook.mkdir()
    shutil.copyfile(Path(__file__).with_name("python_hook.py"), hook / "sitecustomize.py")
    (hook / "places").write_bytes(b"\0".join(map(os.fsencode, (moved.top, moved.of(moved.top)))))
    inherited = moved.text(os.environ.get("PYTHONPATH", ""))
    return found | {"PYTHONPATH": os.pathsep.join(filter(None, (str(hook), inherited)))}


def _has_project(environment: Path, moved: Relocation) -> bool:
    entries = [entry for site in environment.glob("lib/*/site-packages") for entry in children(site)]
    return any(_origin(entry, moved) or (_is_pointer(entry) and moved.rewritten(entry)) for entry in entries)


def _is_pointer(entry: Path) -> bool:
    return entry.suffix in (".pth", ".egg-link") or (entry.suffix == ".py" and entry.name.startswith("_"))


def _programs(source: Path, copy: Path, moved: Relocation) -> None:
    copy.mkdir()
    for program in children(source):
        if program.is_symlink():
            (copy / program.name).symlink_to(moved.text(str(program.readlink())))
        elif program.is_file() and (program.name.startswith("python") or moved.rewritten(program)):
            moved.file(program, copy / program.name)
        else:
            (copy / program.name).symlink_to(program)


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
        if origin := _origin(entry, moved):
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


def _origin(entry: Path, moved: Relocation) -> _Origin | None:
    """Where in the project a distribution was installed from."""
    if entry.suffix == ".dist-info" and (entry / "RECORD").is_file():
        with suppress(OSError, msgspec.MsgspecError):
            origin = msgspec.json.decode((entry / "direct_url.json").read_bytes(), type=_Origin)
            folder = Path(os.path.realpath(unquote(origin.url.removeprefix("file://"))))
            if origin.url.startswith("file://") and folder.is_relative_to(moved.top):
                return _Origin(str(folder), origin.dir_info)
    return None


def _installed(notes: Path, origin: _Origin, copy: Path, moved: Relocation) -> None:
    """The project's own distribution is really copied, since a build may install it again.

    Where it was installed as a snapshot, its modules become links to the copy's sources.
    """
    site = notes.parent
    rows = csv.reader((notes / "RECORD").read_text(errors="replace").splitlines())
    paths = [
        row[0] for row in rows if row and not row[0].startswith(("..", "/")) and not row[0].endswith(".pyc")
    ]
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


def _sources(site: Path, paths: list[str], origin: Path, top: Path) -> dict[str, Path]:
    """Each installed file's source: in a usual place, or else the one file with its name and content."""
    folder = origin if origin.is_dir() else top
    namesakes: dict[str, list[Path]] = {}
    for path in Tree(folder).files:
        namesakes.setdefault(path.rpartition("/")[2], []).append(folder / path)
    found = {}
    for path in paths:
        files = namesakes.get(path.rpartition("/")[2], [])
        usual = [file for home in ("src", "", "lib", "python") if (file := folder / home / path) in files]
        with suppress(OSError):
            if not usual and ".dist-info/" not in path and (content := (site / path).read_bytes()):
                same = [file for file in files if file.read_bytes() == content]
                usual = same if len(same) == 1 else []
        if usual:
            found[path] = usual[0]
    return found
