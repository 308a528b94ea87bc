"""Lists what a folder, an archive or a single file holds. Content decides the kind before the name does."""

import os
import re
import stat
from functools import partial
from hashlib import sha256
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from owed.compare.artifacts.inventory import (
    CHUNK_BYTES,
    FOLDER,
    ROOT,
    Collector,
    FileInfo,
    Inventory,
    LimitError,
    Limits,
    device,
)
from owed.errors import OwedError

_BLOCK = 512
_COMPRESSIONS = {"gzip": rb"\x1f\x8b\x08", "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)", "xz": rb"\xfd7zXZ\x00"}
_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_NAMES = (".zip", ".whl", ".jar", ".war", ".pyz")
_TAR_NAMES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_UNOPENED_MARKS = (b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a", b"!<arch>\n")
# The last two guard against a file that turns into a link or a pipe after it was listed.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
# What git and owed keep about a checkout is no part of it. At any depth, for submodules.
_BOOKKEEPING = (".git", ".owed")


def scan(path: Path, limits: Limits) -> Inventory:
    found = Collector(limits)
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            try:
                read_folder(str(path), found)
            except LimitError as limit:
                found.stop(str(limit))
            return found.finish(str(path), "directory")
        if stat.S_ISREG(mode):
            with path.open("rb") as file:
                return _scan_file(path, file, found)
        cause = "it is a pipe, a socket or a device"
    except OSError as error:
        cause = error.strerror or str(error)
    except ValueError:
        cause = "no file can have this name"
    raise OwedError("unreadable-file", f"cannot read {path}: {cause}. Name a folder, a file or an archive.")


def _scan_file(path: Path, file: BinaryIO, found: Collector) -> Inventory:
    from owed.compare.artifacts import archives

    name, head = path.name.lower(), file.read(_BLOCK)
    container = "file"
    try:
        # A tar starts with a member's name, which may look like any mark.
        is_tar = archives.is_header(head)
        if not is_tar and (head.startswith(_ZIP_MARKS) or name.endswith(_ZIP_NAMES)):
            container = "zip"
            archives.read_zip(file, found)
            return found.finish(str(path), container)
        marks = (kind for kind, mark in _COMPRESSIONS.items() if re.match(mark, head))
        compression = None if is_tar else next(marks, None)
        container = compression or container
        if name.endswith(_TAR_NAMES) or archives.is_header(archives.expanded(file, compression).read(_BLOCK)):
            container = f"tar+{compression}" if compression else "tar"
            archives.read_tar(archives.expanded(file, compression), found)
        else:
            executable = bool(os.fstat(file.fileno()).st_mode & stat.S_IXUSR)
            found.entries[ROOT] = found.file(archives.expanded(file, compression).read, executable=executable)
            if head.startswith(_UNOPENED_MARKS):
                found.notes.append("this kind of archive is not opened, so it is compared by its bytes")
    except LimitError as limit:
        found.stop(str(limit))
    except (*archives.ZIP_ERRORS, *archives.TAR_ERRORS) as error:
        if container == "file":
            raise
        if not found.entries.keys() - {ROOT}:
            message = f"{path} is damaged, or is no {container} file: {error}. Fetch or build it again."
            raise OwedError("damaged-archive", message) from None
        found.stop(f"it is damaged ({error}). Fetch or build it again")
    return found.finish(str(path), container)


def read_folder(root: str, found: Collector) -> None:
    """Follows no link and opens only regular files. Raises `OSError` only for the root."""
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
            found.entries[prefix[:-1]] = FileInfo("directory", unread=f"cannot be listed: {error.strerror}")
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
                entries[path] = FileInfo("file", unread=f"cannot be read: {error.strerror}")
    finally:
        os.close(folder)
    return below


def _file(name: str, folder: int, found: Collector) -> FileInfo:
    file = os.open(name, _READ, dir_fd=folder)
    try:
        status = os.fstat(file)
        size, executable = status.st_size, status.st_mode & stat.S_IXUSR != 0
        if size < CHUNK_BYTES:
            # Asking for one byte more finds the end without a second call.
            content = os.read(file, size + 1)
            if len(content) == size:
                found.count(size)
                return FileInfo("file", sha256(content).hexdigest(), size, executable)
            os.lseek(file, 0, os.SEEK_SET)
        found.count()
        return found.file(partial(os.read, file), executable=executable)
    finally:
        os.close(file)


def _special(item: os.DirEntry[str], folder: int) -> FileInfo:
    status = item.stat(follow_symlinks=False)
    mode = status.st_mode
    if stat.S_ISLNK(mode):
        return FileInfo("symlink", target=os.readlink(item.name, dir_fd=folder))
    if stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
        return device(os.major(status.st_rdev), os.minor(status.st_rdev), block=stat.S_ISBLK(mode))
    return FileInfo("fifo" if stat.S_ISFIFO(mode) else "socket")
