import os

from owed.state.files import prune, write_atomically


def test_a_rewrite_keeps_the_mode_and_the_link_and_leaves_no_draft(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", b"new", durable=True)
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    assert sorted(file.name for file in tmp_path.iterdir()) == ["link", "real"]


def test_pruning_takes_the_oldest_first_and_spares_what_is_in_use(tmp_path):
    for age, name in enumerate("abcde"):
        (tmp_path / name).write_bytes(b"x" * 10)
        os.utime(tmp_path / name, (100 - age, 100 - age))
    prune(tmp_path, max_files=4, max_bytes=25, keep=frozenset("e"))
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a", "b", "e"]
    prune(tmp_path / "deleted during the run", max_files=0, max_bytes=0)
    assert len(list(tmp_path.iterdir())) == 3
