"""The file in which `caller` mode leaves its requests."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from owed.app.latest import kept_flags
from owed.checks.ai.layer import REQUESTS_FILE
from owed.checks.ai.memory import AiMemory, Asked, spec_path
from owed.checks.ai.request import Request
from owed.checks.protocol import Job
from owed.phrases import printable
from owed.repo.tree import Tree
from owed.state.files import write_atomically
from owed.state.own_files import tree_fingerprint


def publish(job: Job, pending: Sequence[Request]) -> str | None:
    """The file's path from the code root, if this run has requests in it."""
    root = job.tree.root
    judged = {spec_path(contract, root) for contract in job.contracts}
    earlier = listed(root)
    if job.options.ai_decisions is None:
        _note(job, {request.spec_path for request in pending})
    else:
        # A run that brings answers asks nothing new. If it did, stale answers would pass at the second try.
        unanswered = {(request.spec_path, request.scenario_name) for request in pending}
        pending = [request for request in earlier if (request.spec_path, request.scenario_name) in unanswered]
    others = [
        request
        for request in earlier
        if request.spec_path not in judged and os.path.lexists(root / request.spec_path)
    ]
    written = _write(root / REQUESTS_FILE, [*pending, *others])
    return REQUESTS_FILE if pending and written else None


def listed(root: Path) -> list[Request]:
    with suppress(OSError, ValueError, RecursionError):
        return msgspec.json.decode((root / REQUESTS_FILE).read_bytes(), type=list[Request])
    return []


def files_now(root: Path) -> dict[str, str]:
    """Read afresh: what the tests created, such as a lock file, is part of what is judged."""
    entries = tree_fingerprint(Tree(root)).entries
    return {printable(path): printable(entry) for path, entry in entries.items()}


def _note(job: Job, asking: set[str]) -> None:
    flags, root = kept_flags(job.options), job.tree.root
    files = files_now(root) if asking else {}
    for contract in job.contracts:
        if spec_path(contract, root) in asking:
            memory = AiMemory(root, contract)
            memory.note(Asked(contract_sha256=memory.contract_sha256, files=files, flags=flags))


def _write(file: Path, requests: Sequence[Request]) -> bool:
    try:
        if requests:
            file.parent.mkdir(exist_ok=True)
            if not (ignore := file.with_name(".gitignore")).exists():
                write_atomically(ignore, f"/.gitignore\n/{file.name}\n".encode())
            write_atomically(file, msgspec.json.format(msgspec.json.encode(requests), indent=2) + b"\n")
        else:
            file.unlink(missing_ok=True)
    except (OSError, UnicodeEncodeError):
        return False
    return True
