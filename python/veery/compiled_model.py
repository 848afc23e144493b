"""LiteRT 2's `CompiledModel` and what goes with it, for programs that run on the processor."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from veery import _native
from veery.compiled_options import (
    CpuKernelMode,
    CpuOptions,
    Environment,
    EnvironmentOptions,
    GpuOptions,
    HardwareAccelerator,
    LogSeverity,
    Options,
    settings_for,
)
from veery.errors import Error
from veery.interpreter import Details
from veery.loading import load

__all__ = [
    "CompiledModel",
    "CpuKernelMode",
    "CpuOptions",
    "Environment",
    "EnvironmentOptions",
    "GpuOptions",
    "HardwareAccelerator",
    "LogSeverity",
    "Options",
    "TensorBuffer",
]

_PLACEHOLDER_KEY = "<placeholder signature>"  # LiteRT's name for a model without signatures.
_HOST_MEMORY = 1
_CACHE_LINE = 64
_HARDWARE = {"cpu": HardwareAccelerator.CPU, "opencl": HardwareAccelerator.GPU}

Item = TypeVar("Item")


@contextlib.contextmanager
def _as_runtime_error() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise RuntimeError(str(error)) from None


class TensorBuffer:
    """Memory that runs use in place. As in LiteRT, `write` and `read` move bytes and never cast."""

    def __init__(self, array: np.ndarray) -> None:
        self._array: np.ndarray | None = array

    @classmethod
    def create_from_host_memory(cls, data_array: np.ndarray) -> TensorBuffer:
        """Shares the array's memory."""
        if not isinstance(data_array, np.ndarray) or not data_array.flags.c_contiguous:
            raise ValueError("a tensor buffer can share only a C-contiguous numpy array")
        return cls(data_array)

    def write(self, data_array: np.ndarray) -> None:
        _native.write_bytes(self._array, data_array)

    def read(self, num_elements: int, output_dtype: DTypeLike) -> np.ndarray:
        return _native.read_bytes(self._array, num_elements, output_dtype)

    def get_tensor_details(self) -> Details:
        return {"dtype": self._memory().dtype.name, "shape": list(self._memory().shape)}

    def destroy(self) -> None:
        self._array = None

    def _memory(self) -> np.ndarray:
        if self._array is None:
            raise ValueError("the tensor buffer has been destroyed")
        return self._array


class _Tensor(NamedTuple):
    """An input or output of a signature, at its present shape."""

    declared: _native.TensorInfo
    shape: tuple[int, ...]

    def size(self) -> int:
        return math.prod(self.shape) * self.declared.dtype.itemsize

    def details(self) -> Details:
        name, index, dtype = self.declared.name, self.declared.index, self.declared.type_name
        return {"name": name, "index": index, "dtype": dtype, "shape": list(self.shape)}

    def new_buffer(self) -> TensorBuffer:
        """On cache lines of its own, as the engine's tensors are."""
        if self.declared.dtype.hasobject:
            raise RuntimeError("tensor buffers cannot hold strings; use Interpreter or veery.load")
        memory = np.zeros(self.size() + 2 * _CACHE_LINE, np.uint8)
        start = -memory.ctypes.data % _CACHE_LINE
        return TensorBuffer(np.ndarray(self.shape, self.declared.dtype, memory, start))


def _in_order(
    named: list[_native.TensorInfo], own: list[_native.TensorInfo]
) -> dict[str, _native.TensorInfo]:
    """LiteRT lists a signature's names in the order of the subgraph's own tensors."""
    return {name.name: tensor for tensor in own for name in named if name.index == tensor.index}


def _find(items: Mapping[str, Item], key: str | int, kind: str) -> Item:
    if isinstance(key, str):
        if key in items:
            return items[key]
    elif 0 <= key < len(items):
        return list(items.values())[key]
    raise RuntimeError(f"there is no {kind} {key!r}: there are {list(items)}")


class _Signature:
    def __init__(self, network: _native.Network, subgraph: int) -> None:
        self._network = network
        graph = network.model.subgraph(subgraph)
        inputs = _in_order(network.inputs, graph.inputs)
        self.inputs = {name: _Tensor(tensor, tensor.shape) for name, tensor in inputs.items()}
        self.declared_outputs = _in_order(network.outputs, graph.outputs)

    def names(self) -> dict[str, list[str]]:
        return {"inputs": list(self.inputs), "outputs": list(self.declared_outputs)}

    def outputs(self) -> dict[str, _Tensor]:
        network = self._network
        with _as_runtime_error():
            shapes = network.output_shapes([self.inputs[t.name].shape for t in network.inputs])
        by_name = dict(zip((t.name for t in network.outputs), shapes, strict=True))
        return {name: _Tensor(t, by_name[name]) for name, t in self.declared_outputs.items()}

    def bind(
        self, inputs: Sequence[TensorBuffer], outputs: Sequence[TensorBuffer]
    ) -> _native.BoundArrays:
        if (len(inputs), len(outputs)) != (len(self.inputs), len(self.declared_outputs)):
            raise RuntimeError(f"a run needs one buffer for each of {self.names()}")
        read = dict(zip(self.inputs, inputs, strict=True))
        written = dict(zip(self.declared_outputs, outputs, strict=True))
        with _as_runtime_error():
            return self._network.bind(
                [read[tensor.name]._memory() for tensor in self._network.inputs],
                [written[tensor.name]._memory() for tensor in self._network.outputs],
            )


class CompiledModel:
    """Runs a .tflite model through LiteRT 2's interface. Its failures are RuntimeErrors."""

    def __init__(self, network: _native.Network, environment: Environment | None) -> None:
        self.environment = environment or Environment.create()
        self._placements = [p for p in network.placements() if p.backend != "none"]
        self._signatures = {
            signature.key: _Signature(network.signature(signature.key), signature.subgraph)
            for signature in network.model.signatures
        } or {_PLACEHOLDER_KEY: _Signature(network, 0)}
        # Programs pass the same buffers again and again, so the last binding is kept.
        self._last: tuple[object, Any] = (None, None)
        self._last_by_name: tuple[object, Any] = (None, None)

    @classmethod
    def from_file(
        cls,
        model_path: str | os.PathLike[str],
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> CompiledModel:
        with _as_runtime_error():
            return cls(load(model_path, **settings_for(options, hardware_accel)), environment)

    @classmethod
    def from_buffer(
        cls,
        model_data: bytes,
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> CompiledModel:
        with _as_runtime_error():
            model = _native.Model.from_bytes(model_data)
            return cls(load(model, **settings_for(options, hardware_accel)), environment)

    def close(self) -> None:
        self._signatures = {}
        self._last = self._last_by_name = (None, None)

    def __enter__(self) -> CompiledModel:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {key: signature.names() for key, signature in self._signatures.items()}

    def get_signature_by_index(self, index: int) -> Details:
        names = self._signature(index).names()
        return {"key": list(self._signatures)[index], **names}

    def get_num_signatures(self) -> int:
        return len(self._signatures)

    def get_signature_index(self, key: str) -> int:
        return list(self._signatures).index(key) if key in self._signatures else -1

    def get_input_tensor_details(self, signature_key: str) -> dict[str, Details]:
        return {name: t.details() for name, t in self._signature(signature_key).inputs.items()}

    def get_output_tensor_details(self, signature_key: str) -> dict[str, Details]:
        return {name: t.details() for name, t in self._signature(signature_key).outputs().items()}

    def get_input_buffer_requirements(self, input_index: int, signature_index: int = 0) -> Details:
        tensor = _find(self._signature(signature_index).inputs, input_index, "input")
        return {"buffer_size": tensor.size(), "supported_types": [_HOST_MEMORY]}

    def get_output_buffer_requirements(
        self, output_index: int, signature_index: int = 0
    ) -> Details:
        tensor = _find(self._signature(signature_index).outputs(), output_index, "output")
        return {"buffer_size": tensor.size(), "supported_types": [_HOST_MEMORY]}

    def is_fully_accelerated(self) -> bool:
        """Whether nothing runs on the reference backend."""
        return all(p.backend != "reference" for p in self._placements)

    def is_non_cpu_fully_accelerated(self) -> bool:
        return all(p.backend not in ("cpu", "reference") for p in self._placements)

    def get_delegation_metrics(self) -> Details:
        backends = [placement.backend for placement in self._placements]
        runs = [backend for backend, _ in itertools.groupby(backends)]
        accelerators = [
            {
                "accelerator_name": "CpuAccelerator" if backend == "cpu" else backend,
                "hardware_type": int(_HARDWARE.get(backend, HardwareAccelerator.NPU)),
                "delegated_node_count": backends.count(backend),
                "partition_count": runs.count(backend),
            }
            for backend in dict.fromkeys(runs)
            if backend != "reference"
        ]
        return {"total_node_count": len(backends), "accelerators": accelerators}

    def create_input_buffer_by_name(self, signature_key: str, input_name: str) -> TensorBuffer:
        return _find(self._signature(signature_key).inputs, input_name, "input").new_buffer()

    def create_output_buffer_by_name(self, signature_key: str, output_name: str) -> TensorBuffer:
        return _find(self._signature(signature_key).outputs(), output_name, "output").new_buffer()

    def create_input_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return [t.new_buffer() for t in self._signature(signature_index).inputs.values()]

    def create_output_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return [t.new_buffer() for t in self._signature(signature_index).outputs().values()]

    def resize_input_tensor(
        self, input_index: int, dims: Sequence[int], signature_index: int = 0, strict: bool = True
    ) -> None:
        """Sets the shape of the buffers that are created from now on."""
        inputs = self._signature(signature_index).inputs
        declared = _find(inputs, input_index, "input").declared
        shape, free = tuple(map(int, dims)), declared.shape_signature
        fits = len(shape) == len(free) and all(
            allowed in (-1, size) for allowed, size in zip(free, shape, strict=True)
        )
        if min(shape, default=0) < 0 or (strict and not fits):
            raise RuntimeError(f"input '{declared.name}' of shape {free} cannot become {shape}")
        inputs[list(inputs)[input_index]] = _Tensor(declared, shape)

    def resize_input_tensor_by_name(
        self, signature_key: str, input_name: str, dims: Sequence[int], strict: bool = True
    ) -> None:
        names = self.get_signature_list().get(signature_key, {}).get("inputs", [])
        if input_name not in names:
            raise ValueError(f"there is no signature {signature_key!r} with input {input_name!r}")
        index = self.get_signature_index(signature_key)
        self.resize_input_tensor(names.index(input_name), dims, index, strict)

    def run_by_index(
        self,
        signature_index: int,
        input_buffers: Sequence[TensorBuffer],
        output_buffers: Sequence[TensorBuffer],
    ) -> None:
        key, bound = self._last
        if key != (signature_index, input_buffers, output_buffers):
            bound = self._signature(signature_index).bind(input_buffers, output_buffers)
            self._last = (signature_index, list(input_buffers), list(output_buffers)), bound
        try:
            bound.run()
        except Error as error:
            raise RuntimeError(str(error)) from None

    def run_by_name(
        self,
        signature_key: str,
        input_map: Mapping[str, TensorBuffer],
        output_map: Mapping[str, TensorBuffer],
    ) -> None:
        key, arguments = self._last_by_name
        if key != (signature_key, input_map, output_map):
            signature = self._signature(signature_key)
            arguments = (
                self.get_signature_index(signature_key),
                [_find(input_map, name, "buffer for input") for name in signature.inputs],
                [
                    _find(output_map, name, "buffer for output")
                    for name in signature.declared_outputs
                ],
            )
            self._last_by_name = (signature_key, dict(input_map), dict(output_map)), arguments
        self.run_by_index(*arguments)

    def _signature(self, key: str | int) -> _Signature:
        return _find(self._signatures, key, "signature")
