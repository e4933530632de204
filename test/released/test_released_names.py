"""Every name, method, field and argument of the release still works by its old path."""

import ast
import importlib
import inspect
import subprocess
import sys
import textwrap
from importlib.util import find_spec

import pytest

from drone_mcp._released import table

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def defined(body):
    for node in body:
        if isinstance(node, DEFINITIONS):
            yield node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from ((n.id, None) for n in ast.walk(target) if isinstance(n, ast.Name))


def public(pairs):
    return [(name, node) for name, node in pairs if name == "__init__" or name[0] != "_"]


def attributes(tree):
    """What a class's methods store on self."""
    return {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and getattr(node.value, "id", "") == "self"
    }


def members_today(cls):
    found = set(dir(cls))
    for base in cls.__mro__:
        if base.__module__.startswith("drone_mcp"):
            found |= attributes(ast.parse(textwrap.dedent(inspect.getsource(base))))
            found |= {*vars(base), *inspect.get_annotations(base)}
    return found


def lost_arguments(node, owner, path):
    function = inspect.getattr_static(owner, node.name, None) or getattr(owner, node.name)
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(function):
        return
    renamed = {
        key.removesuffix(")").partition("(")[2]: new
        for key, new in table.NAMES.get(function.__module__.partition(".")[2], {}).items()
        if function.__qualname__ in key.partition("(")[0].split()
    }
    positional, named = (
        [renamed.get(argument.arg, argument.arg) for argument in arguments]
        for arguments in (node.args.args, node.args.kwonlyargs)
    )
    signature = inspect.signature(function)
    try:
        signature.bind(*positional, **dict.fromkeys(named))
        assert list(signature.parameters)[: len(positional)] == positional
    except (TypeError, AssertionError):
        yield f"{path}({', '.join(positional + named)}) is now {list(signature.parameters)}"


def losses(name, tree):
    module = importlib.import_module(name)
    for offered, node in public(defined(tree.body)):
        if not hasattr(module, offered):
            yield f"{name}.{offered}"
        elif isinstance(node, ast.ClassDef):
            cls = getattr(module, offered)
            members, today = public(defined(node.body)), members_today(cls)
            for member, method in members + public((a, None) for a in attributes(node)):
                if member not in today:
                    yield f"{name}.{offered}.{member}"
                elif isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef):
                    yield from lost_arguments(method, cls, f"{name}.{offered}.{member}")
        elif node:
            yield from lost_arguments(node, module, f"{name}.{offered}")


def test_everything_that_the_release_offered_is_still_there(release):
    lost, checked = [], 0
    for file in sorted((release / "drone_mcp").rglob("*.py")):
        parts = file.relative_to(release).with_suffix("").parts
        tree, name = ast.parse(file.read_text()), ".".join(parts).removesuffix(".__init__")
        needs_launch = "import launch" in file.read_text() or "from launch" in file.read_text()
        if "migrations" in parts or (needs_launch and not find_spec("launch_ros")):
            assert find_spec(name) or "migrations" in parts
            continue
        lost += losses(name, tree)
        checked += 1
    assert lost == []
    assert checked > 250


def test_no_interface_has_lost_a_field(release, request):
    for file in (*release.glob("msg/*.msg"), *release.glob("srv/*.srv")):
        then, now = (
            [
                words
                for line in path.read_text().splitlines()
                if (words := line.split("#")[0].split())
            ]
            for path in (file, request.config.rootpath / file.relative_to(release))
        )
        assert [field for field in now if field in then] == then, file.name


def test_an_old_path_gives_the_same_module_and_takes_the_old_keywords():
    from drone_mcp.motion import trajectory
    from drone_mcp.planning import trajectory as by_old_path
    from drone_mcp.planning.trajectory import Piece, Trajectory

    assert by_old_path is trajectory
    flown = Trajectory.chain(pieces=[Piece(0, 2, (0, 0, 0), (1, 0, 0))])
    assert Trajectory(pieces=flown.pieces).piece_at(1).end == (2, 0, 0)
    with pytest.raises(ImportError):
        from drone_mcp.planning.trajectory import Peace  # noqa: F401


def test_an_old_path_works_as_the_first_import_of_a_process():
    script = "from drone_mcp.sim.drill import rogue; print(rogue.Rogue.__name__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "HostileAgent\n"
