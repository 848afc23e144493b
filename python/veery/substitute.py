"""Makes LiteRT's import paths lead to Veery, on request.

The folder `dropin` has small packages under LiteRT's names, and records of their distributions. It
is off `sys.path` until someone asks, so installing Veery shadows nothing.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from veery import interpreter

FOLDER = os.fspath(Path(__file__).parent / "dropin")

# Every module of TensorFlow's through which programs reach its interpreter.
_TENSORFLOW_MODULES = [
    *(
        f"tensorflow{version}.lite{part}"
        for version in ("", ".compat.v1", ".compat.v2")
        for part in ("", ".experimental")
    ),
    "tensorflow.lite.python.interpreter",
    "tensorflow.lite.python.lite",
]


def install() -> None:
    """Makes `ai_edge_litert`, `tflite_runtime` and `tf.lite.Interpreter` mean Veery from now on.

    It holds for this process and those that `multiprocessing` starts from it.
    """
    for name in ("ai_edge_litert", "tflite_runtime"):
        if name in sys.modules and not _is_stand_in(sys.modules[name]):
            raise RuntimeError(f"{name} is already imported; call veery.install() before that")
    sys.path[:] = [FOLDER, *(entry for entry in sys.path if entry != FOLDER)]
    if "tensorflow" in sys.modules:
        _redirect_tensorflow()


def import_real_tensorflow() -> bool:
    """Puts TensorFlow, if it is installed, in its stand-in's place, with Veery's interpreter."""
    spec = PathFinder.find_spec("tensorflow", [entry for entry in sys.path if entry != FOLDER])
    if spec is None or spec.loader is None:
        return False
    sys.modules["tensorflow"] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    _redirect_tensorflow()
    return True


def _is_stand_in(module: ModuleType) -> bool:
    return (getattr(module, "__file__", None) or "").startswith(FOLDER)


def _redirect_tensorflow() -> None:
    for path in _TENSORFLOW_MODULES:
        # `tf.lite` as an attribute and `tensorflow.lite` as an import may be different modules.
        attribute: object = sys.modules["tensorflow"]
        for part in path.split(".")[1:]:
            attribute = getattr(attribute, part, None)
        for module in (attribute, sys.modules.get(path)):
            for name in interpreter.__all__:
                if hasattr(module, name):
                    setattr(module, name, getattr(interpreter, name))
