"""Where the engine's fuzz targets start."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

from fuzz.engine import fusions, nnapi_scripts
from generator import compare, litert, registry


def with_values_as_names(g, calls):
    for tensor, values in zip(g.inputs, calls[0], strict=True):
        strings = tensor.type.name == "string"
        tensor.table.name = (b" ".join(values.flat) if strings else values.tobytes())[:256]


def with_signature(g):
    inputs, outputs = (
        [schema.TensorMapT(f"t{t.index}", t.index) for t in tensors]
        for tensors in (g.inputs, g.outputs)
    )
    g.model.signatureDefs = [schema.SignatureDefT(inputs, outputs, "main")]


def with_data_elsewhere(g):
    """The last constant is in another file, or is any bytes of this one."""
    for tensor in [t for t in g.tensors if t.table.buffer][-1:]:
        size = len(g.model.buffers[tensor.table.buffer].data)
        if g.chance():
            g.model.buffers[tensor.table.buffer] = schema.BufferT(offset=16, size=size)
        else:
            tensor.table.buffer, tensor.table.externalBuffer = 0, 1
            g.model.externalBufferGroups = [schema.ExternalBufferGroupT("weights")]
            g.model.externalBuffers = [schema.ExternalBufferT(1, 0, 0, size)]


def models():
    """A draw of each of the generator's cases, and of the fusions."""
    with contextlib.closing(litert.Child()) as child:
        for number, case in enumerate([*registry.all_cases(), *fusions.all_cases()]):
            g = case.draw(0)[0]
            calls = g.draw_calls()
            # The CPU backend chooses some methods by the shapes that the file states.
            if case.name.startswith(("graphs", "products", "fusions")):
                compare.store_shapes(g, calls, child)
            with_values_as_names(g, calls)
            yield g.content()
            if number % 40 == 0:
                with_signature(g)
                with_data_elsewhere(g)
                yield g.content()


def nnapi_calls():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, calls in enumerate(nnapi_scripts.scripts()):
            (folder / f"{number}.json").write_text(json.dumps({"calls": calls}))
        command = ["flatc", "--binary", "--force-defaults", Path(__file__).with_name("calls.fbs")]
        subprocess.run([*command, *folder.iterdir()], cwd=folder, check=True)
        yield from (path.read_bytes() for path in sorted(folder.glob("*.bin")))


SEEDS = {"model": models, "nnapi": nnapi_calls}
