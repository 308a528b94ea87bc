"""The file in which `caller` mode leaves its requests."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from owed.checks.ai.memory import AiMemory, Asked, spec_path
from owed.checks.ai.request import Request, request_for
from owed.checks.protocol import Job
from owed.model.names import AI_REQUESTS_FILE
from owed.phrases import printable
from owed.policy.report import Report
from owed.repo.tree import Tree
from owed.state.files import write_atomically
from owed.state.own_files import tree_fingerprint


def publish(job: Job, report: Report) -> Report:
    """Gives the report with the file's path in each part that has requests in it."""
    root = job.tree.root
    pending = [
        request_for(job, part.contract, each, part.awaiting_ai[each.name])
        for part in report.contracts
        for each in part.contract.scenarios
        if each.name in part.awaiting_ai
    ]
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
    if not (_write(root / AI_REQUESTS_FILE, [*pending, *others]) and pending):
        return report
    parts = (
        replace(each, ai_requests_file=AI_REQUESTS_FILE) if each.awaiting_ai else each
        for each in report.contracts
    )
    return replace(report, contracts=tuple(parts))


def listed(root: Path) -> list[Request]:
    with suppress(OSError, ValueError, RecursionError):
        return msgspec.json.decode((root / AI_REQUESTS_FILE).read_bytes(), type=list[Request])
    return []


def files_now(root: Path) -> dict[str, str]:
    """Read afresh: what the tests created, such as a lock file, is part of what is judged."""
    entries = tree_fingerprint(Tree(root)).entries
    return {printable(path): printable(entry) for path, entry in entries.items()}


def _note(job: Job, asking: set[str]) -> None:
    flags, root = job.options.flags, job.tree.root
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
