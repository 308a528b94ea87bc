"""What the latest `lifecycle` run on a contract was asked, so that the commands which follow it agree."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from owed.contract.places import key_of
from owed.model.options import Options
from owed.state.store import Shelf

KEPT = (
    "changes",
    "change_scope",
    "base",
    "min_score",
    "review_mode",
    "ai_mode",
    "min_confidence",
    "allow_amendments",
    "challenge",
    "explore",
)
"""The options that bear on the verdict of a whole run."""


def kept_flags(options: Options) -> dict[str, object]:
    # Only a command line may make owed call a model. The decisions that it gave are kept anyway.
    quiet = replace(options, ai_mode="stub") if options.ai_mode == "command" else options
    return {name: getattr(quiet, name) for name in KEPT}


def options_from(kept: dict[str, object] | None, code: Path) -> Options | None:
    if kept is None:
        return None
    try:
        return replace(
            msgspec.convert({name: kept[name] for name in KEPT if name in kept}, Options), code=code
        )
    except msgspec.ValidationError:
        return None


def remember_options(spec: Path, options: Options) -> None:
    _shelf(options.code).write(key_of(spec, options.code), kept_flags(options))


def last_options(spec: Path, code: Path) -> Options | None:
    return options_from(_shelf(code).read(key_of(spec, code)), code)


def _shelf(code: Path) -> Shelf[dict[str, object]]:
    return Shelf(code, "asked", dict[str, object], version=1)
