"""Calls libneuralnetworks.so through ctypes, with the prototypes and constants of its header.

A model is described as in the conformance cases: a dictionary of `operands`, `operations`, `inputs`
and `outputs`, and perhaps `relaxed` and the `referenced` models.
"""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from ctypes import byref, c_uint32, c_void_p
from typing import Any

import numpy as np

from bench.data import ROOT

HEADERS = ROOT / "src/compat/nnapi/include/android"
LIBRARY = ROOT / "build/release/lib/libneuralnetworks.so"
CODES = {
    name: int(value)
    for name, value in re.findall(
        r"ANEURALNETWORKS_(\w+) = (\d+)", (HEADERS / "NeuralNetworksTypes.h").read_text()
    )
}
PROTOTYPES = re.findall(
    r"^(\w+) ANeuralNetworks(\w+)\(([^)]*)\);", (HEADERS / "NeuralNetworks.h").read_text(), re.M
)
_C_TYPES: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "size_t": ctypes.c_size_t,
    "uint32_t": c_uint32,
    "uint64_t": ctypes.c_uint64,
    "int64_t": ctypes.c_int64,
}
_DTYPES = {
    "BOOL": "u1",
    "BOOL8": "u1",
    "FLOAT16": "f2",
    "FLOAT32": "f4",
    "INT32": "i4",
    "QUANT16_ASYMM": "u2",
    "QUANT16_SYMM": "i2",
    "QUANT8_ASYMM": "u1",
    "QUANT8_ASYMM_SIGNED": "i1",
    "QUANT8_SYMM": "i1",
    "QUANT8_SYMM_PER_CHANNEL": "i1",
}

Description = dict[str, Any]


class NnapiError(Exception):
    def __init__(self, function: str, code: int) -> None:
        super().__init__(f"{function} gave {code}")
        self.function, self.code = function, code


class _OperandType(ctypes.Structure):
    _fields_ = (
        *(("type", ctypes.c_int32), ("rank", c_uint32), ("dimensions", ctypes.POINTER(c_uint32))),
        *(("scale", ctypes.c_float), ("zero_point", ctypes.c_int32)),
    )


class _ChannelScales(ctypes.Structure):
    _fields_ = (("axis", c_uint32), ("count", c_uint32), ("scales", ctypes.POINTER(ctypes.c_float)))


@functools.cache
def _functions() -> dict[str, Callable[..., Any]]:
    library = ctypes.CDLL(str(LIBRARY))
    functions: dict[str, Callable[..., Any]] = {}
    for result, name, parameters in PROTOTYPES:
        function = functions[name] = library["ANeuralNetworks" + name]
        function.restype = _C_TYPES.get(result, ctypes.c_int)
        function.argtypes = [
            c_void_p if "*" in parameter else _C_TYPES.get(parameter.split()[0], ctypes.c_int)
            for parameter in parameters.split(",")
            if parameter != "void"
        ]
    return functions


def call(name: str, *arguments: Any) -> None:
    if code := _functions()[name](*arguments):
        raise NnapiError(name, code)


def _list(values: Sequence[int]) -> tuple[int, Any]:
    return len(values), (c_uint32 * len(values))(*values)


def _type(operand: Description, dimensions: Sequence[int]) -> Any:
    code = CODES[operand["type"].replace("SUBGRAPH", "MODEL")]
    scale, zero_point = operand.get("scale", 0), operand.get("zero_point", 0)
    return byref(_OperandType(code, *_list(dimensions), scale, zero_point))


def dtype_of(operand: Description) -> np.dtype[Any]:
    return np.dtype(_DTYPES[operand["type"].removeprefix("TENSOR_")])


def data_of(operand: Description) -> np.ndarray:
    return np.ascontiguousarray(operand["data"], dtype_of(operand))


def devices() -> dict[str, c_void_p]:
    count, found = c_uint32(), {}
    call("_getDeviceCount", byref(count))
    for index in range(count.value):
        device, name = c_void_p(), ctypes.c_char_p()
        call("_getDevice", index, byref(device))
        call("Device_getName", device, byref(name))
        found[(name.value or b"").decode()] = device
    return found


class Client(ExitStack):
    """Frees what it made when it is closed."""

    def create(self, function: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        call(function, *arguments, byref(handle))
        self.callback(call, function.split("_")[0] + "_free", handle)
        return handle

    def model(self, main: Description, part: Description | None = None) -> c_void_p:
        part = part or main
        model, kept = self.create("Model_create"), []
        for index, operand in enumerate(part["operands"]):
            call("Model_addOperand", model, _type(operand, operand["dimensions"]))
            if channels := operand.get("channel_quant"):
                scales = (ctypes.c_float * len(channels["scales"]))(*channels["scales"])
                given = _ChannelScales(channels["channel_dim"], len(scales), scales)
                call("Model_setOperandSymmPerChannelQuantParams", model, index, byref(given))
            if operand["type"] == "SUBGRAPH":
                called = self.model(main, main["referenced"][operand["data"][0]])
                call("Model_setOperandValueFromModel", model, index, called)
            elif operand["lifetime"] == "no_value":
                call("Model_setOperandValue", model, index, None, 0)
            elif operand["lifetime"] == "constant":
                kept.append(data_of(operand))
                call("Model_setOperandValue", model, index, kept[-1].ctypes.data, kept[-1].nbytes)
        for operation in part["operations"]:
            lists = *_list(operation["inputs"]), *_list(operation["outputs"])
            call("Model_addOperation", model, CODES[operation["type"]], *lists)
        lists = *_list(part["inputs"]), *_list(part["outputs"])
        call("Model_identifyInputsAndOutputs", model, *lists)
        call("Model_relaxComputationFloat32toFloat16", model, main.get("relaxed", False))
        call("Model_finish", model)
        return model

    def supported(self, main: Description, device: str) -> list[bool]:
        answers = (ctypes.c_bool * len(main["operations"]))()
        chosen = byref(devices()[device])
        call("Model_getSupportedOperationsForDevices", self.model(main), chosen, 1, answers)
        return list(answers)

    def compile(self, main: Description, device: str) -> c_void_p:
        chosen = byref(devices()[device])
        compilation = self.create("Compilation_createForDevices", self.model(main), chosen, 1)
        call("Compilation_finish", compilation)
        return compilation


def run(
    compilation: c_void_p,
    main: Description,
    inputs: Sequence[np.ndarray | None],
    loop_timeout: float = 2,
) -> list[np.ndarray]:
    """One execution, or two if the first finds that an output of unknown size needs more room."""
    operands = main["operands"]
    sizes = [max(int(np.prod(operands[index]["dimensions"])), 1) for index in main["outputs"]]
    while True:
        with Client() as client:
            execution = client.create("Execution_create", compilation)
            call("Execution_setLoopTimeout", execution, int(loop_timeout * 1e9))
            for position, (index, array) in enumerate(zip(main["inputs"], inputs, strict=True)):
                if array is None:
                    call("Execution_setInput", execution, position, None, None, 0)
                    continue
                given = _type(operands[index], array.shape), array.ctypes.data, array.nbytes
                call("Execution_setInput", execution, position, *given)
            outputs = [
                np.empty(size, dtype_of(operands[index]))
                for index, size in zip(main["outputs"], sizes, strict=True)
            ]
            for position, array in enumerate(outputs):
                call(
                    "Execution_setOutput",
                    execution,
                    position,
                    None,
                    array.ctypes.data,
                    array.nbytes,
                )
            code = _functions()["Execution_compute"](execution)
            if code not in (0, CODES["OUTPUT_INSUFFICIENT_SIZE"]):
                raise NnapiError("Execution_compute", code)
            shapes = [_output_shape(execution, position) for position in range(len(outputs))]
        counts = [int(np.prod(shape)) for shape in shapes]
        if code == 0:
            return [a[:n].reshape(s) for a, n, s in zip(outputs, counts, shapes, strict=True)]
        assert any(count > size for count, size in zip(counts, sizes, strict=True))
        sizes = [max(count, 1) for count in counts]


def _output_shape(execution: c_void_p, position: int) -> list[int]:
    rank = c_uint32()
    _functions()["Execution_getOutputOperandRank"](execution, position, byref(rank))
    dimensions = (c_uint32 * rank.value)()
    if rank.value > 0:
        _functions()["Execution_getOutputOperandDimensions"](execution, position, dimensions)
    return list(dimensions)
