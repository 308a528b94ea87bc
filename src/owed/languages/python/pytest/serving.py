"""Keeps one pytest waiting after it has collected, and asks it for trials."""

import os
import select
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import msgspec

from owed.languages.python.pytest.session import Session
from owed.languages.runners.protocol import Outcomes, Trial

_POLL_SECONDS = 0.05


@contextmanager
def server(session: Session, folder: Path) -> Iterator[Callable[[Trial], Outcomes | None]]:
    # Opened both ways, so that neither side waits for the other to open them.
    pipes = []
    for name in ("trials", "outcomes"):
        os.mkfifo(folder / name)
        pipes.append(os.open(folder / name, os.O_RDWR | os.O_NONBLOCK))
    trials, outcomes = pipes
    session.serves = str(folder)
    thread = Thread(target=session.run, daemon=True)
    thread.start()

    def ask(trial: Trial) -> Outcomes | None:
        unsent, answer = msgspec.json.encode(trial) + b"\n", b""
        while thread.is_alive() and not trial.acts_on_loading:
            readable, writable, _ = select.select([outcomes], [trials] * bool(unsent), [], _POLL_SECONDS)
            if writable:
                unsent = unsent[os.write(trials, unsent) :]
            if readable and (answer := answer + os.read(outcomes, 2**20)).endswith(b"\n"):
                return msgspec.json.decode(answer, type=Outcomes)
        return None

    try:
        yield ask
    finally:
        # A pytest that has not opened the pipes yet must not wait for them.
        (folder / "trials").unlink()
        for pipe in pipes:
            os.close(pipe)
    thread.join()
