"""Reads a zip, and so a wheel or a jar, one member at a time."""

import os
import stat
import struct
import zipfile
import zlib
from typing import BinaryIO

from owed.compare.artifacts.inventory import FOLDER, ROOT, Collector, Entry
from owed.compare.artifacts.members import MAX_NAME, add_member

DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OSError, NotImplementedError)
_PREAMBLE = "(bytes before the zip)"
_UNIX, _MACOS = 3, 19
_ENCRYPTED = 0x1


def read_zip(file: BinaryIO, found: Collector) -> None:
    """Raises one of `DAMAGE` if there is no table of contents."""
    with zipfile.ZipFile(file) as archive:
        found.entries[ROOT] = FOLDER
        members = archive.infolist()
        # A launcher in front of a jar is code that runs.
        start = min((member.header_offset for member in members), default=archive.start_dir)
        if start > 0:
            file.seek(0)
            launcher = found.file(lambda size: file.read(min(size, start - file.tell())), executable=False)
            add_member(found, _PREAMBLE, launcher)
        for member in members:
            # `filename` is cut at a NUL, but may come from a second, Unicode, name field.
            name = member.orig_filename if "\0" in member.orig_filename else member.filename
            add_member(found, name, _entry(archive, member, found))


def _entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo, found: Collector) -> Entry:
    mode = member.external_attr >> 16 if member.create_system in (_UNIX, _MACOS) else 0
    if member.filename.endswith("/"):
        return Entry("directory", contradiction="a folder with content") if member.file_size else FOLDER
    if member.flag_bits & _ENCRYPTED:
        return Entry("file", unread="it is encrypted")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # `zipfile` expands the other methods in memory, without a bound.
        return Entry("file", unread=f"it uses compression method {member.compress_type}, not deflate")
    try:
        with archive.open(member) as content:
            if stat.S_ISLNK(mode) and member.file_size <= MAX_NAME:
                return Entry("symlink", target=os.fsdecode(content.read(MAX_NAME + 1)))
            entry = found.file(content.read, executable=bool(mode & stat.S_IXUSR))
    except NotImplementedError as error:
        return Entry("file", unread=f"it uses {error}")
    except DAMAGE as error:
        return Entry("file", contradiction=f"it is damaged: {str(error) or 'the data ends early'}")
    if entry.size != member.file_size:
        return Entry("file", contradiction=f"it declares {member.file_size:,} bytes and holds {entry.size:,}")
    if stat.S_ISLNK(mode):
        return Entry("symlink", unread="its target is too long for a path")
    return entry
