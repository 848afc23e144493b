"""Unchanged LiteRT programs, under `python -m veery` and after `veery.install()`."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tiny_models
import veery

RUN = f"""
interpreter = Interpreter({str(tiny_models.DEMO)!r})
interpreter.allocate_tensors()
interpreter.invoke()
print(type(interpreter).__module__)
"""
IMPORTS = [
    "from ai_edge_litert.interpreter import Interpreter",
    "import tflite_runtime.interpreter as tflite; Interpreter = tflite.Interpreter",
    "import tensorflow as tf; Interpreter = tf.lite.Interpreter",
    "from tensorflow.lite.python.interpreter import Interpreter, load_delegate\n"
    "assert tf.lite.experimental.load_delegate is load_delegate",
]


@pytest.fixture
def python(tmp_path):
    """Starts Python. With `alone`, it finds no package but Veery and numpy."""

    def start(*arguments, alone=False, status=0):
        path = [Path(veery.__file__).parents[1]]
        if alone:
            path.append(tmp_path / "packages")
            path[-1].mkdir(exist_ok=True)
            for item in Path(np.__file__).parents[1].glob("numpy*"):
                if not (path[-1] / item.name).exists():
                    (path[-1] / item.name).symlink_to(item)
        result = subprocess.run(
            [sys.executable, *["-S"] * alone, *arguments],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path))},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return start


def test_every_import_path_works_with_no_other_package(python, save):
    save("app.py", "\n".join(line + RUN for line in IMPORTS).encode())
    assert python("-m", "veery", "app.py", alone=True).split() == ["veery.interpreter"] * 4


def test_the_program_starts_as_it_would_by_itself(python, save):
    save("beside.py", b"")
    code = "import beside, sys; print(__name__, sys.argv, __debug__, 'numpy' in sys.modules)"
    save("app.py", code.encode())
    assert python("-O", "-m", "veery", "app.py", "-h") == python("-O", "app.py", "-h")
    assert python("-m", "veery", "-m", "app", "x") == python("-m", "app", "x")
    assert "usage" in python("-m", "veery", status=1)
    python("-m", "veery", "-c", "raise SystemExit(7)", status=7)


def test_distributions_are_found(python):
    code = """
from importlib import metadata, util
print(metadata.version("ai-edge-litert"), metadata.version("tflite_runtime"))
print(bool(util.find_spec("ai_edge_litert.interpreter")))
print(*metadata.packages_distributions()["tflite_runtime"])
print("tensorflow" in [d.name for d in metadata.distributions()])
"""
    words = python("-m", "veery", "-c", code, alone=True).split()
    assert words == ["2.5.1", "2.14.0", "True", "tflite-runtime", "False"]


def test_the_rest_of_tensorflow_says_that_it_is_absent(python):
    message = python("-m", "veery", "-c", "import tensorflow as tf; tf.keras", alone=True, status=1)
    assert "tensorflow.keras needs TensorFlow, which is not installed" in message


def test_importing_veery_shadows_nothing_and_a_late_install_is_refused(python):
    code = f"""import veery, sys
assert not {{"ray", "ml_dtypes", "importlib.metadata"}} & set(sys.modules)
{IMPORTS[0]}{RUN}
try: veery.install()
except RuntimeError as error: print(error)"""
    module, error = python("-c", code).splitlines()
    assert (module, error.split(";")[0]) == (
        "ai_edge_litert.interpreter",
        "ai_edge_litert is already imported",
    )


def test_install_wins_over_an_installed_litert_and_keeps_its_schema(python):
    code = f"""import veery; veery.install(); {IMPORTS[0]}; veery.install(){RUN}
from ai_edge_litert import schema_py_generated
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
print(CompiledModel.from_file({str(tiny_models.DEMO)!r}, HardwareAccelerator.CPU).__module__)"""
    assert python("-c", code).split() == ["veery.interpreter", "veery.compiled_model"]


def test_child_processes_get_veery_too(python, save):
    save("child.py", (IMPORTS[0] + RUN).encode())
    spawn = """import multiprocessing, runpy
child = multiprocessing.get_context("spawn").Process(target=runpy.run_path, args=["child.py"])
child.start(); child.join()"""
    assert python("-c", "import veery; veery.install(); " + spawn) == "veery.interpreter\n"
    start = "import subprocess, sys; subprocess.run([sys.executable, 'child.py'])"
    assert python("-m", "veery", "-c", start) == "veery.interpreter\n"


@pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="needs TensorFlow")
@pytest.mark.parametrize(
    "start",
    [
        ["-m", "veery", "-c", ""],
        pytest.param(["-c", "import tensorflow, veery; veery.install()\n"], marks=pytest.mark.slow),
    ],
    ids=["before", "after"],
)
def test_an_installed_tensorflow_keeps_all_but_its_interpreter(python, start):
    imports = [*IMPORTS[2:], "Interpreter = tf.compat.v1.lite.Interpreter"]
    code = "\n".join(line + RUN for line in imports)
    code += "print(int(tf.add(2, 3)), tf.lite.TFLiteConverter.__name__)"
    words = python(*start[:-1], start[-1] + code).split()
    assert words == [*["veery.interpreter"] * 3, "5", "TFLiteConverterV2"]
