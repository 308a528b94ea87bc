"""Cargo's builds. A copy has its own target folder, kept between runs, so the real one is never altered."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from owed.languages.toolchain import Toolchain, Where
from owed.repo.relocation import Relocation, children, delete
from owed.repo.tree import Tree
from owed.state.files import STATE_FOLDER, state_folder

_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
_MOST_SEEDED_BYTES = 2**31


class CargoToolchain(Toolchain):
    folder = "rust"
    suffixes = (".rs", "Cargo.toml")
    works_from_below = True
    programs = ("cargo", "rustc")
    shared_variables = ("CARGO_HOME", "RUSTUP_HOME", "SCCACHE_DIR")
    lock_files = ("Cargo.lock",)
    found_by_name = r".*\.rs|Cargo\.lock|rust-toolchain(?:\.toml)?"

    def installed(self, root: Path, home: Path, programs: Mapping[str, Path]) -> Iterable[Path]:
        rustup = Path(os.environ.get("RUSTUP_HOME") or home / ".rustup")
        folders = [Path(os.environ.get("CARGO_HOME") or home / ".cargo")]
        folders += (each / ".cargo" for each in (root, *root.parents))
        settings = (folder / name for folder in folders for name in ("config", "config.toml"))
        return rustup / "settings.toml", *sorted(rustup.glob("update-hashes/*")), *settings

    def stale_code(self, tree: Tree, tests: Iterable[str]) -> Iterable[tuple[str, str]]:
        from owed.languages.rust.copies import stale_code

        return stale_code(tree, tests)

    def manages(self, folder: Path, where: Where) -> bool:
        if where == "above":
            return folder.name == "target" and not folder.is_symlink()
        is_default = folder.name == "target" and folder.with_name("Cargo.toml").exists()
        return where == "ignored" and (is_default or (folder / ".rustc_info.json").exists())

    @contextmanager
    def set_up_copy(
        self, tree: Tree, files: Iterable[str], moved: Relocation, scratch: Path
    ) -> Iterator[dict[str, str]]:
        crates = [(moved.top / path).parent for path in files if f"/{path}".endswith("/Cargo.toml")]
        root = tree.root
        found: dict[str, str] = {}
        if not crates and not any((folder / "Cargo.toml").exists() for folder in root.parents):
            yield found
            return
        chosen = _chosen(root, "target-dir", _VARIABLES)
        targets = (
            [chosen] if chosen else [crate / "target" for crate in crates if _is_built_alone(crate, crates)]
        )
        # A build that came with the branch is not trusted.
        may_keep = not any(path.startswith(f"{STATE_FOLDER}/") for path in tree.files)
        with ExitStack() as stack:
            for target in targets:
                copy = moved.of(target) if target.is_relative_to(moved.top) else scratch / "target"
                if not os.path.lexists(copy):
                    stack.enter_context(_kept_build(target, copy, root if may_keep else None))
                if chosen:
                    moved.add(target, copy)
                    found = dict.fromkeys(_VARIABLES, str(copy))
            if _chosen(root, "build-dir", ("CARGO_BUILD_BUILD_DIR",)):
                found["CARGO_BUILD_BUILD_DIR"] = str(scratch / "build")
            yield found

    def future_entry_point(self, root: Path, paths: Sequence[str]) -> str | None:
        return "src/main.rs" if any(path.startswith("target/") for path in paths) else None


TOOLCHAIN = CargoToolchain()


def _is_built_alone(crate: Path, crates: Sequence[Path]) -> bool:
    return (crate / "target").is_dir() or not any(folder in crates for folder in crate.parents)


def _chosen(root: Path, setting: str, variables: Sequence[str]) -> Path | None:
    """The folder that the user chose in place of cargo's default."""
    import tomllib  # Slow to load, and every run imports this module.

    if value := next(filter(None, map(os.environ.get, variables)), None):
        return Path(os.path.normpath(root / value))
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for folder in (*(each / ".cargo" for each in (root, *root.parents)), home):
        for name in ("config", "config.toml"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                value = tomllib.loads((folder / name).read_text())["build"][setting]
                return Path(os.path.normpath(folder.parent / value))
    return None


@contextmanager
def _kept_build(target: Path, copy: Path, root: Path | None) -> Iterator[None]:
    """The last copy's build moves in and out again, where one file system holds both places.

    A link would not do: cases run with `.owed/` hidden.
    """
    name = sha256(os.fsencode(target)).hexdigest()[:12]
    copy.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        if root and not (kept := root / STATE_FOLDER / "builds" / name).is_symlink():
            kept.rename(copy)
    # The last build may have been of altered code. Cargo links a program here again whenever it builds.
    for profile in copy.glob("*/.fingerprint"):
        for program in filter(Path.is_file, children(profile.parent)):
            program.unlink()
    if not copy.exists():
        try:
            _seed(target, copy)
        except OSError:
            delete(copy)
    yield
    with suppress(OSError):
        if root and copy.exists():
            copy.rename(state_folder(root, "builds") / name)


def _seed(target: Path, folder: Path) -> None:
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
        copy = folder / file.relative_to(target)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)
