"""How loading grows with the model: `python -m bench.large_models [--gigabytes 2] [SHAPE ...]`.

Each model is written to a temporary folder, then loaded and run once in a fresh process. Times are
processor time, and memory is what the process's peak grew by.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from bench import flatbuffer

SIZES = (10_000, 100_000)
WIDTH = 4096  # Of a dense layer, whose weights are then 64 MiB.
PROBE = """
import re, sys, time, numpy as np, veery
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before, start = peak(), time.process_time()
network = veery.load(sys.argv[1])
loaded = time.process_time()
network(*(np.ones(x.shape, x.dtype) for x in network.inputs))
print(f"{loaded - start:.2f} s | {time.process_time() - loaded:.2f} s | {peak() - before:.0f} MiB")
"""


class Writer:
    """A model whose tensors are float32 [1, width] unless stated."""

    def __init__(self, width: int = 8) -> None:
        self.width = width
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])
        self.codes: dict[str, int] = {}

    def tensor(self, shape: Sequence[int] = (), buffer: Any = None, dtype: str = "FLOAT32") -> int:
        table = schema.TensorT(list(shape or (1, self.width)), getattr(schema.TensorType, dtype))
        if buffer is not None:
            table.buffer = len(self.model.buffers)
            self.model.buffers.append(buffer)
        self.graph.tensors.append(table)
        return len(self.graph.tensors) - 1

    def input(self) -> int:
        self.graph.inputs.append(index := self.tensor())
        return index

    def constant(self, values: np.ndarray) -> int:
        buffer = schema.BufferT(values.reshape(-1).view(np.uint8))
        return self.tensor(values.shape, buffer, values.dtype.name.upper())

    def op(self, name: str, *inputs: int, dtype: str = "FLOAT32") -> int:
        if name not in self.codes:
            self.codes[name] = len(self.codes)
            code = getattr(schema.BuiltinOperator, name)
            self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), None, 1, code))
        result = self.tensor(dtype=dtype)
        self.graph.operators.append(schema.OperatorT(self.codes[name], list(inputs), [result]))
        return result

    def content(self, *outputs: int) -> bytes:
        self.graph.outputs = list(outputs)
        return flatbuffer.pack(self.model)


def chain(count: int) -> bytes:
    g = Writer()
    x = g.input()
    for index in range(count):
        x = g.op(("TANH", "NEG", "ABS")[index % 3], x)
    return g.content(x)


def fan(count: int) -> bytes:
    """One input that all operators read, and one that joins their results."""
    g = Writer()
    x = g.input()
    return g.content(g.op("CONCATENATION", *(g.op("TANH", x) for _ in range(count - 1))))


def ends(count: int) -> bytes:
    """Each operator has an input and an output of the model to itself."""
    g = Writer()
    return g.content(*(g.op("NEG", g.input()) for _ in range(count)))


def constants(count: int) -> bytes:
    """Dense layers, each with its own weights, which are folded from float16."""
    g = Writer()
    x = g.input()
    for _ in range(count // 2):
        x = g.op("FULLY_CONNECTED", x, g.op("DEQUANTIZE", g.constant(np.eye(8, dtype=np.float16))))
    return g.content(x)


def reshapes(count: int) -> bytes:
    g = Writer()
    x, shape = g.input(), g.constant(np.array([1, 8], np.int32))
    for _ in range(count):
        x = g.op("RESHAPE", x, shape)
    return g.content(x)


def fallbacks(count: int) -> bytes:
    """Every other operator has no CPU kernel."""
    g = Writer()
    x, axis = g.input(), g.constant(np.zeros(1, np.int32))
    for _ in range(count // 2):
        x = g.op("TANH", g.op("CUMSUM", x, axis))
    return g.content(x)


def segments(count: int) -> bytes:
    """Every other operator has a size that depends on data."""
    g = Writer()
    x = g.input()
    return g.content(*(g.op("CAST", g.op("WHERE", x, dtype="INT64")) for _ in range(count // 2)))


SHAPES: dict[str, Callable[[int], bytes]] = {
    shape.__name__: shape for shape in (chain, fan, ends, constants, reshapes, fallbacks, segments)
}


def write_dense(path: Path, gigabytes: float) -> None:
    """Dense layers whose weights follow the FlatBuffer, as in any file of 2 GB or more."""
    weights, start = np.eye(WIDTH, dtype=np.float32), 1 << 20
    layers = round(gigabytes * 2**30 / weights.nbytes)
    g = Writer(WIDTH)
    x = g.input()
    for layer in range(layers):
        buffer = schema.BufferT(offset=start + layer * weights.nbytes, size=weights.nbytes)
        x = g.op("FULLY_CONNECTED", x, g.tensor(weights.shape, buffer))
    with path.open("wb") as file:
        file.write(g.content(x).ljust(start, b"\0"))
        for _ in range(layers):
            file.write(weights.data)


def models(path: Path, shapes: Sequence[str], gigabytes: float) -> Iterator[str]:
    """Writes one after another to `path`, and gives its name."""
    for shape in shapes:
        for size in (gigabytes / 8, gigabytes) if shape == "weights" else ():
            write_dense(path, size)
            yield f"weights, {size:g} GiB"
        for count in SIZES if shape in SHAPES else ():
            path.write_bytes(SHAPES[shape](count))
            yield f"{shape}, {count:,} operators"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"of {', '.join(SHAPES)} and weights")
    parser.add_argument("--gigabytes", type=float, default=2)
    arguments = parser.parse_args()
    print("| Model | Load | First run | Memory |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.tflite"
        for name in models(path, arguments.shapes or [*SHAPES, "weights"], arguments.gigabytes):
            figures = subprocess.check_output([sys.executable, "-c", PROBE, path], text=True)
            print(f"| {name} | {figures.strip()} |", flush=True)


if __name__ == "__main__":
    main()
