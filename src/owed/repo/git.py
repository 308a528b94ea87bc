"""The one module that talks to git. Paths are relative to the repository's top, and never quoted."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from owed import process
from owed.errors import OwedError
from owed.repo.byproducts import Caches

_TIMEOUT = 300
_LARGEST_MOVE = 8 * 2**20
_PLAIN_FILE = ("H 100644", "H 100755")
_SUBMODULE = "160000"

# Spelled out, so that no setting of the repository can hide a change.
_SETTINGS = ("--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=true")
_STRICT = ("-c", "core.fileMode=true", "-c", "core.trustctime=true", "-c", "core.checkStat=default")
_DIFF = ("diff", "-z", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")


class GitError(OwedError):
    def __init__(self, message: str) -> None:
        super().__init__("git", message)


class Difference(Struct, frozen=True):
    """One entry of a diff. `old_path` is `path`, unless the file was renamed."""

    letter: str
    path: str
    old_path: str
    old_id: str
    new_id: str
    is_submodule: bool


class Listing(Struct, frozen=True):
    unchanged: dict[str, str]
    """Plain files that are as the index has them, with their mode and blob id: `100644 e69de29...`."""
    doubtful: set[str]
    """Tracked paths of which only the disk can tell: a link, a submodule, a file that changed."""
    untracked: list[str]


class Snapshot(Struct, frozen=True):
    tree: str
    """The id of the tree that a commit of the files on disk would have."""
    entries: frozenset[str]


def is_checkout(folder: Path) -> bool:
    """In a worktree or a submodule, `.git` is a file."""
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists()


def is_worktree(folder: Path) -> bool:
    """Whether `git worktree add` made it. Inside a project, it is another branch and not part of this one."""
    try:
        target = (folder / ".git").read_bytes().removeprefix(b"gitdir:").strip()
        return (folder / os.fsdecode(target) / "commondir").is_file()
    except (OSError, ValueError):
        return False


def find_repository(folder: Path) -> "Repository | None":
    """The repository that versions `folder`. One that ignores the folder does not."""
    top = next((above for above in (folder, *folder.parents) if is_checkout(above)), None)
    if top is None:
        return None
    repository = Repository(top)
    return None if top != folder and repository.ignores(folder) else repository


class Repository:
    def __init__(self, top: Path, index: Path | None = None, objects: Path | None = None) -> None:
        self.top = top
        self._index, self._objects = index, objects

    def ignores(self, folder: Path) -> bool:
        return self._try("check-ignore", "--quiet", f"./{folder.relative_to(self.top)}").ok

    def commit(self, revision: str) -> str | None:
        """The full id of a commit, or `None` if there is no such commit here."""
        if revision.startswith("-"):
            return None
        found = self._try("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")
        return found.stdout.decode().strip() if found.ok else None

    def head(self) -> str:
        """What to compare with: HEAD, or the empty tree before the first commit."""
        if commit := self.commit("HEAD"):
            return commit
        # A repository that git refuses, such as another user's, must not pass for one with no commit.
        self._run("rev-parse", "--git-dir")
        return self._run("hash-object", "-t", "tree", os.devnull).decode().strip()

    @cached_property
    def branch(self) -> str | None:
        """The full name of the branch that is checked out, if one is."""
        found = self._try("symbolic-ref", "--quiet", "HEAD")
        return found.stdout.decode(errors="replace").strip() if found.ok else None

    def builds_on(self, branch: str) -> bool:
        """Whether HEAD is that branch, given by its full name, or holds all its commits."""
        return branch == self.branch or self._try("merge-base", "--is-ancestor", "--", branch, "HEAD").ok

    def merge_base(self, revision: str) -> str:
        """The commit at which HEAD left `revision`."""
        self._refuse_ambiguous(revision)
        commit = self.commit(revision)
        if commit and (found := self._try("merge-base", commit, "HEAD")).ok:
            return found.stdout.decode().strip()
        problem = "shares no history with HEAD" if commit else "is not a commit"
        fix = "Name the branch that this work started from (`git branch --all`), or `git fetch` it first"
        if self._run("rev-parse", "--is-shallow-repository").strip() == b"true":
            fix = (
                "This is a shallow clone: run `git fetch --unshallow origin "
                "'+refs/heads/*:refs/remotes/origin/*'`, or set `fetch-depth: 0` on actions/checkout"
            )
        elif not commit and self.commit(f"origin/{revision}"):
            fix = f"Use `--base origin/{revision}`"
        raise GitError(f"--base: `{revision}` {problem} in {self.top}. {fix}.")

    def _refuse_ambiguous(self, revision: str) -> None:
        """Git prefers a tag to a branch, and either of them to a remote's branch or a short id."""
        name = re.split(r"[~^]|@\{", revision)[0]
        if re.fullmatch(r"HEAD|@?|[0-9a-f]{40,}|(?:-|refs/).*", name):
            return
        wanted = [f"refs/{kind}{name}" for kind in ("", "tags/", "heads/", "remotes/")]
        wanted.append(f"refs/remotes/{name}/HEAD")
        rows = self._run("for-each-ref", "--format=%(refname)", *wanted).splitlines()
        meanings = [each for each in map(os.fsdecode, rows) if each in wanted]
        if meanings and re.fullmatch(r"[0-9a-f]{4,}", name):
            meanings += self._run("rev-parse", f"--disambiguate={name}").decode().split()
        if len(meanings) > 1 and len(set(map(self.commit, meanings)) - {None}) > 1:
            raise GitError(
                f"--base: `{name}` is ambiguous in {self.top}: it may be {' or '.join(meanings)}. "
                "Give the full name, or delete the one that should not be there."
            )

    def default_branch(self) -> str:
        """Its name, or `HEAD` where that is the branch that is checked out."""
        target = self._try("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD").stdout
        remote = os.fsdecode(target).strip().removeprefix("refs/remotes/")
        for name in filter(None, (remote, "main", "master", "origin/main", "origin/master")):
            if self.commit(name):
                return "HEAD" if self.branch == f"refs/heads/{name.removeprefix('origin/')}" else name
        if self.branch and len(self._run("for-each-ref", "refs/heads").splitlines()) == 1:
            return "HEAD"
        raise GitError(f"{self.top} has no origin/HEAD, main or master. Name the base: `--base BRANCH`.")

    def branch_point(self) -> str:
        """Where HEAD left the default branch, as far as one can tell without being told its name."""
        for trunk in ("refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD"):
            if (found := self._try("merge-base", trunk, "HEAD")).ok:
                return found.stdout.decode().strip()
        return self.head()

    def hooks_folder(self) -> Path:
        """Where git looks, in a worktree and under `core.hooksPath` too."""
        found = os.fsdecode(self._run("rev-parse", "--git-path", "hooks")).removesuffix("\n")
        return (self.top / found).resolve()

    def content(self, name: str) -> bytes | None:
        """A blob, by its id or as `COMMIT:PATH`."""
        found = self._try("cat-file", "blob", name)
        return found.stdout if found.ok else None

    def sizes(self, blobs: Sequence[str]) -> dict[str, int]:
        """-1 for one that is not here, as in a partial clone."""
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        rows = self._run("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=asked).splitlines()
        return {blob: int(row) if row.isdigit() else -1 for blob, row in zip(blobs, rows, strict=True)}

    @cached_property
    def converts_by_setting(self) -> bool:
        """Whether git may convert files though no `.gitattributes` says so."""
        settings = self._try("config", "--get-regexp", r"^core\.(autocrlf|attributesfile)$").stdout
        home = Path(os.environ.get("XDG_CONFIG_HOME") or f"{os.environ.get('HOME')}/.config")
        local = self.top / os.fsdecode(self._run("rev-parse", "--git-path", "info/attributes"))[:-1]
        is_set = any(not line.endswith(b" false") for line in settings.splitlines())
        return is_set or any(map(os.path.exists, (local, home / "git/attributes")))

    def last_to_change(self, commit: str, path: str, text: str, *, first_parent: bool = False) -> str:
        """The latest commit, up to `commit`, that added `text` to the file or removed it. Empty if none."""
        options = ["-1", "--format=%H", "-s", "--text", "--no-textconv", "--no-show-signature", f"-S{text}"]
        options += ["--first-parent", "-m"] * first_parent
        return self._run("log", *options, commit, "--", f":(literal){path}").decode().strip()

    def author(self) -> str | None:
        """Who a commit made now would be by: `Name <address>`."""
        found = self._try("var", "GIT_AUTHOR_IDENT")
        return found.stdout.decode(errors="replace").rsplit(" ", 2)[0] if found.ok else None

    def paths_in(self, commit: str, folder: str) -> list[str]:
        return _fields(self._run("ls-tree", "-r", "-z", "--name-only", commit, "--", f"./{folder}"))

    def entries_in(self, commit: str) -> dict[str, tuple[str, str]]:
        """The mode and id of each file, link and submodule of a commit, by path."""
        rows = (row.partition("\t") for row in _fields(self._run("ls-tree", "-r", "-z", commit)))
        return {path: (header[:6], header.rpartition(" ")[2]) for header, _, path in rows}

    def listing(self, folder: Path) -> Listing:
        """What is tracked, or untracked and not ignored, relative to `folder`."""
        options = ("-z", "-v", "--stage", "--cached", "--modified", "--others", "--exclude-standard")
        unchanged, doubtful, untracked = {}, set(), []
        for entry in _fields(self._run(*_STRICT, "-C", str(folder), "ls-files", *options)):
            header, _, path = entry.partition("\t")
            if header.startswith(_PLAIN_FILE):
                unchanged[path] = header[2:-2]
            elif entry[0] == "?":
                if not (entry.endswith("/") and is_worktree(folder / entry[2:])):
                    untracked.append(entry[2:].rstrip("/"))
            else:
                doubtful.add(path)
        # A file that changed is listed twice.
        for path in doubtful:
            unchanged.pop(path, None)
        return Listing(unchanged, doubtful, untracked)

    def holding(self, folder: Path, text: str) -> list[str]:
        """The tracked files that contain `text`, relative to `folder`."""
        options = ("-z", "-l", "-F", "--no-color", "--no-full-name", "--no-recurse-submodules")
        found = self._try("-C", str(folder), "grep", *options, "-e", text)
        if not found.ok and found.stderr:
            raise GitError(f"git cannot search {folder}: {found.stderr.decode(errors='replace').strip()}")
        return _fields(found.stdout)

    def untracked(self) -> list[str]:
        """A repository inside this one comes as its folder, with a closing `/`."""
        paths = _fields(self._run("ls-files", "-z", "--others", "--exclude-standard"))
        return [path for path in paths if not (path.endswith("/") and is_worktree(self.top / path))]

    def ignored_in(self, folder: Path) -> list[str]:
        """The untracked files that `git add` would pass over, relative to `folder`."""
        options = ("-z", "--others", "--ignored", "--exclude-standard")
        return _fields(self._run("-C", str(folder), "ls-files", *options))

    def tracks(self, file: Path) -> bool:
        return bool(self._run("ls-files", "--", f":(literal){file.relative_to(self.top)}"))

    def snapshot(self, overlook: Callable[[str], bool]) -> Snapshot:
        """The files on disk, less the untracked ones to `overlook`.

        Each is read anew, whatever the index says of it, and nothing is written to the repository.
        """
        import tempfile

        rows = (row.partition("\t") for row in _fields(self._run("ls-files", "-z", "--stage")))
        tracked = {path: header.split() for header, _, path in rows}
        new = (path.rstrip("/") for path in self.untracked() if not overlook(path))
        files, links = [], []
        for path in (*tracked, *new):
            place = self.top / path
            if place.is_symlink() or place.is_file():
                files.append(path)
            elif is_checkout(place):
                links.append(f"{_SUBMODULE} {Repository(place)._unchanged_head()}\t{path}")
            elif place.is_dir() and path in tracked and tracked[path][0] == _SUBMODULE:
                links.append(f"{_SUBMODULE} {tracked[path][1]}\t{path}")
        with tempfile.TemporaryDirectory(prefix="owed-tree-") as scratch:
            copy = Repository(self.top, Path(scratch, "index"), Path(scratch))
            update = (*_STRICT, "-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "update-index")
            copy._run(*update, "--add", "--info-only", "-z", "--stdin", paths=files)
            copy._run(*update, "-z", "--index-info", paths=links)
            tree = copy._run("-c", "core.splitIndex=false", "write-tree", "--missing-ok").decode().strip()
            return Snapshot(tree, frozenset(_fields(copy._run("ls-files", "-z", "--stage"))))

    def _unchanged_head(self) -> str:
        """A tree names a repository inside it by a commit alone, which must then be what is on disk."""
        head, caches = self.commit("HEAD"), Caches(self.top)
        if not head or self.differences(head, staged=False) or not all(map(caches.covers, self.untracked())):
            raise GitError(f"no git tree can name the uncommitted work in {self.top}. Commit it there first.")
        return head

    def differences(self, commit: str, *, staged: bool) -> list[Difference]:
        """How the index, or else the tracked files on disk, differ from a commit."""
        fields = iter(self._diff(commit, staged, "--raw", "--no-abbrev"))
        found = []
        for header in fields:
            old_mode, new_mode, old_id, new_id, status = header[1:].split()
            old_path = next(fields)
            path = next(fields) if status[0] in "RC" else old_path
            is_submodule = _SUBMODULE in (old_mode, new_mode)
            found.append(Difference(status[0], path, old_path, old_id, new_id, is_submodule))
        return found

    def unstaged_moves(self, commit: str, untracked: Sequence[str]) -> dict[str, str]:
        """For each deleted path, the one of `untracked` (absolute paths) that has its very content."""
        deleted = {
            each.old_id: each.path for each in self.differences(commit, staged=False) if each.letter == "D"
        }
        algorithm = "sha1" if len(commit) == 40 else "sha256"
        moves = {}
        for place in untracked:
            if old := deleted.pop(_blob_id(Path(place), algorithm), None):
                moves[old] = place
        return moves

    def line_counts(self, commit: str, *, staged: bool) -> dict[str, tuple[int, int]]:
        """Lines added and deleted, by new path, for the files that git takes for text."""
        fields = iter(self._diff(commit, staged, "--numstat", "--diff-algorithm=myers"))
        counts = {}
        for entry in fields:
            added, deleted, path = entry.split("\t", 2)
            if not path:
                _, path = next(fields), next(fields)
            if added != "-":
                counts[path] = (int(added), int(deleted))
        return counts

    def _diff(self, commit: str, staged: bool, *options: str) -> list[str]:
        if staged:
            return _fields(self._run(*_DIFF, *options, "--cached", commit, "--"))
        with self._overlooking_nothing() as repository:
            return _fields(repository._run(*_DIFF, *options, commit, "--"))

    @contextmanager
    def _overlooking_nothing(self) -> Iterator["Repository"]:
        """This repository, with a copy of its index if the real one tells git to overlook files."""
        entries = [entry for entry in _fields(self._run("ls-files", "-z", "-v")) if entry[0] != "H"]
        assumed = [entry[2:] for entry in entries if entry[0].islower()]
        skipped = [entry[2:] for entry in entries if entry[0] in "Ss"]
        if skipped and self._try("config", "--bool", "core.sparseCheckout").stdout.strip() == b"true":
            skipped = [path for path in skipped if os.path.lexists(self.top / path)]
        if not assumed and not skipped:
            yield self
            return
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory(prefix="owed-index-") as scratch:
            index = Path(scratch, "index")
            shutil.copy2(self._own_index or self._git_folder / "index", index)
            copy = Repository(self.top, index)
            for flag, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
                copy._run("update-index", flag, "-z", "--stdin", paths=paths)
            yield copy

    @cached_property
    def _git_folder(self) -> Path:
        found = Repository(self.top, Path(os.devnull))._run("rev-parse", "--absolute-git-dir")
        return Path(os.fsdecode(found).removesuffix("\n")).resolve()

    @cached_property
    def _own_index(self) -> Path | None:
        """`git commit --all` stages into a temporary index, and names it to its hooks alone."""
        if self._index or not (named := os.environ.get("GIT_INDEX_FILE")):
            return self._index
        index = Path(named).resolve()
        return index if index.parent == self._git_folder else None

    def _try(self, *arguments: str, paths: Sequence[str] = (), stdin: bytes = b"") -> process.Finished:
        env = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
        # No child inherits a hook's variables, so the index is named on the command line.
        index = ("env", f"GIT_INDEX_FILE={self._own_index}") if self._own_index else ()
        store = ("env", f"GIT_OBJECT_DIRECTORY={self._objects}") if self._objects else ()
        stdin += b"".join(os.fsencode(path) + b"\0" for path in paths)
        try:
            argv = (*index, *store, "git", *_SETTINGS, *arguments)
            return process.run(
                argv, cwd=self.top, timeout=_TIMEOUT, env=env, stdin=stdin, limit=None, keeper=False
            )
        except process.CannotStartError as error:
            raise GitError(f"{self.top} is a git repository, but {error.message}. Install git.") from error

    def _run(self, *arguments: str, paths: Sequence[str] = (), stdin: bytes = b"") -> bytes:
        finished = self._try(*arguments, paths=paths, stdin=stdin)
        if not finished.ok:
            said = " ".join(finished.stderr.decode(errors="replace").split()) or "it gave no answer"
            raise GitError(f"git cannot read the repository at {self.top}: {said}")
        return finished.stdout


def _blob_id(file: Path, algorithm: str) -> str:
    """Empty for what is not worth comparing: a link, an empty or huge file, one that cannot be read."""
    import hashlib

    try:
        if file.is_symlink() or not 0 < file.stat().st_size < _LARGEST_MOVE:
            return ""
        content = file.read_bytes()
    except OSError:
        return ""
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(content), content)).hexdigest()


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
