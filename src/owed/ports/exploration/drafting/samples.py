"""Small inputs that a person can read, each of which brings out what some family of flags does."""

from pathlib import Path

TEXTS = {
    "words.txt": b"pear\napple\napple\nApple\n  fig tree\nBanana\n\n\npear\n",
    "data.json": '{"name":"Zoë","id":7,"tags":["b","a"]}\n"text"\nnull\n'.encode(),
    "table.tsv": b"b\t2\tx\na\t10\tx\na\t10\ty\nno tabs\nc\t2\tw\n",
    "numbers.txt": b"10\n9\n-3\n2K\n1e3\n1.10\n1.9\nFeb\nJan\n",
    "fields.csv": b"b,2:x y\na,10:z y\nc,1:a y\n",
    "sorted.txt": b"a 1\nb 1\nb 1\nc 2\n",
    "long.txt": b"".join(b"%d\n" % number for number in range(1, 13)),
}
"""Each is given on stdin, and as a file."""
ODD_TEXTS = ("é\tb\x01 \r\n_c\n\x01z\nno newline".encode(), b"b\0a\0a\0")
"""On stdin only, since git may convert such a file."""
WIDE_TEXT = b"a line that is wider than a terminal, since many a program wraps or cuts text at 80 columns\n"
FOLDER = "folder"
_OTHER_FILES = {f"{FOLDER}/a.txt": b"apple\n", f"{FOLDER}/.hidden": b"x\n", f"{FOLDER}/inner/b.md": b"fig\n"}
_LINK = "link.txt"
LIST_OF_NAMES = "names.nul"
NAMES = frozenset({*TEXTS, FOLDER, _LINK, LIST_OF_NAMES})

FILE = "words.txt"
"""Among operands, the place where each of the texts is tried."""
PATHS = (("one/a.txt", "two/b/", "c"), ("one/two//",))
OPERANDS: tuple[tuple[str, ...], ...] = (
    (),
    (FILE,),
    (FOLDER,),
    (".",),
    (".", "data.json"),
    ("docs/notes.txt",),
    ("a-z", "A-Z"),
    ("ap",),
    ("a-z", "xy"),
    ("docs/notes.txt", ".txt"),
    (FILE, "sorted.txt"),
    ("3",),
    ("8", "11"),
    ("ap", FILE),
    ("s/a/b/",),
    (FILE, "new.txt"),
    (FOLDER, "new"),
    (_LINK,),
    *PATHS,
)
"""Ways to call a program. All are relative, so that a case keeps to its own folder."""
VALUES = ("2", "1", ",", ".txt", "a", "new.txt", FILE)
"""For a flag whose description suggests none that works."""


def lay_out(folder: Path) -> None:
    folder.mkdir()
    for name, content in {**TEXTS, **_OTHER_FILES}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / LIST_OF_NAMES).write_bytes(b"words.txt\0sorted.txt\0")
    (folder / _LINK).symlink_to(FILE)
