"""Reads a folder. No link is followed, and nothing but a regular file is opened."""

import os
import stat
from functools import partial
from hashlib import sha256
from operator import attrgetter

from owed.compare.artifacts.inventory import CHUNK_BYTES, FOLDER, ROOT, Collector, Entry

# The last two guard against a file that turns into a link or a pipe after it was listed.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
# What git and owed keep about a checkout is no part of it. At any depth, for submodules.
_BOOKKEEPING = (".git", ".owed")


def read_folder(root: str, found: Collector) -> None:
    """Raises `OSError` only for the root."""
    found.entries[ROOT] = FOLDER
    is_checkout = any(map(os.path.isfile, (f"{root}/.git", f"{root}/.git/HEAD")))
    if is_checkout:
        found.notes.append("in this checkout, .git and .owed are left out. To compare one, name it as a side")
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            pending += _read_level(root, prefix, found, is_checkout=is_checkout)
        except OSError as error:
            if not prefix:
                raise
            found.entries[prefix[:-1]] = Entry("directory", unread=f"cannot be listed: {error.strerror}")
            found.gaps.append(f"{prefix} cannot be listed: {error.strerror}")


def _read_level(root: str, prefix: str, found: Collector, *, is_checkout: bool) -> list[str]:
    below = []
    entries = found.entries
    folder = os.open(f"{root}/{prefix}", os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(folder) as listing:
            # Sorted, so that a limit cuts two equal trees at the same place.
            items = sorted(listing, key=attrgetter("name"))
        for item in items:
            if is_checkout and item.name in _BOOKKEEPING:
                continue
            path = prefix + item.name
            try:
                if item.is_file(follow_symlinks=False):
                    entries[path] = _file(item.name, folder, found)
                elif item.is_dir(follow_symlinks=False):
                    found.count()
                    entries[path] = FOLDER
                    below.append(f"{path}/")
                else:
                    found.count()
                    entries[path] = _special(item, folder)
            except OSError as error:
                found.count()
                entries[path] = Entry("file", unread=f"cannot be read: {error.strerror}")
    finally:
        os.close(folder)
    return below


def _file(name: str, folder: int, found: Collector) -> Entry:
    file = os.open(name, _READ, dir_fd=folder)
    try:
        status = os.fstat(file)
        size, executable = status.st_size, status.st_mode & stat.S_IXUSR != 0
        if size < CHUNK_BYTES:
            # Asking for one byte more finds the end without a second call.
            content = os.read(file, size + 1)
            if len(content) == size:
                found.count(size)
                return Entry("file", sha256(content).hexdigest(), size, executable)
            os.lseek(file, 0, os.SEEK_SET)
        found.count()
        return found.file(partial(os.read, file), executable=executable)
    finally:
        os.close(file)


def _special(item: os.DirEntry[str], folder: int) -> Entry:
    status = item.stat(follow_symlinks=False)
    mode = status.st_mode
    if stat.S_ISLNK(mode):
        return Entry("symlink", target=os.readlink(item.name, dir_fd=folder))
    if stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
        return device(os.major(status.st_rdev), os.minor(status.st_rdev), block=stat.S_ISBLK(mode))
    return Entry("fifo" if stat.S_ISFIFO(mode) else "socket")


def device(major: int, minor: int, *, block: bool) -> Entry:
    return Entry("device", target=f"{'block' if block else 'character'} {major}:{minor}")
