"""The folder that holds a copy. Its name is the same in every run, because build caches go by path."""

import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from owed.errors import OwedError
from owed.repo.relocation import delete


@contextmanager
def claim(project: Path) -> Iterator[Path]:
    """An empty folder that no other run uses. What a killed run left is cleared away."""
    with _private_folder(project) as copies:
        for number in count():
            name = f"{sha256(os.fsencode(project)).hexdigest()[:8]}-{number}"
            with _locked(copies / name) as is_ours:
                if not is_ours:
                    continue
                _delete_abandoned(copies)
                try:
                    for left in (copies / name).iterdir():
                        delete(left)
                    yield copies / name
                finally:
                    with suppress(OSError):
                        delete(copies / name)
                return


@contextmanager
def _private_folder(project: Path) -> Iterator[Path]:
    folders = (Path(each).resolve() for each in (tempfile.gettempdir(), "/tmp", "/var/tmp"))
    temporary = next((each for each in folders if not each.is_relative_to(project)), None)
    if temporary is None:
        raise OwedError("no-copy", f"there is no temporary folder outside {project}: set TMPDIR to one")
    copies = temporary / f"owed-copies-{os.getuid()}"
    with suppress(FileExistsError):
        copies.mkdir(mode=0o700)
    status = copies.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
        yield copies
    else:
        with tempfile.TemporaryDirectory(prefix="owed-copies-", dir=temporary) as private:
            yield Path(private)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    folder.mkdir(exist_ok=True)
    try:
        handle = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Its last holder may have removed it just before the lock was had.
            is_ours = os.path.samestat(os.fstat(handle), folder.stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        yield is_ours
    finally:
        os.close(handle)


def _delete_abandoned(copies: Path) -> None:
    for folder in copies.iterdir():
        with suppress(OSError), _locked(folder) as is_abandoned:
            if is_abandoned:
                delete(folder)
