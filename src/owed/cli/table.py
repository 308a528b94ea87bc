"""Every command, with its line of help and the arguments of an example. Its code is in `commands/`."""

GROUPS: dict[str, dict[str, tuple[str, str]]] = {
    "see what is owed": {
        "status": ("what is proven and what is owed, running nothing; also `owed` alone", "--format json"),
        "ledger": ("list what is proven and what is owed; runs nothing", "specs/refunds.spec.md"),
        "show": ("print in full what a report cut short", "out_3f2a9c1b7d04"),
    },
    "write a contract": {
        "init": (
            "write a new contract, or draft one from the tests that exist",
            "--name refunds --from-tests",
        ),
        "lint": ("find what makes a contract weak or unprovable", "specs/refunds.spec.md"),
        "parse": ("show a contract's file as owed reads it", "specs/refunds.spec.md --format json"),
        "contract": ("show a contract together with what it inherits", "specs/refunds.spec.md"),
        "record": ("run the original on a contract's cases, and keep what it did", "specs/wc.spec.md"),
    },
    "run the gate": {
        "lifecycle": ("lint one contract, run its checks and judge", "specs/refunds.spec.md --base main"),
        "verify": ("run one contract's checks, without lint", "specs/refunds.spec.md --format json"),
        "guard": ("judge every contract under specs/, in one batch", "--base main"),
    },
    "compare": {
        "compare": (
            "say whether two programs behave alike, with no contract",
            "programs /usr/bin/wc /usr/bin/busybox --run 'echo a b | wc'",
        ),
    },
    "integrate": {
        "tool": ("call a tool: JSON in, JSON out", "build_reconstruction_obligation_ledger request.json"),
        "schema": (
            "print the JSON Schema of a tool's input and output",
            "build_reconstruction_obligation_ledger",
        ),
    },
}

COMMANDS = {name: entry for commands in GROUPS.values() for name, entry in commands.items()}
