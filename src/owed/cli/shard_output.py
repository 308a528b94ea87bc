"""`lifecycle` and `guard` under `--shard`."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from owed.app.shards.taking import take
from owed.cli import gate_flags, output
from owed.errors import UsageError
from owed.report import shard


def run(folder: Path | None, named: Sequence[Path], arguments: Namespace) -> int:
    """Exits 0 whatever the scenarios did: a red job would keep a CI matrix from reaching the merge."""
    if arguments.format not in ("json", "text"):
        raise UsageError(f"a shard has no verdict to print as {arguments.format}; ask `owed merge` for that")
    if arguments.attest:
        raise UsageError("a shard has no verdict to attest; give --attest to `owed merge`")
    with output.progress() as progress:
        share = take(folder, named, gate_flags.options(arguments), arguments.shard, progress)
    if arguments.format == "json":
        output.print_json(shard.as_json(share))
        output.warn(shard.as_text(share))
    else:
        output.print_text(shard.as_text(share))
    return 0
