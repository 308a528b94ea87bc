"""C and C++. A header is read as C++."""

from owed.languages.registry import Names

NAMES = Names(
    suffixes={"c": "c", "cpp": "h cc cpp cxx c++ hh hpp hxx h++ ipp tpp inl cu cuh"},
    build_files=r"cmakelists\.txt$",
    tests=r"(?:(?:^|/)test_[^/]*|_test)\.(?:c|cc|cpp)$",
    runner_settings=r"(?:^|/)CTest(?:Config|Custom)\.cmake(?:\.in)?$",
    library="c",
    has_toolchain=True,
    entry_points=("src/main.c", "main.c"),
    has_meter=True,
    counter_variables={"GCOV_PREFIX": "{}"},
)
