"""Reads a tar, or a lone compressed file, in one pass."""

import bz2
import gzip
import io
import lzma
import stat
import tarfile
import zlib
from typing import Any, BinaryIO

from owed.compare.artifacts.folders import device
from owed.compare.artifacts.inventory import CHUNK_BYTES, FOLDER, ROOT, Collector, Entry
from owed.compare.artifacts.members import add_member, escapes, path_of

DAMAGE = (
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
    """Raises one of `DAMAGE` where the archive breaks off."""
    source: Any = _Forward(stream, found)
    found.entries[ROOT] = FOLDER
    with tarfile.TarFile(fileobj=source) as archive:
        while member := archive.next():
            add_member(found, member.name, _entry(archive, member, found))
    # `tarfile` takes a broken or missing header for the end, without a word.
    if source.last != _END:
        raise tarfile.ReadError("a header is broken, or the end is missing")
    while chunk := source.read(CHUNK_BYTES):
        if chunk.count(0) != len(chunk):
            raise tarfile.ReadError("more data follows its end")


def _entry(archive: tarfile.TarFile, member: tarfile.TarInfo, found: Collector) -> Entry:
    if member.isdir():
        return FOLDER
    if member.issym():
        return Entry("symlink", target=member.linkname)
    if member.islnk():
        linked = found.entries.get(path_of(member.linkname), FOLDER)
        if linked.kind == "directory" or escapes(member.linkname):
            return Entry("file", unread="it is a hard link to no earlier file of the archive")
        if linked.sha256 and linked.executable != bool(member.mode & stat.S_IXUSR):
            return Entry("file", contradiction="it is a hard link, with another mode than its file")
        return linked
    if member.isfifo():
        return Entry("fifo")
    if member.isdev():
        return device(member.devmajor, member.devminor, block=member.isblk())
    if not member.isreg() or not (content := archive.extractfile(member)):
        return Entry("file", unread=f"its type, {member.type.decode('latin-1')}, is not known")
    return found.file(content.read, executable=bool(member.mode & stat.S_IXUSR))
