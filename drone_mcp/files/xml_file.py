"""XML of a bounded size, with plain tags."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException, ElementTree

from drone_mcp.files.text import too_many, unreadable

MAX_NODES = 1_000_000
_MAX_DEPTH = 64


def looks_like_xml(text: str) -> bool:
    return re.match(r"\s*<", text) is not None


def check_size(texts: Iterable[str], name: str) -> None:
    """Counts without parsing. Many documents get no more room than one."""
    if sum(text.count("<") - text.count("</") + text.count("=") for text in texts) > MAX_NODES:
        raise too_many(name, MAX_NODES, "XML elements and attributes")


def parse_xml(text: str, name: str) -> Element:
    """The root. Tags are in lower case, and have no namespace."""
    check_size([text], name)
    # The text is decoded already, and blank lines before a declaration are an error in XML.
    text = re.sub(r"(?i)\A(\s*)<\?xml[^>]*>", r"\1", text)
    parser = ElementTree.XMLParser(target=_Builder(name))
    try:
        parser.feed(text)
        root: Element = parser.close()
    except ElementTree.ParseError as error:
        place = f"{name}, line {error.position[0]}, column {error.position[1] + 1}"
        raise unreadable(place, ErrorString(error.code), "Correct the XML there.") from error
    except DefusedXmlException as error:
        cause = "the XML declares entities, which are not allowed"
        raise unreadable(name, cause, "Remove the DOCTYPE.") from error
    return root


class _Builder:
    def __init__(self, name: str) -> None:
        self._name, self._depth, self._tree = name, 0, TreeBuilder()
        self.data, self.close = self._tree.data, self._tree.close

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise unreadable(self._name, "the XML is nested too deeply", "Export it again.")
        self._tree.start(tag.rpartition("}")[2].lower(), attributes)

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._tree.end(tag)
