"""Reads zips and tars, one member at a time. A member's name is only a key: nothing is unpacked."""

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from typing import Any, BinaryIO

from msgspec.structs import replace

from owed.compare.artifacts.inventory import CHUNK_BYTES, FOLDER, ROOT, Collector, FileInfo, device

MAX_NAME = 4096
# Backslashes and drives too, since the archive may be unpacked on Windows.
_ESCAPES = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.(?:[/\\]|\Z)|\x00")
ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    ValueError,
    OSError,
    NotImplementedError,
)
_PREAMBLE = "(bytes before the zip)"
_UNIX, _MACOS = 3, 19
_ENCRYPTED = 0x1
TAR_ERRORS = (
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    IndexError,
    RecursionError,
)
_END = bytes(tarfile.BLOCKSIZE)
_LARGEST_HEADER = 16 * 2**20


def escapes(name: str) -> bool:
    return _ESCAPES.search(name) is not None


def path_of(name: str) -> str:
    return "/".join(part for part in name.split("/") if part not in ("", ".")) or ROOT


def add_member(found: Collector, name: str, entry: FileInfo) -> None:
    found.count()
    if len(name) > MAX_NAME or escapes(name):
        why = "is too long for a path" if len(name) > MAX_NAME else "can lead out of the archive"
        name = name[:MAX_NAME]
        found.entries[name] = replace(entry, unread=f"its name {why}")
        found.gaps.append(f"the name {name[:200]} {why}, so it may stand for any path")
        return
    path = path_of(name)
    _place(found, path, entry, "the archive holds different entries of this name")
    while path := path.rpartition("/")[0]:
        known = path in found.entries
        _place(found, path, FOLDER, "the archive holds entries below it, though it is no folder")
        if known:
            break
        found.count()


def _place(found: Collector, path: str, entry: FileInfo, clash: str) -> None:
    """Tools disagree on which of two entries wins, so neither does."""
    earlier = found.entries.setdefault(path, entry)
    if earlier != entry and not earlier.contradiction:
        found.entries[path] = FileInfo(earlier.kind, contradiction=clash)


def read_zip(file: BinaryIO, found: Collector) -> None:
    """Raises one of `ZIP_ERRORS` if there is no table of contents."""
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
            add_member(found, name, _zip_entry(archive, member, found))


def _zip_entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo, found: Collector) -> FileInfo:
    mode = member.external_attr >> 16 if member.create_system in (_UNIX, _MACOS) else 0
    if member.filename.endswith("/"):
        return FileInfo("directory", contradiction="a folder with content") if member.file_size else FOLDER
    if member.flag_bits & _ENCRYPTED:
        return FileInfo("file", unread="it is encrypted")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # `zipfile` expands the other methods in memory, without a bound.
        return FileInfo("file", unread=f"it uses compression method {member.compress_type}, not deflate")
    try:
        with archive.open(member) as content:
            if stat.S_ISLNK(mode) and member.file_size <= MAX_NAME:
                return FileInfo("symlink", target=os.fsdecode(content.read(MAX_NAME + 1)))
            entry = found.file(content.read, executable=bool(mode & stat.S_IXUSR))
    except NotImplementedError as error:
        return FileInfo("file", unread=f"it uses {error}")
    except ZIP_ERRORS as error:
        return FileInfo("file", contradiction=f"it is damaged: {str(error) or 'the data ends early'}")
    if entry.size != member.file_size:
        return FileInfo(
            "file", contradiction=f"it declares {member.file_size:,} bytes and holds {entry.size:,}"
        )
    if stat.S_ISLNK(mode):
        return FileInfo("symlink", unread="its target is too long for a path")
    return entry


def expanded(file: BinaryIO, compression: str | None) -> io.BufferedIOBase | BinaryIO:
    """These readers verify the checksum at the end, which those inside `tarfile` do not."""
    file.seek(0)
    if compression == "gzip":
        return gzip.GzipFile(fileobj=file)
    if compression == "bzip2":
        return bz2.BZ2File(file)
    return lzma.LZMAFile(file) if compression == "xz" else file


def is_header(block: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


class _Forward:
    """A stream that only moves on, within the limit, and remembers what it gave last."""

    def __init__(self, stream: io.BufferedIOBase | BinaryIO, found: Collector) -> None:
        self._stream, self._found = stream, found
        self._position = 0
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_HEADER:
            raise tarfile.ReadError(f"a header declares {size:,} bytes")
        self.last = self._stream.read(size)
        self._position += len(self.last)
        if self._position > self._found.limits.max_total_bytes:
            raise self._found.too_large()
        return self.last

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("a header points backwards")
        while position > self._position:
            if not self.read(min(position - self._position, CHUNK_BYTES)):
                raise tarfile.ReadError("unexpected end of data")


def read_tar(stream: io.BufferedIOBase | BinaryIO, found: Collector) -> None:
    """Raises one of `TAR_ERRORS` where the archive breaks off."""
    source: Any = _Forward(stream, found)
    found.entries[ROOT] = FOLDER
    with tarfile.TarFile(fileobj=source) as archive:
        while member := archive.next():
            add_member(found, member.name, _tar_entry(archive, member, found))
    # `tarfile` takes a broken or missing header for the end, without a word.
    if source.last != _END:
        raise tarfile.ReadError("a header is broken, or the end is missing")
    while chunk := source.read(CHUNK_BYTES):
        if chunk.count(0) != len(chunk):
            raise tarfile.ReadError("more data follows its end")


def _tar_entry(archive: tarfile.TarFile, member: tarfile.TarInfo, found: Collector) -> FileInfo:
    if member.isdir():
        return FOLDER
    if member.issym():
        return FileInfo("symlink", target=member.linkname)
    if member.islnk():
        linked = found.entries.get(path_of(member.linkname), FOLDER)
        if linked.kind == "directory" or escapes(member.linkname):
            return FileInfo("file", unread="it is a hard link to no earlier file of the archive")
        if linked.sha256 and linked.executable != bool(member.mode & stat.S_IXUSR):
            return FileInfo("file", contradiction="it is a hard link, with another mode than its file")
        return linked
    if member.isfifo():
        return FileInfo("fifo")
    if member.isdev():
        return device(member.devmajor, member.devminor, block=member.isblk())
    if not member.isreg() or not (content := archive.extractfile(member)):
        return FileInfo("file", unread=f"its type, {member.type.decode('latin-1')}, is not known")
    return found.file(content.read, executable=bool(member.mode & stat.S_IXUSR))
