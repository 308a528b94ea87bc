"""Runs inside the project's pytest, once it has collected: forks for each trial that owed asks for.

It keeps to the standard library, Python 3.8 and pytest 6.2.
"""

from __future__ import annotations

import json
import os
import select
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn


def serve(folder: str, items: dict[str, Any]) -> NoReturn:
    """Reads a trial from each line of one named pipe, and writes its outcomes to the other."""
    with open(f"{folder}/trials", "rb") as trials, open(f"{folder}/outcomes", "w") as answers:  # noqa: PTH123
        for line in trials:
            trial = json.loads(line)
            chosen = [(name, items[name]) for name in trial["tests"] if name in items]
            print(json.dumps(_outcomes(trial, chosen)), file=answers, flush=True)
    os._exit(0)


def _outcomes(trial: dict[str, Any], chosen: list[tuple[str, Any]]) -> dict[str, str]:
    """After a test that hangs or ends its process, the rest run in another."""
    found: dict[str, str] = {}
    while chosen:
        reading, writing = os.pipe()
        child = os.fork()  # noqa: TID251 - this is the project's pytest, and not owed
        if not child:
            try:
                os.setpgid(0, 0)
                _run(trial, chosen, writing)
            finally:
                os._exit(0)
        os.close(writing)
        letter = b""
        for name, _ in chosen:
            letter = os.read(reading, 1) if select.select([reading], [], [], trial["seconds"])[0] else b""
            found[name] = {b"p": "passed", b"s": "skipped"}.get(letter, "failed")
            if not letter or (trial["stops_early"] and found[name] == "failed"):
                break
        # Fixtures are torn down before the child ends, unless it hangs.
        if letter:
            select.select([reading], [], [], trial["seconds"])
        os.kill(child, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(reading)
        is_over = trial["stops_early"] and "failed" in found.values()
        chosen = [] if is_over else [each for each in chosen if each[0] not in found]
    return found


def _run(trial: dict[str, Any], chosen: list[tuple[str, Any]], results: int) -> None:
    reports: list[Any] = []

    class Listener:
        def pytest_runtest_logreport(self, report: Any) -> None:
            reports.append(report)

    config, write = chosen[0][1].config, os.write
    config.pluginmanager.register(Listener())
    # Nobody reads the traceback of a mutant, and making it takes longer than most tests.
    config.option.tbstyle, config.option.showlocals = "no", False
    for at, (name, item) in enumerate(chosen):
        os.environ["OWED_TEST"] = name.partition("\n")[0]
        if probe := getattr(sys, "_owed", None):
            probe.variant = trial["variant"]
            probe.begin(os.environ["OWED_TEST"])
        reports.clear()
        following = chosen[at + 1][1] if at + 1 < len(chosen) else None
        config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        failed = any(report.failed for report in reports)
        write(results, b"f" if failed else b"s" if any(report.skipped for report in reports) else b"p")
        if failed and trial["stops_early"]:
            item.session._setupstate.teardown_exact(None)
            return
