"""Nothing that a child starts outlives it, or the gate."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from owed import process
from owed.process import family

DAEMON = """
import subprocess, sys, time
print(subprocess.Popen(["sleep", "60"], start_new_session=True).pid, flush=True)
time.sleep(float(sys.argv[1]))
"""
GATE = f"""
import os, pathlib, sys
from owed import process
argv = [sys.executable, "-c", {DAEMON!r}, "60"]
process.run(argv, cwd=pathlib.Path(), timeout=60, on_stdout=lambda chunk: os.write(1, chunk))
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can adopt a daemon")


def ends(pid):
    for _ in range(200):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        if state.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


@linux_only
def test_a_daemon_ends_with_the_child_and_a_bystander_does_not(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        finished = process.run([sys.executable, "-c", DAEMON, "0"], cwd=tmp_path, timeout=30)
        assert finished.ok and ends(int(finished.stdout)) and bystander.poll() is None


@linux_only
def test_a_daemon_ends_when_the_gate_is_killed():
    with subprocess.Popen([sys.executable, "-c", GATE], stdout=subprocess.PIPE) as gate:
        daemon = int(gate.stdout.readline())
        gate.kill()
    assert ends(daemon)


def test_threads_each_get_their_own_childs_ending(tmp_path):
    lines = {"exit 0": 0, "sleep 0.2; exit 7": 7, "kill -TERM $$": -signal.SIGTERM, "exit 1": 1}
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(lambda line: process.run(["sh", "-c", line], cwd=tmp_path, timeout=30), lines)
        assert [each.status for each in runs] == list(lines.values())


def test_no_signal_goes_to_init_to_everyone_or_to_our_own_group(monkeypatch):
    sent = []
    monkeypatch.setattr(os, "kill", lambda target, _: sent.append(target))
    for target in (0, 1, -1, -os.getpgrp(), 2**22 + 1):
        family.send(target, 0)
    assert sent == [2**22 + 1]
