"""What the checks ask of C and C++."""

import re

from owed.languages.c.stubs import MUTATION
from owed.languages.files import is_test_side
from owed.languages.protocol import Language
from owed.languages.syntax.calls import CallRules, word_set
from owed.languages.versions import merged_script, text_of

_LINKED = word_set(
    """abort assert_fail stack_chk_fail errno_location tls_get_addr ctype_b_loc ctype_tolower_loc
    ctype_toupper_loc putc getc stpcpy bcmp memchr"""
)
CALLS = CallRules(
    scope="global",
    implicit_this=True,
    dot_is_member=True,
    functions=word_set(
        """printf fprintf sprintf snprintf puts fputs putchar fputc getchar fgetc fgets scanf sscanf fopen
        fclose fread fwrite fflush perror malloc calloc realloc free memcpy memmove memset memcmp strlen
        strcmp strncmp strcpy strncpy strcat strchr strrchr strstr strdup strtol strtod atoi abs fabs sqrt pow
        floor ceil sin cos exp log isalpha isdigit isspace tolower toupper assert static_cast const_cast
        reinterpret_cast"""
    ),
    qualified=r"std\.(?:min|max|abs|move|swap|to_string|string|vector|sqrt|printf|puts|strlen)",
    methods=word_set("begin c_str empty end length push_back size substr"),
    implicit=r"operator\b.*|~\w+|begin|end",
    typed_variable=r"(?P<type>\w+)[ *&]+NAME *[,)=;({]",
)


def is_plain_import(symbol: str) -> bool:
    """Whether a binary's import calls nothing of the program. Compilers add some to those written."""
    name = re.sub(r"^__(?:isoc\d+_)?|_chk$|(?:64|_unlocked)$", "", symbol)
    return name in CALLS.functions or name in _LINKED


_COMMAND = r"""[ \t]*\w+[ \t]*\((?:"(?:\\.|[^"\\])*"|[^()"]|\([^()]*\))*\)"""
_BUILDS = re.compile(
    r"\s*(?:cmake_minimum_required|project|add_(?:library|executable|subdirectory|dependencies)|find_\w+"
    r"|target_(?:sources|link_libraries|compile_features)|(?:target_)?include_directories|FetchContent_\w+"
    r"|include\s*\(\s*FetchContent|set\s*\(\s*CMAKE_\w+_STANDARD|(?:set|list|file)\s*\([^)]*\.[ch](?:c|pp|xx)?)\b",
    re.IGNORECASE,
)


def _with_approved_cmake(_: str, approved: bytes | None, present: bytes | None) -> bytes | None:
    """A new test's file is not among the approved tests, so its target goes too."""
    before, after = (set(re.findall(r"[\w./-]+", text_of(each))) for each in (approved, present))
    gone = set(filter(is_test_side, after - before))
    for target, sources in re.findall(r"(?i)add_executable\s*\(\s*([\w.-]+)([^)]*)", text_of(present)):
        if gone.intersection(re.findall(r"[\w./-]+", sources)):
            gone.add(target)

    def builds(statement: str) -> bool:
        return bool(_BUILDS.match(statement)) and gone.isdisjoint(re.findall(r"[\w./-]+", statement))

    return merged_script(approved, present, _COMMAND, builds)


LANGUAGE = Language(
    name="c",
    titles=("C", "C++"),
    calls=CALLS,
    mutation=MUTATION,
    mixed_settings=r"(?:^|/)CMakeLists\.txt$|\.cmake$",
    restore_settings=_with_approved_cmake,
)
