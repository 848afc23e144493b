"""Times MobileNets built through NNAPI against the same networks from their .tflite files."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

import veery
from bench import data, flatbuffer, nnapi_client, runtimes, timing
from bench.nnapi_client import Client, Description, call

MODELS = ("mobilenet_v1_025_224_f32", "mobilenet_v2_f32", "mobilenet_v2_224_u8")
_TYPES = {
    schema.TensorType.FLOAT32: "TENSOR_FLOAT32",
    schema.TensorType.INT32: "TENSOR_INT32",
    schema.TensorType.UINT8: "TENSOR_QUANT8_ASYMM",
}


def _operand(model: Any, tensor: Any) -> Description:
    operand = {
        "type": _TYPES[tensor.type],
        "dimensions": list(tensor.shape),
        "lifetime": "temporary",
    }
    if tensor.type != schema.TensorType.FLOAT32 and tensor.quantization.scale is not None:
        (operand["scale"],) = tensor.quantization.scale
        (operand["zero_point"],) = tensor.quantization.zeroPoint
    if (stored := model.buffers[tensor.buffer].data) is not None:
        operand |= {"lifetime": "constant", "data": stored.view(nnapi_client.dtype_of(operand))}
    return operand


def _parameters(name: str, options: Any) -> list[Any]:
    """What NNAPI takes as operands after the tensors, and a file holds as options."""
    if name in ("RESHAPE", "SQUEEZE", "SOFTMAX", "MEAN"):
        field = {"SQUEEZE": "squeezeDims", "SOFTMAX": "beta", "MEAN": "keepDims"}.get(name)
        return [getattr(options, field)] if field else []
    fields = ("strideW", "strideH", "filterWidth", "filterHeight", "depthMultiplier")
    padding = [options.padding + 1] if hasattr(options, "padding") else []
    sizes = [getattr(options, field) for field in fields if hasattr(options, field)]
    return [*padding, *sizes, options.fusedActivationFunction]


def constant(value: Any) -> Description:
    array = np.asarray(value)
    kind = "FLOAT32" if array.dtype.kind == "f" else "INT32"
    return {
        "type": f"TENSOR_{kind}" if array.ndim else kind,
        "dimensions": array.shape,
        "lifetime": "constant",
        "data": array,
    }


def describe(path: Path) -> Description:
    """The network of a file that has only MobileNet's operators."""
    model = flatbuffer.unpack(path.read_bytes())
    graph = model.subgraphs[0]
    operands = [_operand(model, tensor) for tensor in graph.tensors]
    operations = []
    for operator in graph.operators:
        name = flatbuffer.operator_name(model, operator)
        added = _parameters(name, operator.builtinOptions)
        if operator.inputs[-1] < 0:  # NNAPI's bias is not optional.
            added.insert(0, np.zeros(graph.tensors[operator.outputs[0]].shape[-1]))
        inputs = [index for index in operator.inputs if index >= 0]
        inputs += range(len(operands), len(operands) + len(added))
        operands += map(constant, added)
        operations.append({"type": name, "inputs": inputs, "outputs": list(operator.outputs)})
    ends = {"inputs": list(graph.inputs), "outputs": list(graph.outputs)}
    return {"operands": operands, "operations": operations, **ends}


def random_input(network: Description) -> np.ndarray:
    operand = network["operands"][network["inputs"][0]]
    dtype = nnapi_client.dtype_of(operand)
    values = np.random.default_rng(0).random(operand["dimensions"])
    return np.asarray(values * (1 if dtype.kind == "f" else 255), dtype)


def runner(client: Client, network: Description) -> runtimes.Runner:
    """Makes an execution for each run, which is the slowest way to use the API."""
    compilation = client.compile(network, "veery-cpu")
    result = network["operands"][network["outputs"][0]]
    output = np.empty(result["dimensions"], nnapi_client.dtype_of(result))

    def run(values: list[np.ndarray]) -> list[np.ndarray]:
        with Client() as own:
            execution = own.create("Execution_create", compilation)
            call("Execution_setInput", execution, 0, None, values[0].ctypes.data, values[0].nbytes)
            call("Execution_setOutput", execution, 0, None, output.ctypes.data, output.nbytes)
            call("Execution_compute", execution)
        return [output]

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2, help="for each model and interface")
    arguments = parser.parse_args()
    os.environ["VEERY_NNAPI_THREADS"] = str(arguments.threads)
    print(f"Tier {veery.cpu_tier()}, {arguments.threads} thread(s).\n")
    print("| Model | .tflite, ms | NNAPI, ms | Ratio |\n|---|---|---|---|")
    for name in arguments.models:
        path = data.locate(name)
        network = describe(path)
        with Client() as client:
            job = runtimes.Job(str(path), arguments.threads, {}, [])
            runners = {
                "file": runtimes.loader(runtimes.VEERY)(job),
                "nnapi": runner(client, network),
            }
            times = timing.medians(runners, [[random_input(network)]], arguments.seconds)
        file, nnapi = times["file"] * 1e3, times["nnapi"] * 1e3
        print(f"| `{name}` | {file:.3f} | {nnapi:.3f} | {nnapi / file:.3f} |")


if __name__ == "__main__":
    main()
