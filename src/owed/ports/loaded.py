"""The project's code that an original loads. It is read from the text, since CI may be unable to run it."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from owed.languages.files import role_of
from owed.languages.registry import any_language
from owed.ports.model import Program
from owed.repo.tree import Tree

_WORD = re.compile(r"[\w./@-]+")
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#|//|\*).*")
_IMPORT = re.compile(
    r"(?m)(?:^[ \t]*(?:from|import|use|source|\.)[ \t]|\b(?:require|import)\w*[ (]|\bfrom ['\"]| -m )"
    r"(?:\([^()]*\)|.)*"
)
_LIBRARY = re.compile(r"\.(?:so|dylib)(?:\.\d+)*$")
_ENDINGS = ("", ".py", "/__init__.py", ".js", ".cjs", ".mjs", ".ts", "/index.js", ".rb", ".pm", ".lua")


def libraries(tree: Tree, base: str | None, script: str, rebuild: Program) -> set[str]:
    """The real paths of the project's code that the original loads, as git has it, and of its copies."""
    repository = tree.repository
    top = repository.top if repository else tree.root
    if not Path(script).is_relative_to(top):
        return set()
    commit = repository.commit(base or "HEAD") if repository else None
    approved = repository.entries_in(commit) if repository and commit else {}
    on_disk = {os.path.relpath(tree.root / path, top) for path in tree.files}
    start = os.path.relpath(script, top)

    def read(path: str) -> bytes:
        if repository and path in approved and not (path in on_disk and is_unedited(path)):
            return repository.content(approved[path][1]) or b""
        with suppress(OSError):
            return (top / path).read_bytes()
        return b""

    def is_unedited(path: str) -> bool:
        return tree.blobs.get(os.path.relpath(top / path, tree.root), "").endswith(approved[path][1])

    # A file that is new on the branch is the rebuild's, whatever its name.
    loaded = _loaded_by(start, approved if start in approved else on_disk, read, top)
    own = {os.path.realpath(word) for word in rebuild.argv if word.startswith("/")}
    # The rebuild cannot start without the packages that it lies in.
    around = {folder for path in own for folder in Path(path).parents}
    loaded = {
        path: content
        for path, content in loaded.items()
        if content.strip() and not (_is_package(path) and top / posixpath.dirname(path) in around)
    }
    found = {os.path.realpath(top / path) for path in loaded}
    # Package files are often alike by chance.
    contents = {content for path, content in loaded.items() if not _is_package(path)}
    sizes = set(map(len, contents))
    for path in on_disk if contents else ():
        with suppress(OSError):
            if (top / path).stat().st_size in sizes and (top / path).read_bytes() in contents:
                found.add(os.path.realpath(top / path))
    return found - own


def loaded_by_line(tree: Tree, line: str, contract: Path, scripts: Collection[Path]) -> set[str]:
    """What a shell line in a contract's folder loads, of the files there and beside its scripts."""
    start = os.path.relpath(contract.resolve(), tree.root)
    folders = {each.resolve().parent for each in (contract, *scripts)}
    files = {path for path in tree.files if not folders.isdisjoint((tree.root / path).parents)}

    def read(path: str) -> bytes:
        with suppress(OSError):
            return line.encode() if path == start else (tree.root / path).read_bytes()
        return b""

    return set(_loaded_by(start, files, read, tree.root))


def _is_package(path: str) -> bool:
    return any_language("package_file").search(path) is not None


def _loaded_by(
    script: str, files: Collection[str], read: Callable[[str], bytes], top: Path
) -> dict[str, bytes]:
    """Each of `files` that the script imports or names in full, directly or not, with its content."""
    folders = {str(folder) for path in files for folder in PurePosixPath(path).parents}
    found, waiting = {script: read(script)}, [script]
    search = list[str]()
    for path in waiting:
        text = _COMMENT.sub("", found[path].decode(errors="replace")).replace(f"{top}/", "/")
        words = dict.fromkeys(_WORD.findall(text))
        above = [str(folder) for folder in PurePosixPath(path).parents]
        # A folder that it names may be on its search path, or be a package whose modules it imports.
        named = (_joined(at, each) for at in above for word in words for each in (word, _dotted(word)))
        search = list(dict.fromkeys([*search, *(each for each in named if each in folders)]))
        imported = (word for line in _IMPORT.findall(text.replace("::", "/")) for word in _WORD.findall(line))
        wanted = [[word] for word in words if "." in word[1:]]
        wanted += (
            [f"{name}{end}" for end in _ENDINGS] for word in dict.fromkeys(imported) for name in _names(word)
        )
        for spellings in wanted:
            candidates = (_joined(at, each) for at in (*above, *search) for each in spellings)
            file = next((each for each in candidates if each in files and _is_code(each)), None)
            if file and file not in found:
                found[file] = read(file)
                waiting.append(file)
    del found[script]
    return found


def _names(word: str) -> Iterator[str]:
    """`a.b` loads the package `a` too."""
    yield word
    parts = _dotted(word).split("/") if "/" not in word else []
    yield from ("/".join(parts[: end + 1]) for end in range(len(parts)))


def _dotted(word: str) -> str:
    return word.strip(".").replace(".", "/")


def _joined(folder: str, word: str) -> str:
    return posixpath.normpath(f"{folder}/{word}")


def _is_code(path: str) -> bool:
    return role_of(path) in ("code", None) or bool(_LIBRARY.search(path))
