"""Gives the copy a target folder of its own, kept between runs: no altered build reaches the real one."""

import os
import shutil
import time
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from owed.gate.scratch.relocation import Relocation, children
from owed.gate.scratch.slot import Slot, delete
from owed.store.files import state_folder

_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
_MOST_SEEDED_BYTES = 2**31


def is_target(folder: Path) -> bool:
    is_default = folder.name == "target" and folder.with_name("Cargo.toml").exists()
    return is_default or (folder / ".rustc_info.json").exists()


def prepare(root: Path, crates: Sequence[Path], moved: Relocation, slot: Slot) -> dict[str, str]:
    """Returns the variables to set."""
    if not crates and not any((folder / "Cargo.toml").exists() for folder in root.parents):
        return {}
    chosen = _chosen(root, "target-dir", _VARIABLES)
    targets = [chosen] if chosen else [crate / "target" for crate in crates if _is_built_alone(crate, crates)]
    found = {}
    for target in targets:
        kept = _kept(root, target, slot)
        copy = moved.of(target) if target.is_relative_to(moved.top) else kept
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.symlink_to(kept)
        if chosen:
            moved.add(target, copy)
            found = dict.fromkeys(_VARIABLES, str(copy))
    if _chosen(root, "build-dir", ("CARGO_BUILD_BUILD_DIR",)):
        found["CARGO_BUILD_BUILD_DIR"] = str(_kept(root, slot.folder / "build", slot))
    return found


def _is_built_alone(crate: Path, crates: Sequence[Path]) -> bool:
    return (crate / "target").is_dir() or not any(folder in crates for folder in crate.parents)


def _chosen(root: Path, setting: str, variables: Sequence[str]) -> Path | None:
    """The folder that the user chose in place of cargo's default."""
    if value := next(filter(None, map(os.environ.get, variables)), None):
        return Path(os.path.normpath(root / value))
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for folder in (*(each / ".cargo" for each in (root, *root.parents)), home):
        for name in ("config", "config.toml"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                value = tomllib.loads((folder / name).read_text())["build"][setting]
                return Path(os.path.normpath(folder.parent / value))
    return None


def _kept(root: Path, target: Path, slot: Slot) -> Path:
    name = f"{slot.name}-{sha256(os.fsencode(target)).hexdigest()[:8]}"
    try:
        folder = state_folder(root, "builds")
        if folder.resolve() != folder or (folder / name).is_symlink() or not os.access(folder, os.W_OK):
            folder = slot.folder
    except OSError:
        folder = slot.folder
    if not (folder / name).is_dir():
        draft = folder / f"{name}.new"
        delete(draft)
        draft.mkdir()
        try:
            _seed(target, draft)
        except OSError:
            delete(draft)
            draft.mkdir()
        draft.rename(folder / name)
    return folder / name


def _seed(target: Path, kept: Path) -> None:
    """Start from the project's build, which has its dependencies. Its own crates are built again."""
    parts = [
        part
        for profile in children(target)
        if (profile / ".fingerprint").is_dir()
        for part in (profile / ".fingerprint", profile / "build", profile / "deps")
    ]
    files = [Path(folder, name) for part in parts for folder, _, names in os.walk(part) for name in names]
    # Programs are the project's own, and most of the bulk.
    files = [file for file in files if file.suffix or file.parent.name != "deps"]
    statuses = [file.stat() for file in files]
    is_from_the_future = any(status.st_mtime > time.time() for status in statuses)
    if is_from_the_future or sum(status.st_size for status in statuses) > _MOST_SEEDED_BYTES:
        return
    for file in files:
        copy = kept / file.relative_to(target)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)
