"""What the checks ask of C and C++."""

import re

from owed.languages.protocol import Language
from owed.languages.syntax.calls import CallRules, word_set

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


LANGUAGE = Language(name="c", titles=("C", "C++"), calls=CALLS)
