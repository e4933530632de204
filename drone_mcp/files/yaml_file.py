"""YAML whose values know their line in the file."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import yaml
from pydantic import ValidationError

from drone_mcp.files.text import shown, unreadable

Place = Sequence[str | int]
_MAX_VALUES = 2_000_000
_MAX_DEPTH = 40
_WORDING = {"extra_forbidden": "unknown key", "model_type": "expected keys and values"}


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # YAML lets the second of two equal keys win, which would drop a fence in silence.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {shown(key.value)} appears twice",
                        problem_mark=key.start_mark,
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_plain_number(self, node: yaml.ScalarNode) -> object:
        # YAML 1.1 reads 010 as eight and 1:30 as ninety. As text, 010 validates as ten.
        if re.match(r"[-+]?0\d|.*:", node.value):
            return node.value
        if node.tag.endswith("int"):
            return self.construct_yaml_int(node)
        return self.construct_yaml_float(node)


for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_plain_number)
# No key takes a date, but a name may look like one.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


class YamlFile:
    def __init__(self, text: str, name: str) -> None:
        self.name = name
        # Text pasted from a web page is indented with no-break spaces.
        text = re.sub(r"(?m)(?<![ \t])[ \t]++$", "", text.replace("\xa0", " "))
        try:
            _check_size(text)
            loader = _Loader(text)
            self._root = loader.get_single_node()
            self.data: Any = self._root and loader.construct_document(self._root)
        except (yaml.YAMLError, ValueError, LookupError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f"{name}, line {mark.line + 1}" if mark else name
            cause = getattr(error, "problem", None) or " ".join(str(error).split())[:200]
            raise unreadable(
                place, cause, "Correct the YAML, and indent it with spaces."
            ) from error

    def where(self, place: Place) -> str:
        node, line = self._root, 0
        for step in place:
            if isinstance(node, yaml.MappingNode):
                found = [pair for pair in node.value if pair[0].value == step]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                found = [(element, element) for element in node.value[step : step + 1]]
            else:
                break
            if found:
                line, node = found[0][0].start_mark.line, found[0][1]
        dotted = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
        return f"{self.name}, line {line + 1}" + (f", {dotted.lstrip('.')}" if place else "")

    def findings(self, error: ValidationError, under: Place = ()) -> str:
        """What is wrong with the data, a line each, with its place."""
        return "\n".join(
            f"{self.where((*under, *found['loc']))}: "
            + _WORDING.get(found["type"], found["msg"].removeprefix("Value error, "))
            + "."
            for found in error.errors()[:10]
        )


def _check_size(text: str) -> None:
    """Before anything is built: a few aliases can stand for billions of values, or for a loop."""
    count, sizes = 0, dict[str | None, int]()
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, count))
            sizes[event.anchor] = _MAX_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, count_before = unclosed.pop()
            sizes[anchor] = count - count_before
        if len(unclosed) > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if count > _MAX_VALUES:
            raise ValueError(f"it holds more than {_MAX_VALUES:,} values")
