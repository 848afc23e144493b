"""The stubs of the native module against the module: its members, their kinds and arguments."""

import ast
import inspect
from pathlib import Path

import pytest

import veery
from veery import _native

STUBS = ast.parse(Path(veery.__file__).with_name("_native.pyi").read_text())
SPECIAL = ("__init__", "__call__")


def declared(scope):
    named = (node for node in scope.body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    return {node.name: node for node in named}


def present(scope):
    return {name for name in vars(scope) if not name.startswith("__") or name in SPECIAL}


def interface(function):
    """How many arguments go only by position, then the others' names, and which have defaults."""
    arguments = function.args
    ordered = [a.arg for a in (*arguments.posonlyargs, *arguments.args)]
    only_by_position = {a.arg for a in arguments.posonlyargs}
    return (
        ["" if name in only_by_position else name for name in ordered if name != "self"],
        len(arguments.defaults),
        [
            (a.arg, bool(d))
            for a, d in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        ],
        bool(arguments.vararg),
        bool(arguments.kwarg),
    )


def assert_described(item, stub):
    if any(decorator.id == "property" for decorator in stub.decorator_list):
        assert isinstance(item, property), stub.name
        return
    # nanobind writes each default as a backslash and a number.
    [(text, _, _)] = item.__nb_signature__
    parsed = ast.parse(text.replace("\\=", "").replace("\\", "") + ": ...").body[0]
    assert interface(stub) == interface(parsed), text


CLASSES = [name for name in present(_native) if inspect.isclass(getattr(_native, name))]


def test_the_module_and_its_functions():
    stubs = {name: node for name, node in declared(STUBS).items() if not name.startswith("_")}
    assert stubs.keys() == present(_native)
    for name in stubs.keys() - CLASSES:
        assert_described(getattr(_native, name), stubs[name])


@pytest.mark.parametrize("name", sorted(CLASSES))
def test_class(name):
    native, stubs = getattr(_native, name), declared(declared(STUBS)[name])
    members = {
        m
        for m in present(native)
        if not inspect.ismethoddescriptor(vars(native)[m])
        or hasattr(vars(native)[m], "__nb_signature__")
    }
    assert stubs.keys() == members
    for member, stub in stubs.items():
        assert_described(getattr(native, member), stub)
