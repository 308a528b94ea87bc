"""What each language provides that calls nothing of the program, unless it is handed a function.

A name that is not listed here is never assumed to be harmless.
"""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FUNCTIONS = {
    "python": _words(
        """abs all any ascii bin bool bytearray bytes callable chr complex dict divmod enumerate filter float
        format frozenset hash hex id input int isinstance issubclass iter len list map max min next object oct
        open ord pow print range repr reversed round set slice sorted str sum super tuple type zip
        Exception KeyError IndexError ValueError TypeError RuntimeError OSError NotImplementedError
        AssertionError AttributeError LookupError StopIteration SystemExit ZeroDivisionError"""
    ),
    "script": _words(
        """Array BigInt Boolean Date Error Map Number RangeError RegExp Set String Symbol TypeError isFinite
        isNaN parseFloat parseInt encodeURIComponent decodeURIComponent"""
    ),
    "go": _words(
        """append cap clear close copy delete len make max min new panic print println recover bool byte rune
        string int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 float32 float64"""
    ),
    "rust": _words(
        """Some Ok Err drop print! println! eprint! eprintln! format! write! writeln! vec! panic! assert!
        assert_eq! assert_ne! debug_assert! matches! todo! unimplemented! unreachable! dbg!"""
    ),
    "java": _words(
        """ArrayList HashMap HashSet StringBuilder String Object Exception RuntimeException
        IllegalArgumentException IllegalStateException"""
    ),
    "c": _words(
        """printf fprintf sprintf snprintf puts fputs putchar fputc getchar fgetc fgets scanf sscanf fopen
        fclose fread fwrite fflush perror malloc calloc realloc free memcpy memmove memset memcmp strlen
        strcmp strncmp strcpy strncpy strcat strchr strrchr strstr strdup strtol strtod atoi abs fabs sqrt pow
        floor ceil sin cos exp log isalpha isdigit isspace tolower toupper assert static_cast const_cast
        reinterpret_cast"""
    ),
}
_LINKED = _words(
    """abort assert_fail stack_chk_fail errno_location tls_get_addr ctype_b_loc ctype_tolower_loc
    ctype_toupper_loc putc getc stpcpy bcmp memchr"""
)
_QUALIFIED = {
    "python": r"(?:math|string|os\.path|time|textwrap|base64|hashlib|str|int|bytes)\.\w+|os\.get\w+"
    r"|re\.(?:compile|match|fullmatch|search|findall|finditer|split|escape|sub)|json\.(?:loads?|dumps?)"
    r"|sys\.std(?:out|err)\.(?:write|flush)",
    "script": r"(?:Math|Number|String|Date|console)\.\w+|JSON\.(?:parse|stringify)|Array\.isArray"
    r"|Object\.(?:keys|values|entries|freeze)",
    "go": r"(?:fmt|math|strconv|errors|unicode)\.\w+|(?:strings|bytes)\.(?!Map|\w+Func)\w+"
    r"|sort\.(?:Ints|Strings)",
    "rust": r"(?:std\.\w+\.)?(?:String|Vec|Box|HashMap|HashSet|[iuf]\d+|[iu]size)\.(?:new|from|with_capacity)"
    r"|std\.(?:cmp\.(?:min|max)|mem\.(?:swap|take|replace))",
    "java": r"(?:Math|String|Integer|Long|Double|Boolean|Character|System\.(?:out|err))\.\w+"
    r"|java\.util\.(?:ArrayList|HashMap|HashSet|(?:List|Set|Map)\.of)",
    "c": r"std\.(?:min|max|abs|move|swap|to_string|string|vector|sqrt|printf|puts|strlen)",
}
_METHODS = {
    "python": _words(
        """add append clear copy count decode discard encode endswith extend find format get index insert
        isalpha isdigit isspace items join keys lower lstrip partition pop remove removeprefix removesuffix
        replace reverse rpartition rsplit rstrip setdefault sort split splitlines startswith strip title
        update upper values"""
    ),
    "script": _words(
        """charAt concat endsWith every filter find forEach includes indexOf join map padEnd padStart pop push
        reduce replace reverse shift slice some sort splice split startsWith substring toFixed toLowerCase
        toString toUpperCase trim unshift"""
    ),
    "go": _words(""),
    "rust": _words(
        """abs as_bytes as_str chars clone collect contains count ends_with enumerate expect filter get insert
        into_iter is_empty is_none is_some iter len map max min pop pow push push_str rev starts_with sum
        to_owned to_string trim unwrap unwrap_or"""
    ),
    "java": _words(
        "append charAt equals isEmpty length size startsWith substring toLowerCase toString toUpperCase trim"
    ),
    "c": _words("begin c_str empty end length push_back size substr"),
}
_CALLBACKS: dict[str, dict[str, tuple[str | int, ...]]] = {
    "python": {
        **dict.fromkeys(("sorted", "sort", "min", "max"), ("key",)),
        **dict.fromkeys(("map", "filter"), (0,)),
        **dict.fromkeys(("iter", "sub"), (1, "repl")),
        **dict.fromkeys(("load", "loads", "dump", "dumps"), (r"(?:default|cls|object_\w+|parse_\w+)",)),
        "open": ("opener",),
    },
    "script": {
        **dict.fromkeys(("every", "filter", "find", "forEach", "map", "reduce", "some", "sort"), (0,)),
        **dict.fromkeys(("replace", "parse", "stringify"), (1,)),
    },
    "rust": dict.fromkeys(("map", "filter"), (0,)),
}
# Methods that the language, or its library, calls with no call written.
_IMPLICIT = {
    "python": r"__(?!init__)\w+__",
    "script": r"toString|toJSON|valueOf|then|next",
    "go": r"String|Error|Format|GoString|Write|Read",
    "rust": r"drop|fmt|next|deref(?:_mut)?|index(?:_mut)?|eq|(?:partial_)?cmp|hash|clone|from(?:_iter)?"
    r"|into_iter|poll|neg|not|(?:add|sub|mul|div|rem)(?:_assign)?",
    "java": r"toString|equals|hashCode|compareTo|close|iterator|next|hasNext",
    "c": r"operator\b.*|~\w+|begin|end",
}


def is_function(family: str, chain: tuple[str, ...]) -> bool:
    if len(chain) == 1:
        return chain[0] in _FUNCTIONS[family]
    return re.fullmatch(_QUALIFIED[family], ".".join(chain)) is not None


def is_plain_import(symbol: str) -> bool:
    """The same for a C function as a binary names it, with what compilers put in beside those written."""
    name = re.sub(r"^__(?:isoc\d+_)?|_chk$|(?:64|_unlocked)$", "", symbol)
    return name in _FUNCTIONS["c"] or name in _LINKED


def is_method(family: str, name: str) -> bool:
    return name in _METHODS[family]


def callbacks(family: str, name: str) -> tuple[str | int, ...]:
    """The arguments, by position or keyword, that it calls."""
    return _CALLBACKS.get(family, {}).get(name, ())


def is_implicit(family: str, names: tuple[str, ...]) -> bool:
    constructor = family == "c" and names[-2:-1] == names[-1:]
    return constructor or (len(names) > 1 and re.fullmatch(_IMPLICIT[family], names[-1]) is not None)
