"""SSH signatures, made and checked by `ssh-keygen -Y`."""

import os
import tempfile
from pathlib import Path

from owed import process
from owed.errors import OwedError
from owed.process.child import run_in_foreground

# A signature made for anything else, such as a commit, is worthless here, and the other way round.
NAMESPACE = "owed-approval"
_TIMEOUT = 60


def sign(message: bytes, key: Path) -> str:
    """ssh-keygen has the terminal, so a passphrase or a PIN never passes through this program."""
    if not os.path.exists(key):  # noqa: PTH110 - `Path.exists` raises in a folder that may not be read
        raise OwedError(
            "no-key",
            f"--key: cannot find {key}. Name a private SSH key, or the public key of one in your agent.",
        )
    with tempfile.TemporaryDirectory(prefix="owed-sign-") as scratch:
        file, signature = Path(scratch, "approval"), Path(scratch, "approval.sig")
        file.write_bytes(message)
        argv = ("ssh-keygen", "-q", "-Y", "sign", "-n", NAMESPACE, "-f", str(key.absolute()), str(file))
        try:
            status = run_in_foreground(argv)
        except process.CannotStartError as error:
            raise _no_ssh_keygen(error) from error
        if status or not signature.exists():
            raise OwedError(
                "not-signed",
                f"ssh-keygen could not sign with {key}, so nothing was approved. "
                "Name a private SSH key and give its passphrase, or `ssh-add` the key first.",
            )
        return signature.read_text(encoding="ascii")


def signer_of(message: bytes, signature: str, allowed_signers: bytes) -> str | None:
    """The name under which `allowed_signers` lets this signature's key approve, if it fits the message."""
    with tempfile.TemporaryDirectory(prefix="owed-verify-") as scratch:
        Path(scratch, "signers").write_bytes(allowed_signers)
        Path(scratch, "signature").write_bytes(signature.encode(errors="replace"))

        def ask(*arguments: str, stdin: bytes = b"") -> process.Finished:
            argv = ("ssh-keygen", "-Y", *arguments, "-f", "signers", "-s", "signature")
            try:
                return process.run(argv, cwd=Path(scratch), timeout=_TIMEOUT, stdin=stdin)
            except process.CannotStartError as error:
                raise _no_ssh_keygen(error) from error

        # This only looks the key up. It checks neither the message nor the namespace.
        for name in ask("find-principals").stdout.decode(errors="replace").splitlines():
            if name and ask("verify", "-n", NAMESPACE, "-I", name, stdin=message).ok:
                return name
    return None


def _no_ssh_keygen(error: OwedError) -> OwedError:
    return OwedError(error.code, f"{error.message}. Install OpenSSH 8.2 or later (openssh-client).")
