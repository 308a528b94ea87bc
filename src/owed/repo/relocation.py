"""Where a place of the project is in its copy."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LARGEST_SCRIPT = 2**18


class Relocation:
    """The copy keeps each folder's whole path below `mirror`, so that `../` leads where it does in place."""

    def __init__(self, top: Path, mirror: Path) -> None:
        self.top, self._mirror = top, mirror
        self._moved: dict[str, str] = {}
        self.add(top)
        # Installers note a folder as the shell spelled it, which may be through a link.
        shell = Path(os.environ.get("PWD", top))
        for spelling in (shell, *shell.parents):
            if spelling.is_absolute() and Path(os.path.realpath(spelling)) == top:
                self.add(spelling, self.of(top))

    def of(self, place: Path) -> Path:
        return self._mirror / place.relative_to("/")

    def add(self, folder: Path, copy: Path | None = None) -> None:
        self._moved[str(folder)] = str(copy or self.of(folder))
        names = "|".join(map(re.escape, sorted(self._moved, key=len, reverse=True)))
        self._mention = re.compile(rf"(?:(?<![\w./~}})-])|(?<=file://)|(?<=-[IL]))(?:{names})(?![\w.+@~-])")

    def text(self, text: str) -> str:
        return self._mention.sub(lambda found: self._moved[found[0]], text)

    def link(self, source: Path, copy: Path) -> None:
        """Make the link again, so that it never leads back into the project."""
        target = str(source.readlink())
        real = os.path.realpath(source)
        named = os.path.normpath(source.parent / target)
        if self.text(named) != named:
            target = self.text(target)
        else:
            target = self.text(real) if self.text(real) != real else named
        copy.symlink_to(target)

    def rewritten(self, file: Path) -> bytes | None:
        """What a script or a note must say in the copy, if it names a place that moved."""
        with suppress(OSError):
            if file.is_file() and file.stat().st_size < _LARGEST_SCRIPT:
                content = file.read_bytes()
                if (
                    b"\0" not in content
                    and (moved := os.fsencode(self.text(os.fsdecode(content)))) != content
                ):
                    return moved
        return None

    def file(self, source: Path, copy: Path) -> None:
        """Copy a file that a tool wrote, with the places in it moved."""
        if (content := self.rewritten(source)) is None:
            shutil.copy2(source, copy)
        else:
            copy.write_bytes(content)
            shutil.copymode(source, copy)

    def programs(self, source: Path, copy: Path, always_copied: str = "") -> None:
        """Mirror a `bin` folder. A program that names no moved place is linked, unless it has that prefix."""
        copy.mkdir()
        for program in children(source):
            if program.is_symlink():
                (copy / program.name).symlink_to(self.text(str(program.readlink())))
            elif program.is_file() and (program.name.startswith(always_copied) or self.rewritten(program)):
                self.file(program, copy / program.name)
            else:
                (copy / program.name).symlink_to(program)


def children(folder: Path) -> Iterator[Path]:
    """Nothing, for a folder that a test could not list either."""
    with suppress(OSError):
        yield from sorted(folder.iterdir())


def delete(place: Path) -> None:
    """Follows no link, and copes with folders that a test made read-only."""
    if place.is_symlink() or not place.is_dir():
        place.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(place)
    except PermissionError:
        place.chmod(0o700)
        for child in place.iterdir():
            delete(child)
        place.rmdir()
