"""What tools leave in a project when they run, as opposed to what somebody wrote."""

from pathlib import Path

_CACHES = frozenset(
    {".git", ".jj", ".hg", ".owed", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}
    | {".import_linter_cache", ".tox", ".nox", ".venv", ".nyc_output", "node_modules"}
)
# Names that source folders have too, with a file that shows a tool's hand.
_MARKED = {
    "target": ("../Cargo.toml", "../pom.xml", ".rustc_info.json"),
    "venv": ("pyvenv.cfg",),
    "env": ("pyvenv.cfg",),
    "htmlcov": ("status.json",),
    "coverage": ("lcov.info", "coverage-final.json"),
    ".gradle": ("../build.gradle", "../build.gradle.kts"),
}
_CACHE_FILES = (".pyc", "/.coverage", "/.DS_Store", "/.eslintcache", "/.agent-spec/pending-ai-requests.json")
_MANIFESTS = {
    "Cargo.lock": "Cargo.toml",
    "go.sum": "go.mod",
    "go.work.sum": "go.work",
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock"), "pyproject.toml"),
    **dict.fromkeys(("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"), "package.json"),
}


class Caches:
    """Tells tools' caches and build output below a folder, looking at each folder once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders = {"": False}

    def covers(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in _CACHES or f"/{path}".endswith(_CACHE_FILES) or self.covers_folder(folder)

    def covers_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            parent, _, name = folder.rpartition("/")
            self._folders[folder] = (
                self.covers_folder(parent)
                or name in _CACHES
                or f"/{folder}".endswith((".egg-info", "/.agent-spec/runs"))
                or any((self._root / folder / marker).exists() for marker in _MARKED.get(name, ()))
            )
        return self._folders[folder]


def is_made_by_a_run(file: Path) -> bool:
    """Whether a new file is one that running the tests creates, and `git add --all` then sweeps up."""
    if manifest := _MANIFESTS.get(file.name):
        return file.with_name(manifest).exists()
    if file.parent.parts[-2:] == (".agent-spec", "runs"):
        return file.name == ".gitignore" or (file.suffix == ".json" and file.name.partition("-")[0].isdigit())
    return file.suffix == ".pyc" and file.parent.name == "__pycache__"
