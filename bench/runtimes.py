"""Veery and its peers behind one interface: set the inputs, run, and copy the outputs out.

Each library is imported on demand, so that a fresh process holds only the one that it measures.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

VEERY, LITERT, OPENVINO = "Veery", "LiteRT", "OpenVINO"
DISTRIBUTIONS = {LITERT: "ai-edge-litert", OPENVINO: "openvino"}

Runner = Callable[[list[np.ndarray]], list[np.ndarray]]


@dataclass
class Job:
    """A model, with the inputs' shapes and the outputs' names in LiteRT's order."""

    path: str
    threads: int
    input_shapes: dict[str, list[int]]
    output_names: list[str]


def _load_interpreter(interpreter_class: Any, job: Job) -> Runner:
    interpreter = interpreter_class(job.path, num_threads=job.threads)
    interpreter.allocate_tensors()
    inputs = [detail["index"] for detail in interpreter.get_input_details()]
    outputs = [detail["index"] for detail in interpreter.get_output_details()]

    def run(values: list[np.ndarray]) -> list[np.ndarray]:
        for index, value in zip(inputs, values, strict=True):
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def _load_openvino(core: Any, job: Job) -> Runner:
    model = core.read_model(job.path)
    model.reshape(job.input_shapes)  # With a free dimension it would time an empty batch.
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",  # It picks bf16 where it can.
        "INFERENCE_NUM_THREADS": job.threads,
    }
    compiled = core.compile_model(model, "CPU", settings)
    request = compiled.create_infer_request()
    inputs = [request.get_tensor(name).data for name in job.input_shapes]
    outputs = [compiled.output(name) for name in job.output_names]

    def run(values: list[np.ndarray]) -> list[np.ndarray]:
        for memory, value in zip(inputs, values, strict=True):
            memory[...] = value
        results = request.infer()
        return [results[output] for output in outputs]

    return run


def loader(runtime: str) -> Callable[[Job], Runner]:
    """Loads the runtime's library, and returns what opens a model with it."""
    if runtime == VEERY:
        import veery

        return partial(_load_interpreter, veery.Interpreter)
    if runtime == LITERT:
        from ai_edge_litert.interpreter import Interpreter

        return partial(_load_interpreter, Interpreter)
    # Without its model converter, which reports each import over the network.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    core.get_versions("CPU")  # Loads the plugin now, as the others' kernels are.
    return partial(_load_openvino, core)
