"""Go keeps its packages and builds outside the project, by content, so a copy needs little."""

from owed.languages.runners.protocol import Toolchain


class GoToolchain(Toolchain):
    folder = "go"
    suffixes = (".go",)
    programs = ("go",)
    missing_package = ("could not import",)
    shared_variables = ("GOROOT", "GOCACHE", "GOMODCACHE")
    lock_files = ("go.sum", "go.work.sum")
    files_with_paths = ("go.work",)
