"""One digest of the repository's files as they are on disk, the same wherever they lie."""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES, CONTRACT_SUFFIXES, EVIDENCE_SUFFIX, is_spec_file
from owed.repo.tree import Tree

MOST_BYTES = 4 * 2**30
"""Of the files that are not as git has them."""
_LINK = "120000"
_SHA1_BLOB = len("100644 ") + 40
_FILES_WORTH_ASKING_GIT = 300
_LARGE = 2**24
_REWRITING = rb"\s(?:filter=|ident\b|working-tree-encoding=)"
_STATE = re.compile(r"(?:^|/)\.agent-spec/(?:runs/|\.gitignore$|pending-ai-requests\.json$)|^\.owed/")
_CONTRACT_HEADER = re.compile(rb"^\W{0,3}spec\s*:\s*\W?(?:org|project|capability|task)\b", re.I | re.M)
_LEFT_OUT_BY_0_1_0 = re.compile(r"^\.\./|(?:^|/)(?:\.owed/|\.agent-spec/|allowed_signers$)")


class Fingerprint(Struct, frozen=True):
    digest: str
    entries: Mapping[str, str]
    """Mode and blob id, by path from the code root. A path elsewhere in the repository starts with `../`."""
    apart: tuple[str, ...] = ()
    """Contracts and bytecode: no part of the code, though a test may read them."""

    def only_adds_to(self, earlier: "Fingerprint") -> bool:
        """Whether every file of `earlier` is still here, unchanged."""
        return earlier.entries.items() <= self.entries.items()


def fingerprint(tree: Tree, *, without: Collection[str] = ()) -> Fingerprint:
    """`without` holds paths from the code root."""
    entries: dict[str, str] = {}
    apart = []
    for part, paths in _parts(tree):
        counted = {}
        for path, name in paths.items():
            if name in without or (("owed/" in name or ".agent-spec/" in name) and _STATE.search(name)):
                continue
            # Bytecode is rewritten as the tests run, even where it was committed by mistake.
            if _holds_terms(tree.root, name) or ("__pycache__/" in name and name.endswith(".pyc")):
                apart.append(name)
            else:
                counted[path] = name
        _refuse_too_large(part, [path for path in counted if path not in part.blobs])
        known, root = _trusted_blobs(part), str(part.root)
        for path, name in counted.items():
            place = f"{root}/{path}"
            # Git's word is taken for a large file, so that those of LFS are not read on every run.
            entry = known.get(path) or (part.blobs.get(path) if _size(place) > _LARGE else None)
            entries[name] = entry or entry_of(place)
    found = of_entries(dict(sorted(entries.items())))
    return Fingerprint(found.digest, found.entries, tuple(apart))


def of_entries(entries: Mapping[str, str]) -> Fingerprint:
    """`entries` are in the order of their paths."""
    listing = "\0".join((*entries, *entries.values()))
    return Fingerprint(hashlib.sha256(os.fsencode(listing)).hexdigest(), entries)


def approval_digests(tree: Tree, files: Fingerprint) -> tuple[str, ...]:
    """The digest by which an approval names these files, and then those by which 0.1.0 did.

    An approval travels to other clones, so line endings that git converts do not count.
    """
    on_disk, converted = dict(files.entries), {}
    for part, paths in _parts(tree):
        for path in paths.keys() & part.blobs.keys():
            name, blob, place = paths[path], part.blobs[path], f"{part.root}/{path}"
            if name in on_disk and _size(place) > _LARGE:
                on_disk[name] = entry_of(place)
            if on_disk.get(name, blob) != blob and _with_unix_endings(Path(place)) == blob[7:]:
                converted[name] = blob
    committed = on_disk | converted
    released = (
        {path: entry for path, entry in entries.items() if not left_out_by_0_1_0(path, entry)}
        for entries in (committed, on_disk)
    )
    return tuple(dict.fromkeys(of_entries(each).digest for each in (committed, *released)))


def left_out_by_0_1_0(path: str, entry: str) -> bool:
    is_named_so = path.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES) or _LEFT_OUT_BY_0_1_0.search(path)
    return bool(is_named_so) or entry.startswith(_LINK)


def entry_of(place: str) -> str:
    """What git's index would hold for a file, were nothing converted. A link has its target too."""
    try:
        target = os.readlink(place) if os.path.islink(place) else None  # noqa: PTH114, PTH115
        if target is not None and not os.path.isfile(place):  # noqa: PTH113
            return f"{_LINK} {target}"
        with open(place, "rb") as file:  # noqa: PTH123 - a Path for each of many thousand files is slow
            status = os.fstat(file.fileno())
            blob = hashlib.sha1(b"blob %d\0" % status.st_size, usedforsecurity=False)
            while block := file.read(2**18):
                blob.update(block)
    except FileNotFoundError:
        return "gone"
    except OSError as error:
        message = f"cannot read {place}: {error.strerror}. Make it readable, or have git ignore it."
        raise OwedError("unreadable-file", message) from error
    entry = f"{'100755' if status.st_mode & stat.S_IXUSR else '100644'} {blob.hexdigest()}"
    return entry if target is None else f"{entry} {target}"


def _parts(tree: Tree) -> Iterator[tuple[Tree, dict[str, str]]]:
    """The code root and the rest of its repository, each path with its name from the code root."""
    yield tree, {path: path for path in (*tree.files, *tree.links)}
    if (whole := tree.whole) is not tree:
        inside = f"{tree.root.relative_to(whole.root)}/"
        paths = [path for path in (*whole.files, *whole.links) if not path.startswith(inside)]
        folders = {path.rpartition("/")[0] for path in paths}
        names = {folder: os.path.relpath(whole.root / folder, tree.root) for folder in folders}
        yield whole, {path: f"{names[path.rpartition('/')[0]]}/{path.rpartition('/')[2]}" for path in paths}


def _holds_terms(root: Path, path: str) -> bool:
    """Whether it is a contract, a contract's evidence or the list of signers. A name alone does not tell."""
    if not path.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES):
        return f"/{path}".endswith("/specs/allowed_signers")
    if path.startswith("specs/"):
        return True
    is_evidence, stem = path.endswith(EVIDENCE_SUFFIX), path.removesuffix(EVIDENCE_SUFFIX)
    if is_evidence and any(is_spec_file(each) and (root / each).is_file() for each in (stem, f"{stem}.md")):
        return True
    for contract in [
        path.removesuffix(EVIDENCE_SUFFIX) + each for each in CONTRACT_SUFFIXES if is_evidence
    ] or [path]:
        with suppress(OSError), (root / contract).open("rb") as file:
            if _CONTRACT_HEADER.search(file.read(2**14)):
                return True
    return False


def _size(place: str) -> int:
    try:
        return os.stat(place).st_size  # noqa: PTH116
    except OSError:
        return 0


def _refuse_too_large(tree: Tree, paths: list[str]) -> None:
    sizes = {path: _size(f"{tree.root}/{path}") for path in paths}
    if sum(sizes.values()) > MOST_BYTES:
        largest = tree.root / max(sizes, key=sizes.__getitem__)
        raise OwedError(
            "input-too-large",
            f"the new and changed files in {tree.root} hold over {MOST_BYTES >> 30} GiB, the limit. "
            f"The largest is {largest}. Have git ignore what is not source, or move it away.",
        )


def _trusted_blobs(tree: Tree) -> Mapping[str, str]:
    """The ids in git's index, where they are those of the bytes on disk."""
    blobs = tree.blobs
    if not tree.repository or len(blobs) < _FILES_WORTH_ASKING_GIT:
        return {}
    if len(next(iter(blobs.values()))) != _SHA1_BLOB:
        return {}
    attributes = [path for path in tree.whole.files if path.endswith(".gitattributes")]
    if any(re.search(_REWRITING, tree.whole.read(path)) for path in attributes):
        return {}
    root, trusted = str(tree.root), {}
    may_convert = attributes or tree.repository.converts_by_setting
    sizes = tree.repository.sizes([blob[7:] for blob in blobs.values()]) if may_convert else {}
    for path, blob in blobs.items():
        try:
            status = os.lstat(f"{root}/{path}")
        except OSError:
            continue
        # Git compares whole seconds, so it can miss an edit to a file whose date was set back.
        # Converting line endings always changes the size.
        if status.st_mtime_ns == status.st_ctime_ns and sizes.get(blob[7:], status.st_size) == status.st_size:
            trusted[path] = blob
    return trusted


def _with_unix_endings(file: Path) -> str | None:
    with suppress(OSError):
        if file.stat().st_size < 2**26:
            content = file.read_bytes().replace(b"\r\n", b"\n")
            return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
    return None
