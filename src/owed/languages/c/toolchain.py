"""CMake's tools."""

from owed.languages.toolchain import Toolchain


class CToolchain(Toolchain):
    folder = "c"
    suffixes = ("CMakeLists.txt", ".cmake")
    programs = ("cmake",)
    files_with_paths = ("CMakeCache.txt",)


TOOLCHAIN = CToolchain()
