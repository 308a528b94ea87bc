"""Maven's and Gradle's approved settings, with the dependencies and modules of now."""

import re
from xml.etree import ElementTree

from owed.languages.versions import merged_script

FILES = r"(?:^|/)(?:pom\.xml|[^/]+\.gradle(?:\.kts)?|gradle\.properties)$"
_OF_THE_CODE = (
    "parent groupId artifactId version packaging modules dependencies dependencyManagement repositories"
)
_INSIDE = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*"
_BLOCK = rf"[ \t]*(?:dependencies|repositories|plugins)\s*\{{{_INSIDE}\}}"
_GRADLE_CODE = re.compile(
    rf"{_BLOCK}|\s*include[ (]*[\"']:?[\w:-]+[\"']|[\w .]*(?:[vV]ersion|Compatibility) *="
)


def restore(path: str, approved: bytes | None, present: bytes | None) -> bytes | None:
    if not path.endswith(".xml"):
        return merged_script(approved, present, _BLOCK, _GRADLE_CODE.match)
    if approved is None or present is None:
        return present
    try:
        old, new = _parsed(approved), _parsed(present)
    except (ElementTree.ParseError, ValueError, LookupError):
        return approved
    used = ""
    for tag in _OF_THE_CODE.split():
        _take(tag, new, old)
        used += "".join(text for each in new.findall(tag) for text in each.itertext())
    for setting in new.findall("properties/*"):
        if f"${{{setting.tag}}}" in used or re.match(r"maven\.compiler\.|java\.version", setting.tag):
            if old.find("properties") is None:
                ElementTree.SubElement(old, "properties")
            _take(setting.tag, new.findall("properties")[0], old.findall("properties")[0])
    return present if _sections(old) == _sections(new) else ElementTree.tostring(old)


def _parsed(content: bytes) -> ElementTree.Element:
    root = ElementTree.fromstring(content)
    if root.tag.startswith("{"):
        root.set("xmlns", root.tag[1:].partition("}")[0])
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _take(tag: str, source: ElementTree.Element, target: ElementTree.Element) -> None:
    target[:] = [each for each in target if each.tag != tag] + [each for each in source if each.tag == tag]


def _sections(root: ElementTree.Element) -> list[list[tuple[str, str]]]:
    sections = [*(each for each in root if each.tag != "properties"), *root.findall("properties/*")]
    return sorted([(each.tag, (each.text or "").strip()) for each in section.iter()] for section in sections)
