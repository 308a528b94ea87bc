import gzip
import io
import json
import os
import random
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest

from owed.compare.artifacts import compare_paths
from owed.compare.artifacts.inventory import Limits
from owed.errors import OwedError
from owed.evidence.records import read_record

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")

# A name, what it holds, and its mode.
FILE, SCRIPT, LINK, FOLDER = 0o100644, 0o100755, 0o120777, 0o040755
TREE = [("a.txt", b"a", FILE), ("bin/run", b"#!", SCRIPT), ("l", b"a.txt", LINK), ("empty/", b"", FOLDER)]
KINDS = ["", ".zip", ".whl", ".jar", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz"]
ARCHIVES = [".zip", ".tar"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pack(name, members, year=2000):
    path = Path(name)
    if path.suffix in (".zip", ".whl", ".jar"):
        with zipfile.ZipFile(path, "w") as archive:
            for member, content, mode in members:
                info = zipfile.ZipInfo(member, (year, 1, 1, 0, 0, 0))
                info.external_attr = mode << 16
                archive.writestr(info, content)
    elif path.suffix:
        with tarfile.open(path, "w:" + name.partition(".tar")[2][1:]) as archive:
            for member, content, mode in members:
                info = tarfile.TarInfo(member)
                info.mode, info.mtime = stat.S_IMODE(mode), year
                if mode == LINK:
                    info.type, info.linkname = tarfile.SYMTYPE, content.decode()
                elif mode == FOLDER:
                    info.type = tarfile.DIRTYPE
                else:
                    info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    else:
        path.mkdir()
        for member, content, mode in members:
            (path / member).parent.mkdir(parents=True, exist_ok=True)
            if mode == LINK:
                (path / member).symlink_to(content.decode())
            elif mode == FOLDER:
                (path / member).mkdir()
            else:
                (path / member).write_bytes(content)
                (path / member).chmod(stat.S_IMODE(mode))
    return path


def verdict(left, right, **limits):
    result = compare_paths(Path(left), Path(right), Limits(**limits)).normalized_result
    items = result["changes"]["items"]
    return result["status"], {
        item["logical_path"]: " ".join([item["classification"], *item["dimensions"]]) for item in items
    }


@pytest.mark.parametrize("kind", KINDS)
def test_the_container_the_order_and_the_times_are_no_difference(kind):
    assert verdict(pack("a.zip", TREE), pack(f"b{kind}", TREE[::-1], year=2020)) == ("unchanged", {})


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_difference_is_named_and_parents_are_not(kind):
    left = pack("a", [*TREE, ("gone/x", b"", FILE), ("k", b"", FILE), ("same", b"", FILE)])
    right = [("a.txt", b"b", FILE), ("bin/run", b"#!", FILE), ("l", b"bin", LINK), ("k", b"l", LINK)]
    assert verdict(left, pack(f"b{kind}", [*right, ("new/y", b"", FILE), ("same", b"", FILE)])) == (
        "changed",
        {
            "a.txt": "changed content",
            "bin/run": "changed executable",
            "l": "changed link_target",
            "k": "changed kind",
            "empty": "removed content",
            "gone/x": "removed content",
            "new/y": "added content",
        },
    )


def test_lone_files_compare_by_content_to_the_last_byte():
    content = bytes(2**20 + 5)
    pack("d", [("a", content + b"a", FILE), ("copy", content + b"a", FILE), ("b", content + b"b", FILE)])
    Path("a.gz").write_bytes(gzip.compress(content + b"a"))
    assert verdict("d/a", "d/copy") == verdict("d/a", "a.gz") == ("unchanged", {})
    assert verdict("d/a", "d/b") == ("changed", {".": "changed content"})
    assert verdict("d/a", "d")[1]["."] == "changed kind"
    assert verdict(pack("x", [("f", content + b"a", FILE)]), pack("y", [("f", content + b"b", FILE)]))[1]


@pytest.mark.parametrize("kind", ARCHIVES)
def test_a_doubled_name_is_a_contradiction_unless_both_agree(kind):
    tree = pack("a", TREE)
    assert verdict(tree, pack(f"b{kind}", [*TREE, TREE[0]])) == ("unchanged", {})
    for extra, path in (("./a.txt", "a.txt"), ("l/through", "l")):
        for members in ([*TREE, (extra, b"x", FILE)], [(extra, b"x", FILE), *TREE]):
            status, changes = verdict(tree, pack(f"b{kind}", members))
            assert (status, changes[path]) == ("contradiction", "contradiction integrity")


@pytest.mark.parametrize("kind", ARCHIVES)
@pytest.mark.parametrize("name", ["../out", "/a.txt", "bin/../a.txt", "..\\out", "C:/out"])
def test_an_escaping_name_is_never_unchanged_and_nothing_is_unpacked(kind, name):
    archive = pack(f"a{kind}", [*TREE, (name, b"a", FILE)])
    assert verdict(archive, archive) == ("unknown", {name: "unknown availability"})
    assert list(Path().iterdir()) == [archive]


@pytest.mark.parametrize("kind", ["", *ARCHIVES])
@pytest.mark.parametrize("limit", [{"max_entries": 2}, {"max_total_bytes": 3500}])
def test_past_a_limit_a_missing_path_is_unknown(kind, limit):
    large = pack(f"a{kind}", [(name, bytes(1024), FILE) for name in "abcde"])
    assert verdict(large, large, **limit)[0] == "truncated"
    status, changes = verdict(pack("b", [("e", bytes(1024), FILE)]), large, **limit)
    assert (status, changes["e"], set(changes.values())) == (
        "truncated",
        changes["a"],
        {"unknown availability"},
    )


@pytest.mark.parametrize("kind", [".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz"])
def test_an_archive_that_is_cut_or_garbled_never_hides_it_or_crashes(kind):
    chance = random.Random(1)
    members = [(name, chance.randbytes(512), FILE) for name in "abc"]
    whole = pack(f"a{kind}", members)
    content = whole.read_bytes()[:3584]
    damaged = Path(f"b{kind}")

    def status(data):
        damaged.write_bytes(data)
        try:
            return verdict(whole, damaged)[0]
        except OwedError as error:
            return error.code

    for end in (*range(0, len(content), 256), len(content) - 1):
        assert status(content[:end]) in ("truncated", "damaged-archive")
    seen = set()
    for _ in range(60):
        garbled = bytearray(content)
        garbled[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        seen.add(status(garbled))
    assert seen & {"truncated", "contradiction", "damaged-archive"}


def test_what_hides_around_an_archive_is_seen():
    Path("b.tar").write_bytes(pack("a.tar", TREE).read_bytes() + pack("c.tar", TREE).read_bytes())
    assert verdict("a.tar", "b.tar")[0] == "truncated"
    Path("b.jar").write_bytes(b"#!/bin/sh\n" + pack("a.jar", TREE).read_bytes())
    assert verdict("a.jar", "b.jar") == ("changed", {"(bytes before the zip)": "added content"})


def test_a_zip_member_that_fails_its_checksum_or_is_encrypted_is_not_compared():
    content = pack("a.zip", [("f", b"honest", FILE)]).read_bytes()
    Path("b.zip").write_bytes(content.replace(b"honest", b"forged"))
    assert verdict("b.zip", "b.zip") == ("contradiction", {"f": "contradiction integrity"})
    locked = bytearray(content)
    locked[content.index(b"PK\x01\x02") + 8] |= 1
    Path("b.zip").write_bytes(locked)
    assert verdict("b.zip", "b.zip") == ("unknown", {"f": "unknown availability"})


def test_hard_links_pipes_and_odd_names_survive_a_tar():
    tree = pack("a", [*TREE, (os.fsdecode(b"\xff\n"), b"", FILE)])
    os.link("a/a.txt", "a/twin")
    os.mkfifo("a/pipe")
    with tarfile.open("a.tar", "w") as archive:
        archive.add(tree, ".")
    assert verdict(tree, "a.tar") == ("unchanged", {})
    assert verdict(pack("b", TREE), "a.tar")[1].keys() == {"twin", "pipe", os.fsdecode(b"\xff\n")}


@pytest.fixture
def _not_as_root():
    """Root reads everything."""
    user = os.geteuid()
    Path().chmod(0o777)
    os.seteuid(user or 65534)
    yield
    os.seteuid(user)


@pytest.mark.usefixtures("_not_as_root")
def test_what_cannot_be_read_is_unknown():
    left, right = pack("a", TREE), pack("b", TREE)
    (right / "a.txt").chmod(0)
    assert verdict(right, right) == ("unknown", {"a.txt": "unknown availability"})
    (right / "bin").chmod(0)
    found = verdict(left, right)
    (right / "bin").chmod(0o755)
    assert found == ("unknown", dict.fromkeys(["a.txt", "bin", "bin/run"], "unknown availability"))


def test_the_record_is_tied_to_the_content():
    tree = pack("a", TREE)
    before = compare_paths(tree, tree).evidence_id
    (tree / "a.txt").write_text("other")
    assert compare_paths(tree, tree).evidence_id != before


def test_the_kept_result_does_not_change_the_answer_and_is_no_hiding_place(folder):
    folder.write("a.txt", "a")
    copy = pack("copy", [("a.txt", b"a", FILE)]).absolute()
    first, second = (folder.owed("compare", "artifacts", ".", copy, "--format", "json") for _ in range(2))
    assert (first.code, first.json["status"], first.json) == (0, "unchanged", second.json)
    record = read_record(json.loads(folder.owed("show", first.json["evidence_id"]).stdout))
    assert record.normalized_result["status"] == "unchanged"
    folder.write(".owed/outputs/code.py", "")
    assert verdict(folder.root, copy) == ("changed", {".owed/outputs/code.py": "removed content"})


def test_a_checkouts_git_folder_is_left_out_aloud_and_any_other_is_content():
    kept = (".git/HEAD", "module/.git", ".owed/history")
    a, b = (pack(name, [*TREE, *((path, name.encode(), FILE) for path in kept)]) for name in "ab")
    assert verdict(a, b) == ("unchanged", {})
    assert sum(".git and .owed are left out" in text for text in compare_paths(a, b).limitations) == 2
    assert verdict(a / ".git", b / ".git") == ("changed", {"HEAD": "changed content"})
    exported = [*TREE, ("module/", b"", FOLDER)]
    assert verdict(a, pack("clean.tar", exported)) == ("unchanged", {})
    for name, path in (("leaky.tar", ".git/HEAD"), ("hiding", ".git/code.py")):
        assert verdict(a, pack(name, [*exported, (path, b"", FILE)])) == ("changed", {path: "added content"})


def test_evidence_made_in_a_subfolder_can_be_shown_from_there(folder):
    for path in ("specs/a", "src/a", "src/b"):
        folder.write(path, "")
    answer = folder.owed("compare", "artifacts", "a", "b", "--format", "json", cwd="src").json
    assert folder.owed("show", answer["evidence_id"], cwd="src").json["evidence_id"] == answer["evidence_id"]


def test_the_command_pages_and_keeps_names_as_text(folder):
    left, right = pack("a", []), pack("b", [(name, b"", FILE) for name in ("a", "B\n\x1b[2J", "c")])
    run = folder.owed("compare", "artifacts", left.absolute(), right.absolute(), "--offset", 1, "--limit", 1)
    assert run.code == 1
    assert "3 added\n\n  added  B\\n\\x1b[2J\n\n1 of 3 shown. Next: --offset 2" in run.stdout


def test_bad_sides_are_refused_by_name(folder):
    folder.write("bad.whl", "not a zip")
    os.mkfifo(folder.root / "pipe")
    for name, cause in (
        ("bad.whl", "is damaged"),
        ("absent", "No such file"),
        ("pipe", "a pipe"),
        ("", "empty"),
    ):
        run = folder.owed("compare", "artifacts", name, name)
        assert run.code and name in run.stderr and cause in run.stderr, run
