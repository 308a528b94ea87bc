import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from owed.errors import OwedError
from owed.model.contract import Case, Signal
from owed.ports import snapshot
from owed.ports.capture import capture_all
from owed.ports.capture_json import from_json, to_json
from owed.ports.compare import compare
from owed.ports.model import DIMENSIONS, Program, Terms, Trial
from owed.ports.rerun import command_for
from owed.process import family, watched
from support import SCRIPTS, need

SH = Program(name="tool", argv=("sh", "-c", 'eval "$1"', "tool"))
"""`tool CODE` runs shell code as the program."""


def trial(line, **fields):
    return Trial(cases=(Case("run", line, 1),), **fields)


def capture(*lines, program=SH, **fields):
    captures = list(capture_all([(program, trial(line, **fields)) for line in lines], jobs=4))
    return captures if len(lines) > 1 else captures[0]


def files(captured):
    return {each.path: (each.change, each.kind, each.mode, each.content) for each in captured.files}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def alive(pid_file):
    listing = ["ps", "-o", "stat=", "-p", pid_file.read_text().strip()]
    return subprocess.run(listing, capture_output=True, text=True).stdout.strip()[:1] not in ("", "Z")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_streams_are_exact_and_apart_and_an_exit_is_no_signal():
    streams, exited, killed, idle = capture(
        r"""tool 'printf "a\0\377\r\n"; printf b >&2'""", "tool 'exit 143'", "A=1 tool 'kill $$' 2>&1", "true"
    )
    assert (streams.stdout, streams.stderr, streams.exit) == (b"a\0\xff\r\n", b"b", 0)
    assert (exited.exit, exited.signal, killed.exit, killed.signal) == (143, None, None, "TERM")
    assert streams.started and not idle.started


def test_every_case_starts_alike_whatever_the_caller_has_set(monkeypatch):
    monkeypatch.setenv("SECRET", "1")
    umask, handler = os.umask(0o077), signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
    try:
        env, start, ignored, blocked = capture(
            "env",
            'umask; cat; ls -A . "$HOME" "$TMPDIR" | grep -c "^[^/.]"; touch a',
            "tool 'kill -USR1 $$'",
            "tool 'kill -USR2 $$'",
            env=(("A", "$b c"),),
        )
    finally:
        os.umask(umask)
        signal.signal(signal.SIGUSR1, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    assert {line for line in env.stdout.decode().splitlines() if not line.startswith(("_", "SHLVL"))} == {
        *("HOME=<home>", "TMPDIR=<tmpdir>", "PWD=<cwd>", "PATH=<path>", "LC_ALL=C.UTF-8", "TZ=UTC", "A=$b c")
    }
    assert start.stdout == b"0022\n0\n"
    assert (ignored.signal, blocked.signal) == ("USR1", "USR2")


def test_both_sides_go_by_the_programs_name(tmp_path):
    (tmp_path / "wc.py").write_text("import sys; print(sys.argv[0], sys.prefix)")
    (tmp_path / "words").write_text("beside\n")
    outputs = {
        ("/bin/sh",): ("wc -c 'echo $0'", "wc\n"),
        (sys.executable, str(tmp_path / "wc.py")): ("wc", f"wc {sys.prefix}\n"),
        (script(tmp_path / "named.sh", 'echo "$0" "${0##*/}"'),): ("wc", "wc wc\n"),
        (script(tmp_path / "parts.sh", 'echo "$0"; cat "$(dirname "$0")/words"'),): ("wc", "wc\nbeside\n"),
        ("wc", "-l"): ("echo a | xargs echo | wc | tr -d ' '", "1\n"),
    }
    runs = [(Program(name="wc", argv=argv), trial(line)) for argv, (line, _) in outputs.items()]
    seen = [(each.stdout.decode(), each.started) for each in capture_all(runs, jobs=2)]
    assert seen == [(output, True) for _, output in outputs.values()]


def test_busybox_dispatches_on_the_name():
    need("busybox")
    assert capture("echo a b | wc -w", program=Program(name="wc", argv=("busybox",))).stdout == b"2\n"


def test_a_program_named_like_a_shell_built_in_is_the_one_that_runs(tmp_path):
    program = Program(name="echo", argv=(script(tmp_path / "mine", "printf mine"),))
    assert [each.stdout for each in capture("echo a", "echo a | cat", program=program)] == [b"mine"] * 2


def test_what_cannot_run_is_refused_with_its_cause(tmp_path):
    (tmp_path / "plain").touch()
    os.mkfifo(tmp_path / "pipe")
    for cause, fields in {
        "not on PATH": {"program": Program(name="a", argv=("no-such-program",))},
        "chmod": {"program": Program(name="a", argv=(str(tmp_path / "plain"),))},
        "plain word": {"program": Program(name="../a", argv=("sh",))},
        "names no folder": {"files": tmp_path / "nowhere"},
        "only files": {"files": tmp_path},
    }.items():
        with pytest.raises(OwedError, match=cause):
            capture("true", **fields)
    with pytest.raises(OwedError, match="changed or removed"):
        capture('rm -f "$(command -v tool)"')


def test_files_made_changed_and_removed_are_seen_and_the_fixture_is_kept(tmp_path):
    for name in ("same", "edited", "gone", "locked"):
        (tmp_path / name).write_text("old")
        (tmp_path / name).chmod(0o600)
    (tmp_path / "link").symlink_to("same")
    busy, quiet = capture(
        "printf new >edited; rm gone; chmod 0 locked; ln -sf /dev/zero link; mkfifo pipe; mkdir d; pwd >d/f;"
        "chmod 0 d; : >~/h; : >$TMPDIR/t",
        "date -r same +%F; cp same x; mv x same",
        files=tmp_path,
    )
    assert files(busy) == {
        "edited": ("changed", "file", 0o644, b"new"),
        "gone": ("removed", "file", 0, b""),
        "locked": ("changed", "file", 0, b"old"),
        "link": ("changed", "link", 0, b"/dev/zero"),
        "pipe": ("made", "other", 0o644, b""),
        "d": ("made", "folder", 0, b""),
        "d/f": ("made", "file", 0o644, b"<cwd>\n"),
        "$HOME/h": ("made", "file", 0o644, b""),
        "$TMPDIR/t": ("made", "file", 0o644, b""),
    }
    assert (quiet.stdout, quiet.files) == (b"2000-01-01\n", ())
    assert (tmp_path / "edited").read_text() == "old"


def test_a_toolchains_cache_is_no_behaviour_but_the_programs_own_is():
    toolchain = "mkdir -p ~/.cache/go-build/a __pycache__; : >__pycache__/a.pyc"
    honest, own = capture(toolchain, f"{toolchain}; : >~/.cache/tool; : >__pycache__/notes")
    assert honest.files == ()
    assert set(files(own)) == {"$HOME/.cache", "$HOME/.cache/tool", "__pycache__", "__pycache__/notes"}


def test_what_goes_past_a_limit_is_marked_cut(monkeypatch):
    monkeypatch.setattr(snapshot, "ENTRY_LIMIT", 20)
    huge, many, long, endless = capture(
        "dd if=/dev/null of=big bs=1024 seek=500000 2>/dev/null",
        "touch $(seq 30)",
        "head -c 9000000 /dev/zero",
        "cat /dev/zero",
    )
    assert (huge.cut, many.cut, long.cut, endless.cut) == (("files",), ("files",), ("stdout",), DIMENSIONS)
    assert (long.exit, endless.exit, len(endless.stdout)) == (0, None, watched.STREAM_LIMIT)


def test_a_program_that_forks_or_grows_past_its_limit_is_ended(monkeypatch):
    monkeypatch.setattr(watched, "PROCESS_LIMIT", 10)
    monkeypatch.setattr(watched, "MEMORY_LIMIT", 100 * 2**20)
    forks, grows = capture(
        "for n in $(seq 12); do sleep 600 & done; wait",
        f"{sys.executable} -c 'import time; held = b\"a\" * 150_000_000; time.sleep(600)'",
    )
    assert "processes" in forks.trouble and "memory" in grows.trouble
    assert forks.cut == grows.cut == DIMENSIONS


@pytest.mark.parametrize("adopting", [True, False])
def test_processes_left_running_are_named_and_ended_even_outside_the_group(tmp_path, monkeypatch, adopting):
    if not adopting:
        monkeypatch.setattr(family, "adopt_orphans", lambda: None)
    daemon = "import os; os.setsid(); os.fork() or os.execlp('sh', 'sh', '-c', 'echo $$ >$P; exec sleep 600')"
    left, tidy = capture(
        f'{sys.executable} -c "$CODE" | cat & until [ -s $P ]; do sleep 0.05; done',
        "sleep 0.1 & wait",
        env=(("CODE", daemon), ("P", str(tmp_path / "pid"))),
    )
    assert (left.processes, tidy.processes) == (("cat", "sleep"), ())
    assert not alive(tmp_path / "pid")


def test_a_case_that_hangs_is_ended_and_keeps_its_output():
    hung = capture("echo so far; trap '' TERM; sleep 600", timeout=1)
    assert (hung.timed_out, hung.exit, hung.signal, hung.stdout) == (True, None, None, b"so far\n")


def test_a_signal_reaches_the_program_on_its_cue():
    waits = "sleep 600 & echo ready; wait"
    tidy, careless, piped, silent = capture(
        f"""tool 'trap "kill -9 \\$!; exit 3" TERM; {waits}'""",
        f"tool '{waits}'",
        f"""sleep 600 | tool 'trap "kill -9 \\$!; exit 4" TERM; {waits}'; echo $?""",
        "tool true",
        signal=Signal("TERM", after_text="ready"),
    )
    assert (tidy.exit, tidy.processes, tidy.trouble) == (3, (), "")
    assert (careless.signal, careless.processes) == ("TERM", ("sleep",))
    assert piped.stdout == b"ready\n4\n"
    assert "not sent" in silent.trouble
    alone, piped = capture(
        "tool 'exec sleep 600'", "sleep 600 | tool 'exec cat'", signal=Signal("INT", after_seconds=0.3)
    )
    assert (alone.signal, piped.exit) == ("INT", 130)


def test_a_terminal_has_its_size_no_input_and_unchanged_output():
    line = "stty size; test -t 1 && test -t 2 && cat && echo tty >/dev/tty; echo apart >&2"
    seen = capture(line, terminal=(100, 30))
    assert (seen.stdout, seen.stderr, seen.exit) == (b"30 100\ntty\n", b"apart\n", 0)


def test_captures_come_in_order_with_progress():
    told = []
    runs = [(SH, trial(f"echo {number}")) for number in range(600)]
    captures = capture_all(runs, jobs=3, progress=lambda *counts: told.append(counts))
    assert [int(each.stdout) for each in captures] == list(range(600))
    assert told[-1] == (600, 600)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_an_interrupted_or_killed_run(project, tmp_path, number):
    pid = tmp_path / "pid"
    line = f"sh -c 'sleep 600 & echo $! >{pid}.new; mv {pid}.new {pid}; wait'"
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [SCRIPTS / "owed", "compare", "programs", "/bin/sh", "/bin/sh", "--jobs", "1", "--run", line]
    with subprocess.Popen(
        command,
        env={**project.env, "TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        eventually(lambda: pid.exists() or run.poll() is not None)
        run.send_signal(number)
    eventually(lambda: not alive(pid))
    assert number == signal.SIGKILL or not list(scratch.iterdir())


@pytest.mark.parametrize("argv", [("cat",), ("cat", "-u"), ("env", shutil.which("cat"))])
def test_the_command_by_hand_does_what_the_case_did(tmp_path, argv):
    fixture = tmp_path / "it's here"
    fixture.mkdir()
    Path(fixture, "a b").write_text("text\n")
    program = Program(name="cat", argv=argv)
    case = trial("cat 'a b' - missing\necho \"$A\" $TZ; exit 5", files=fixture, env=(("A", "$(x) '"),))
    (captured,) = capture_all([(program, case)], jobs=1)
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    by_hand = subprocess.run(command_for(program, case), shell=True, capture_output=True, env=env)
    assert (by_hand.returncode, by_hand.stdout) == (5, captured.stdout) == (5, b"text\n$(x) ' UTC\n")


def test_the_shortcut_for_plain_pipelines_changes_nothing():
    lines = [
        "echo a | tool 'cat; env | sort; exit 3' 2>&1",
        "tool 'echo a >&2' 2>out | tool cat",
        "tool cat <missing",
        "tool false || echo next",
        'echo "$(tool true; echo after)" | cat',
        "eval 'tool true; echo after' | cat",
        "command -v tool | cat",
        "echo true | xargs tool",
    ]
    assert capture(*lines) == capture(*(f"true; {line}" for line in lines))


@pytest.mark.parametrize(
    ("one", "other", "summary"),
    [
        ("ln m b", "cp m b", "`b` is a hard link to `m` from the original, but is no hard link"),
        ("ln m b", "link m b", ""),
        ("echo >x; ln x y", "echo >y; ln y x", ""),
        ("touch -t 202001010000 m", "true", "the original changed the file `m`"),
        ("touch -t 202001010000 b", "touch b", "is dated 2020-01-01T00:00:00Z"),
        ("cp -p m b", "cp m b", "is dated 2000-01-01T00:00:00Z"),
        ("touch -t 203001010000 b", "touch -d 2020-01-01T00:00:00.5Z b", ""),
    ],
)
def test_hard_links_and_fixed_dates_are_compared_and_the_clock_is_not(tmp_path, one, other, summary):
    (tmp_path / "m").write_text("text")
    first, second = capture(one, other, files=tmp_path)
    (result,) = compare(from_json(to_json(first)), second, Terms(dimensions=("files",))).dimensions
    assert result.status == ("changed" if summary else "unchanged") and summary in result.summary


def test_the_command_by_hand_is_short_and_holds_no_comment():
    case = trial("echo a | tool -n", signal=Signal("INT", after_text="it's"))
    command = command_for(Program(name="tool", argv=("env", "cat")), case)
    assert len(command) < 300 and "#" not in command and "send it INT" in command
    assert subprocess.check_output(command, shell=True).split() == [b"1", b"a"]
