"""Keeps every released import path and name working. `table.py` lists them; this applies it."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from drone_mcp._released import table

_ROOT = "drone_mcp."


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def today(module: str) -> str:
    """Where a released module is now. Both are named without `drone_mcp.`."""
    folder, _, name = module.rpartition(".")
    if folder:
        module = f"{today(folder)}.{name}"
    return table.MODULES.get(module, module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_ROOT):
            return None
        module = name.removeprefix(_ROOT)
        if today(module) != module:
            return ModuleSpec(name, _Moved(_ROOT + today(module), ""))
        spec = PathFinder.find_spec(name, path) if module in table.NAMES else None
        if spec and spec.origin:
            spec.loader = _Renamed(name, spec.origin)
        return spec


class _Moved(SourceFileLoader):
    """The old path gives the very same module, so patching one patches both."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self.name)


class _Renamed(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        names = table.NAMES[self.name.removeprefix(_ROOT)]
        vars(module)["__getattr__"] = functools.partial(_look_up, module, names)
        for old, new in names.items():
            if "(" in old:
                functions, keyword = old.removesuffix(")").split("(")
                _accept_keyword(module, functions, keyword, new)
            elif "." in old:
                owner, attribute = old.split(".")
                setattr(getattr(module, owner), attribute, _forwarding(new))


def _look_up(module: ModuleType, names: dict[str, str], name: str) -> Any:
    if name not in names:
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    elsewhere, _, new = names[name].rpartition(":")
    return getattr(importlib.import_module(_ROOT + elsewhere) if elsewhere else module, new)


def _forwarding(name: str) -> property:
    return property(lambda self: getattr(self, name), lambda self, to: setattr(self, name, to))


def _accept_keyword(module: ModuleType, functions: str, old: str, new: str) -> None:
    def accepting(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if old in keywords:
                keywords[new] = keywords.pop(old)
            return function(*arguments, **keywords)

        return call

    for path in functions.split():
        *classes, name = path.split(".")
        owner = functools.reduce(getattr, classes, module)
        member = inspect.getattr_static(owner, name)
        bound_to_class = isinstance(member, classmethod)
        call = accepting(member.__func__ if bound_to_class else member)
        setattr(owner, name, classmethod(call) if bound_to_class else call)
