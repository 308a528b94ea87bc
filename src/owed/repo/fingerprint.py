"""One digest for a tree's content, the same wherever it lies and whatever is committed."""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Mapping

from msgspec import Struct

from owed.errors import OwedError
from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES
from owed.repo.tree import Tree

_LEFT_OUT = r"(?:^|/)(?:\.owed/|\.agent-spec/|allowed_signers$)"
_CONVERSION = rb"\s(?:filter=|ident\b|working-tree-encoding=|eol=crlf)"
_SHA1_BLOB = len("100644 ") + 40
_MOST_FILES_TO_STAT = 5000


class Fingerprint(Struct, frozen=True):
    digest: str
    entries: Mapping[str, str]
    """Mode and blob id, by path."""

    def only_adds_to(self, earlier: "Fingerprint") -> bool:
        """Whether every file of `earlier` is still here, unchanged."""
        return earlier.entries.items() <= self.entries.items()


def fingerprint(tree: Tree, *, without: Collection[str] = ()) -> Fingerprint:
    """Contracts, evidence and the gate's own state do not count. `without` holds paths as in `tree.files`."""
    root, known = str(tree.root), _trusted_blobs(tree)
    entries = {
        path: known.get(path) or _entry(f"{root}/{path}")
        for path in tree.files
        if not path.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES)
        # The substrings spare most paths the slower pattern.
        and not (("owed" in path or ".agent-spec" in path) and re.search(_LEFT_OUT, path))
        # Python rewrites its bytecode as the tests run, even where it was committed by mistake.
        and not ("__pycache__/" in path and path.endswith(".pyc"))
        and path not in without
    }
    return of_entries(entries)


def of_entries(entries: Mapping[str, str]) -> Fingerprint:
    """`entries` are in the order of their paths."""
    listing = "\0".join((*entries, *entries.values()))
    return Fingerprint(hashlib.sha256(os.fsencode(listing)).hexdigest(), entries)


def _trusted_blobs(tree: Tree) -> Mapping[str, str]:
    """The ids in git's index, where they are those of the bytes on disk."""
    blobs = tree.blobs
    if len(next(iter(blobs.values()), "")) != _SHA1_BLOB:
        return {}
    attributes = [path for path in tree.files if path.endswith(".gitattributes")]
    if any(re.search(_CONVERSION, tree.read(path)) for path in attributes):
        return {}
    if len(blobs) > _MOST_FILES_TO_STAT:
        return blobs
    return {path: blob for path, blob in blobs.items() if _has_its_own_date(f"{tree.root}/{path}")}


def _has_its_own_date(place: str) -> bool:
    """Git compares whole seconds, so it can miss an edit to a file whose date was set back."""
    try:
        status = os.lstat(place)
    except OSError:
        return False
    return status.st_mtime_ns == status.st_ctime_ns


def _entry(place: str) -> str:
    """What git's index would hold for a file. A link has its target too."""
    try:
        with open(place, "rb") as file:  # noqa: PTH123 - a Path for each of many thousand files is slow
            status = os.fstat(file.fileno())
            blob = hashlib.sha1(b"blob %d\0" % status.st_size, usedforsecurity=False)
            while block := file.read(2**18):
                blob.update(block)
        entry = f"{'100755' if status.st_mode & stat.S_IXUSR else '100644'} {blob.hexdigest()}"
        return f"{entry} {os.readlink(place)}" if os.path.islink(place) else entry  # noqa: PTH114, PTH115
    except FileNotFoundError:
        return "gone"
    except OSError as error:
        message = f"cannot read {place}: {error.strerror}. Make it readable, or have git ignore it."
        raise OwedError("unreadable-file", message) from error
