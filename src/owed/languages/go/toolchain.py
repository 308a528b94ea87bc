"""Go keeps its packages and builds outside the project, by content, so a copy needs little."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from owed.languages.toolchain import Toolchain
from owed.repo.tree import Tree


class GoToolchain(Toolchain):
    folder = "go"
    suffixes = (".go",)
    programs = ("go",)
    missing_package = ("could not import",)
    shared_variables = ("GOROOT", "GOCACHE", "GOMODCACHE")
    lock_files = ("go.sum", "go.work.sum")
    files_with_paths = ("go.work",)
    found_by_name = r".*\.go|go\.work"

    def installed(self, root: Path, home: Path, programs: Mapping[str, Path]) -> Iterable[Path]:
        """Modules go by `go.sum`. What is left is what `go env -w` writes, and a workspace further up."""
        settings = (home / folder / "go/env" for folder in (".config", "Library/Application Support"))
        return *settings, *(folder / "go.work" for folder in root.parents)

    def stale_code(self, tree: Tree, tests: Iterable[str]) -> Iterable[tuple[str, str]]:
        from owed.languages.go.copies import stale_code

        return stale_code(tree, tests)

    def future_entry_point(self, root: Path, paths: Sequence[str]) -> str | None:
        return "main.go" if paths and (root / "go.mod").is_file() and not any(root.glob("**/*.go")) else None


TOOLCHAIN = GoToolchain()
