"""Rewrites one noted call as a case that runs in a fresh folder, on any machine."""

import os
import re
import shlex
import stat
from collections import Counter
from pathlib import Path

from msgspec import Struct

from owed.languages.registry import any_language
from owed.model.contract import Case
from owed.ports.model import WORKING_DIRECTORY, Capture
from owed.ports.sources import Draft, File
from owed.ports.sources.secrets import (
    HOLDS_A_SECRET,
    holds_secret,
    is_secret_file,
    is_secret_name,
    secret_values,
)
from owed.process.stand_in import LIMIT, is_below, paths_in

_OF_THE_HARNESS = re.compile(
    r"PATH|(?:OLD)?PWD|SHLVL|_|TMPDIR|TE?MP|MFLAGS|(?:MAKE|_?BATS_|BASH_|CRAM|OWED_).*|TEST(?:DIR|FILE|SHELL)"
)
_LONGEST_INLINE, _LONGEST_LINE = 400, 40_000
_STDIN = "stdin.captured"


class Call(Struct, frozen=True, kw_only=True):
    """As `process/stand_in.py` notes it. `None` stands for what could not be seen."""

    arguments: list[str]
    cwd: str
    variables: dict[str, str]
    """Those that the suite set."""
    files: dict[str, tuple[str, int] | None]
    stdin: bytes | None = b""
    stdin_is_file: bool = False
    outputs: list[bytes | None]
    """Only one, if both went to the same place."""
    status: int
    signalled: bool


class Rewriter:
    def __init__(
        self, call: Call, program: str, roots: list[str], store: Path, secrets: set[bytes], public: bytes
    ) -> None:
        self._call, self._program, self._store, self._public = call, program, store, public
        self._roots, self._secrets = roots, secrets | secret_values(call.variables.items())
        self._places = {call.cwd: "."}
        """Where each folder of this machine is in the case's."""
        self._named: dict[str, str] = {}
        self._arguments = [self._argument(word) for word in call.arguments]
        self._in_arguments = set(self._named)
        self._plain: dict[str, str] = {}
        self._placed: dict[str, str] = {}
        for name, value in sorted(call.variables.items()):
            is_foreign = _OF_THE_HARNESS.fullmatch(name) or any_language("runner_variables").fullmatch(name)
            if name.isidentifier() and not (is_foreign or is_secret_name(name)):
                if value.startswith("/") and (place := self._place(value)):
                    self._placed[name] = f'"$PWD"/{_quoted(place)}'
                elif not self._names_the_machine(os.fsencode(value)):
                    self._plain[name] = _quoted(value)
        self._files = {place: path for path in call.files if (place := self._name(path))}
        self._read = {name for name, path in self._files.items() if path in self._in_arguments}
        self.as_called = shlex.join([program, *call.arguments])
        self.obstacle = self._obstacle()

    def _argument(self, word: str) -> str:
        for part in paths_in(word):
            if place := self._place(part):
                return word.removesuffix(part) + place
        return word

    def _place(self, word: str) -> str | None:
        """The path in the case, if the word names a file of the suite, or one that may be made."""
        call = self._call
        path = os.path.normpath(Path(call.cwd, word))
        is_there = path in call.files
        if not word.startswith(("/", "../")) and is_below(path, call.cwd):
            if is_there or ("/" in word and str(Path(path).parent) in call.files):
                self._named[path] = word
                return word
            return None
        if not (is_there or str(Path(path).parent) in call.files) or not self._is_of_the_suite(path):
            return None
        if self._name(path) is None:
            folder = path if is_there and call.files[path] is None else str(Path(path).parent)
            self._places[folder] = f"outside-{len(self._places)}"
        self._named[path] = f"{self._name(path)}{'/' * word.endswith('/')}"
        return self._named[path]

    def _is_of_the_suite(self, path: str) -> bool:
        return any(is_below(path, root) for root in (*self._roots, self._call.cwd) if root != "/")

    def _name(self, path: str) -> str | None:
        folder = next((each for each in self._places if is_below(path, each)), None)
        return folder and os.path.normpath(Path(self._places[folder], os.path.relpath(path, folder)))

    def _names_the_machine(self, text: bytes) -> bool:
        folders = (re.escape(os.fsencode(root)) for root in (*self._roots, self._call.cwd) if root != "/")
        return bool(re.search(rb"(?<![\w.])(?:%b)/" % b"|".join(folders), text))

    def _obstacle(self) -> str:
        call = self._call
        words = os.fsencode(" ".join(self._arguments))
        if self._is_secret(words, call.stdin, *call.outputs):
            return HOLDS_A_SECRET
        if call.status < 0 or call.signalled:
            return "it got a signal"
        if call.stdin is None or re.search(rb"/(?:dev|proc/self)/fd/", words):
            return "its input came from a socket, terminal or pipe that cannot be watched"
        if any(call.files.get(path) == ("", 0) for path in self._in_arguments):
            return f"it names a special file, or one of more than {LIMIT >> 20} MiB"
        if (
            any(len(each or b"") > LIMIT for each in (call.stdin, *call.outputs))
            or len(words) > _LONGEST_LINE
        ):
            return f"its arguments are too long, or a stream has more than {LIMIT >> 20} MiB"
        # Run again, it could write there.
        if self._names_the_machine(words + b" " + call.stdin):
            return "its input holds a path of this machine"
        return ""

    def _is_secret(self, *contents: bytes | None) -> bool:
        return any(holds_secret(each, self._secrets, self._public) for each in contents if each)

    def fault_in(self, draft: Draft) -> str:
        contents = (os.fsencode(draft.cases[0].text), *(file.content for file in draft.files))
        is_secret = self._is_secret(*contents) or any(is_secret_file(file.name) for file in draft.files)
        return HOLDS_A_SECRET if is_secret else ""

    def probe(self) -> Draft | None:
        """Runs with all that lay around, and lists what it read: a case's files start with an old time."""
        if all(self._call.files[path] is None or name in self._read for name, path in self._files.items()):
            return None
        draft = self._draft(set(self._files), self._plain | self._placed)
        line = f"({draft.cases[0].text}) >/dev/null 2>&1; command -p find . -type f -atime -2 -print0"
        # After a `Setup:`, every file has been read.
        return Draft(cases=(Case("run", "; ".join([*draft.setup, line]), 0),), files=draft.files)

    def note_reads(self, probed: Capture) -> None:
        self._read |= {os.fsdecode(path[2:]) for path in probed.stdout.split(b"\0")} & self._files.keys()

    def draft(self, level: int) -> Draft:
        """Level 1 adds the locale and variables with paths, and 2 all of the folders that it names."""
        names = set(self._read)
        in_use = {name: text for name, text in self._placed.items() if level or self._read_through(name)}
        if level:
            given = {**os.environ, **self._call.variables}
            locale = given.get("LC_ALL") or given.get("LC_CTYPE") or given.get("LANG") or "C"
            in_use |= {"LC_ALL": _quoted(locale)} | ({"TZ": _quoted(given["TZ"])} if "TZ" in given else {})
        folders = self._in_arguments or {self._call.cwd}
        if level > 1:
            names |= {name for name, path in self._files.items() if any(is_below(path, f) for f in folders)}
        return self._draft(names, self._plain | in_use)

    def _read_through(self, variable: str) -> bool:
        folder = os.path.normpath(self._call.variables[variable])
        read = (self._files[name] for name in self._read)
        return any(is_below(path, folder) and path not in self._in_arguments for path in read)

    def _draft(self, names: set[str], variables: dict[str, str]) -> Draft:
        call, files = self._call, []
        used = self._in_arguments | {
            os.path.normpath(call.variables[name]) for name in variables.keys() & self._placed
        }
        folders = {self._name(str(Path(path).parent)) for path in used} | {
            self._name(path) for path in used if call.files.get(path, "") is None
        }
        for name in sorted(names):
            if (entry := call.files[self._files[name]]) is None:
                folders.add(name)
            elif entry[0]:
                files.append(File(name, (self._store / entry[0]).read_bytes(), bool(entry[1] & stat.S_IXUSR)))
        # Git keeps no empty folder.
        empty = sorted(f for f in folders if f and f != "." and not any(is_below(x.name, f) for x in files))
        words = [*(f"{name}={text}" for name, text in sorted(variables.items())), shlex.quote(self._program)]
        line = " ".join([*words, *map(_quoted, self._arguments)])
        if call.stdin and (call.stdin_is_file or len(call.stdin) > _LONGEST_INLINE):
            files.append(File(_STDIN, call.stdin))
            line = f"{line} <{_STDIN}" if call.stdin_is_file else f"command -p cat {_STDIN} | {line}"
        elif call.stdin:
            line = f"{_printing(call.stdin)} | {line}"
        setup = (f"command -p mkdir -p -- {' '.join(map(_quoted, empty))}",) if empty else ()
        return Draft(cases=(Case("run", line, 0),), files=tuple(files), setup=setup)

    def did(self, replayed: Capture) -> bool:
        """Whether that is what the suite saw, as far as it could be seen."""
        if not (replayed.is_whole and replayed.started) or replayed.exit != self._call.status:
            return False
        seen = [each and self._unplaced(each) for each in self._call.outputs]
        now = [self._unplaced(each) for each in (replayed.stdout, replayed.stderr)]
        if len(seen) == 1:
            return seen[0] is None or Counter(seen[0]) == Counter(b"".join(now))
        return all(old is None or old == new for old, new in zip(seen, now, strict=True))

    def _unplaced(self, output: bytes) -> bytes:
        """With each path as the case would spell it."""
        spellings = {
            word: new for word, new in zip(self._call.arguments, self._arguments, strict=True) if word != new
        }
        for old, new in sorted((spellings | self._places).items(), key=lambda pair: -len(pair[0])):
            if old != "/":
                output = output.replace(os.fsencode(old), os.fsencode(new))
        return output.replace(WORKING_DIRECTORY, b".").replace(b"./", b"")


def _printing(content: bytes) -> str:
    """A `printf` on one line."""
    text = os.fsdecode(content).replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n")
    spelled = "".join(c if c.isprintable() else "".join(f"\\{b:03o}" for b in os.fsencode(c)) for c in text)
    return f"printf {'-- ' * spelled.startswith('-')}{shlex.quote(spelled)}"


def _quoted(word: str) -> str:
    """A contract holds only plain lines, so other characters come from `printf`."""
    if word.replace("\n", "").isprintable():
        return shlex.quote(word)
    body = word.rstrip("\n")
    return f'"$({_printing(os.fsencode(body))})"' + (shlex.quote(word[len(body) :]) if body != word else "")
