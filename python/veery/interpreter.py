"""LiteRT's `Interpreter`, on Veery. The methods that every run calls are in the native base."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from veery import _native
from veery.errors import Error

Details = dict[str, Any]
# From a node's inputs, its options in the file and its state, to its output or a tuple of them.
CustomOperator = Callable[[list[Any], bytes, dict[Any, Any]], Any]

_SCALAR_CLASSES = {"string": np.bytes_, "resource": np.object_}


class OpResolverType(enum.Enum):
    """BUILTIN_REF picks Veery's reference backend; the others leave the default."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def _details(tensor: _native.TensorInfo, shape: tuple[int, ...]) -> Details:
    scales, zero_points = tensor.scales, tensor.zero_points
    per_tensor = len(scales) == 1 and not tensor.block_size
    signature = tensor.shape_signature
    return {
        "name": tensor.name,
        "index": tensor.index,
        "shape": np.array(shape, np.int32),
        "shape_signature": np.array(signature if -1 in signature else shape, np.int32),
        "dtype": _SCALAR_CLASSES.get(tensor.type_name, tensor.dtype.type),
        "quantization": (scales[0], zero_points[0]) if per_tensor else (0.0, 0),
        "quantization_parameters": {
            "scales": np.array(scales, np.float16 if tensor.block_size else np.float32),
            "zero_points": np.array(zero_points, np.int32),
            "quantized_dimension": tensor.quantized_axis,
            "block_size": tensor.block_size,
        },
        "sparsity_parameters": {},
    }


def _open(path: str | os.PathLike[str] | None, content: bytes | None) -> _native.Model:
    try:
        if path and not content:
            return _native.Model.load(path)
        if content and not path:
            return _native.Model.from_bytes(content)
    except Error as error:
        raise ValueError(str(error)) from None
    raise ValueError("give exactly one of model_path and model_content, and not an empty one")


class Interpreter(_native.Interpreter):
    """Runs a .tflite model through LiteRT's interface, with LiteRT's exception types."""

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: enum.Enum = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        # These four tune LiteRT's delegates, and mean nothing here.
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        custom_operators: Mapping[str, CustomOperator] | None = None,
    ) -> None:
        if experimental_delegates:
            raise ValueError("Veery cannot use LiteRT's delegates; choose with VEERY_BACKENDS")
        threads = 1 if num_threads is None else num_threads
        if not isinstance(threads, int) or threads < 1:
            raise ValueError(f"num_threads must be an int of 1 or more, not {num_threads!r}")
        # By name, so that the members of LiteRT's own enumeration work too.
        resolver = getattr(experimental_op_resolver_type, "name", None)
        if resolver not in OpResolverType.__members__:
            raise ValueError(f"unknown op resolver type: {experimental_op_resolver_type!r}")
        backends = ["reference"] if resolver == OpResolverType.BUILTIN_REF.name else []
        self._model = _open(model_path, model_content)
        keep_all = bool(experimental_preserve_all_tensors)
        options = _native.Options(backends, threads, keep_all, dict(custom_operators or {}))
        super().__init__(self._model, options)

    def get_input_details(self) -> list[Details]:
        return self._current_details(self._model.inputs)

    def get_output_details(self) -> list[Details]:
        return self._current_details(self._model.outputs)

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        tensors = self._model.tensors(subgraph_index)
        if subgraph_index == 0:
            return self._current_details(tensors)
        return [_details(tensor, tensor.shape) for tensor in tensors]

    def num_subgraphs(self) -> int:
        return self._model.subgraph_count

    def resize_tensor_input(
        self, input_index: int, tensor_size: ArrayLike, strict: bool = False
    ) -> None:
        dims = np.array(tensor_size, np.int32)
        if dims.ndim != 1:
            raise ValueError(f"a shape is a list of sizes, not {tensor_size!r}")
        self._resize(input_index, dims.tolist(), bool(strict))

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            signature.key: {
                "inputs": sorted(tensor.name for tensor in signature.inputs),
                "outputs": sorted(tensor.name for tensor in signature.outputs),
            }
            for signature in self._model.signatures
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        keys = list(self.get_signature_list())
        if signature_key is None and len(keys) == 1:
            signature_key = keys[0]
        if signature_key is None or signature_key not in keys:
            raise ValueError(f"no signature is named {signature_key!r}; the model has {keys}")
        return SignatureRunner(self, signature_key)

    def _current_details(self, tensors: list[_native.TensorInfo]) -> list[Details]:
        return [_details(tensor, self._current_shape(tensor)) for tensor in tensors]


class SignatureRunner:
    """One signature. Called with arrays by keyword, it resizes, runs and returns copies by name."""

    def __init__(self, interpreter: Interpreter, signature_key: str) -> None:
        self._network = interpreter._network().signature(signature_key)
        model = self._network.model
        self._signature = next(s for s in model.signatures if s.key == signature_key)
        self._output_names = [tensor.name for tensor in self._signature.outputs]
        self._last_inputs: dict[str, tuple[int, ...]] = {}
        self._last_outputs: dict[str, tuple[int, ...]] = {}

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, Any]:
        result = self._network(**inputs)
        arrays = result if isinstance(result, tuple) else (result,)
        outputs = dict(zip(self._output_names, arrays, strict=True))
        self._last_inputs = {name: np.shape(value) for name, value in inputs.items()}
        self._last_outputs = {name: array.shape for name, array in outputs.items()}
        return {name: array if array.ndim else array[()] for name, array in outputs.items()}

    def get_input_details(self) -> dict[str, Details]:
        return self._details_by_name(self._signature.inputs, self._last_inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details_by_name(self._signature.outputs, self._last_outputs)

    def _details_by_name(
        self, tensors: list[_native.TensorInfo], shapes: dict[str, tuple[int, ...]]
    ) -> dict[str, Details]:
        # The keys are the signature's names, while the details have the tensors' own.
        own = self._network.model.tensors(self._signature.subgraph)
        return {t.name: _details(own[t.index], shapes.get(t.name, t.shape)) for t in tensors}
