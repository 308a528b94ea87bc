"""Verdicts are values. An exception means that the gate itself could not work."""


class OwedError(Exception):
    """A problem that the user can mend. The message names the file, the cause and the fix."""

    exit_code = 1

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class UsageError(OwedError):
    """The command line asks for something that makes no sense."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__("usage", message)
