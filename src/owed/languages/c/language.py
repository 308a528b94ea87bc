"""What the checks ask of C and C++."""

from owed.languages.protocol import Language

LANGUAGE = Language(name="c")
