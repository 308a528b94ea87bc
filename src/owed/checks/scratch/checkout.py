"""Makes the copy a repository of its own, which borrows the project's objects and can go back to a commit."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from owed.repo.git import GitError, Repository, is_checkout
from owed.repo.relocation import Relocation, delete

_BORROWED = ("objects", "index", "shallow", "info/exclude")


class Checkout(Repository):
    def share_history(self, copy: Path) -> None:
        """Tests and builds that ask git for the top or the version get the answer that they get in place."""
        asked = [word for name in _BORROWED for word in ("--git-path", name)]
        algorithm, *places = os.fsdecode(self._run("rev-parse", "--show-object-format", *asked)).splitlines()
        objects, *files = (self.top / place for place in places)
        git = copy / ".git"
        for folder in ("objects/info", "refs", "info"):
            (git / folder).mkdir(parents=True)
        (git / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        extension = "" if algorithm == "sha1" else f"[extensions]\nobjectformat = {algorithm}\n"
        (git / "config").write_text(f"[core]\nrepositoryformatversion = {int(bool(extension))}\n{extension}")
        refs = self._run("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
        (git / "packed-refs").write_bytes(refs)
        head = f"ref: {self.branch}" if self.branch else self.head()
        (git / "HEAD").write_text(f"{head}\n")
        for name, file in zip(_BORROWED[1:], files, strict=True):
            with suppress(FileNotFoundError):
                shutil.copyfile(file, git / name)
        for shared in files[0].parent.glob("sharedindex.*"):
            shutil.copyfile(shared, git / shared.name)

    def rewind(self, commit: str, moved: Relocation, own: set[str]) -> Iterator[Path]:
        """Turn the copy of the working tree into one of `commit`. Yields the files that come back."""
        copy = Checkout(moved.of(self.top))
        if not self.commit(commit):
            raise GitError(f"{self.top} lacks the commit {commit[:12]}: run `git fetch` there")
        if not is_checkout(copy.top):
            copy.top.mkdir(parents=True, exist_ok=True)
            self.share_history(copy.top)
        differences = self.differences(commit, staged=False)
        added = [each.path for each in differences if each.letter in "ARCT"]
        prefix = self.top.relative_to(moved.top)
        untracked = [path for path in self.untracked() if path.endswith("/") or str(prefix / path) in own]
        for path in (*added, *untracked):
            _remove(copy.top, path)
        earlier = [each for each in differences if each.letter not in "AC"]
        files = [each.old_path for each in earlier if not each.is_submodule]
        (copy.top / ".git/HEAD").write_text(f"{commit}\n")
        copy._run("-c", "core.fsmonitor=false", "read-tree", commit)
        copy._run("checkout-index", "--force", "-z", "--stdin", paths=files)
        for path in files:
            if (link := copy.top / path).is_symlink():
                target = moved.text(str(link.readlink()))
                link.unlink()
                link.symlink_to(target)
            yield self.top / path
        for module in (each for each in earlier if each.is_submodule):
            if not is_checkout(self.top / module.old_path):
                raise GitError(f"the submodule {module.old_path} of {commit[:12]} is not checked out here")
            yield from Checkout(self.top / module.old_path).rewind(module.old_id, moved, own)


def _remove(top: Path, path: str) -> None:
    """With the folders that it leaves empty, which could be imported as packages."""
    place = top / path
    if place.parent.resolve().is_relative_to(top):
        delete(place)
        with suppress(OSError):
            while (place := place.parent) != top:
                place.rmdir()
