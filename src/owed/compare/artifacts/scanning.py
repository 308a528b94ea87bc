"""Tells a folder, an archive and a lone file apart, by content before name, and takes the inventory."""

import os
import re
import stat
from pathlib import Path
from typing import BinaryIO

from owed.compare.artifacts.folders import read_folder
from owed.compare.artifacts.inventory import ROOT, Collector, Inventory, LimitError, Limits
from owed.errors import OwedError

_BLOCK = 512
_COMPRESSIONS = {"gzip": rb"\x1f\x8b\x08", "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)", "xz": rb"\xfd7zXZ\x00"}
_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_NAMES = (".zip", ".whl", ".jar", ".war", ".pyz")
_TAR_NAMES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_UNOPENED_MARKS = (b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a", b"!<arch>\n")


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
    from owed.compare.artifacts import tars, zips

    name, head = path.name.lower(), file.read(_BLOCK)
    container = "file"
    try:
        # A tar starts with a member's name, which may look like any mark.
        is_tar = tars.is_header(head)
        if not is_tar and (head.startswith(_ZIP_MARKS) or name.endswith(_ZIP_NAMES)):
            container = "zip"
            zips.read_zip(file, found)
            return found.finish(str(path), container)
        marks = (kind for kind, mark in _COMPRESSIONS.items() if re.match(mark, head))
        compression = None if is_tar else next(marks, None)
        container = compression or container
        if name.endswith(_TAR_NAMES) or tars.is_header(tars.expanded(file, compression).read(_BLOCK)):
            container = f"tar+{compression}" if compression else "tar"
            tars.read_tar(tars.expanded(file, compression), found)
        else:
            executable = bool(os.fstat(file.fileno()).st_mode & stat.S_IXUSR)
            found.entries[ROOT] = found.file(tars.expanded(file, compression).read, executable=executable)
            if head.startswith(_UNOPENED_MARKS):
                found.notes.append("this kind of archive is not opened, so it is compared by its bytes")
    except LimitError as limit:
        found.stop(str(limit))
    except (*zips.DAMAGE, *tars.DAMAGE) as error:
        if container == "file":
            raise
        if not found.entries.keys() - {ROOT}:
            message = f"{path} is damaged, or is no {container} file: {error}. Fetch or build it again."
            raise OwedError("damaged-archive", message) from None
        found.stop(f"it is damaged ({error}). Fetch or build it again")
    return found.finish(str(path), container)
