"""What the checks ask of Java."""

from owed.languages.java import settings
from owed.languages.java.stubs import MUTATION
from owed.languages.protocol import Language, Skips
from owed.languages.syntax.calls import CallRules, word_set

_CALLS = CallRules(
    scope="path",
    implicit_this=True,
    folder_files="",
    standard_roots=("java",),
    functions=word_set(
        """ArrayList HashMap HashSet StringBuilder String Object Exception RuntimeException
        IllegalArgumentException IllegalStateException"""
    ),
    qualified=r"(?:Math|String|Integer|Long|Double|Boolean|Character|System\.(?:out|err))\.\w+"
    r"|java\.util\.(?:ArrayList|HashMap|HashSet|(?:List|Set|Map)\.of)",
    methods=word_set(
        "append charAt equals isEmpty length size startsWith substring toLowerCase toString toUpperCase trim"
    ),
    implicit=r"toString|equals|hashCode|compareTo|close|iterator|next|hasNext",
    typed_variable=r"(?P<type>\w+) +NAME *[,)=;]",
)
LANGUAGE = Language(
    name="java",
    titles=("Java",),
    calls=_CALLS,
    mutation=MUTATION,
    skips=Skips(
        giving_up=r"\b(?:Assert(?:ions)?\.)?fail\b", condition=r"@(?:En|Dis)abled(?:On|For|In)|os\.name"
    ),
    mixed_settings=settings.FILES,
    restore_settings=settings.restore,
)
