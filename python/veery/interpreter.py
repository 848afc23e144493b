"""LiteRT's `Interpreter`, on Veery. The methods that every run calls are in the native base."""

from __future__ import annotations

import enum
import functools
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from veery import _native
from veery.errors import Error
from veery.limits import Limits

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]

Details = dict[str, Any]
# From a node's inputs, its options in the file and its state, to its output or a tuple of them.
CustomOperator = Callable[[list[Any], bytes, dict[Any, Any]], Any]

_SCALAR_CLASSES = {"string": np.bytes_, "resource": np.object_}
_NO_DELEGATES = (
    "Veery cannot use LiteRT's delegates; choose one of its backends with VEERY_BACKENDS"
)


class OpResolverType(enum.Enum):
    """BUILTIN_REF picks Veery's reference backend; the others leave the default."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Delegate:
    """Never exists: LiteRT's delegates work on LiteRT's internals."""

    def __init__(self, library: str, options: Mapping[str, object] | None = None) -> None:
        import ctypes

        ctypes.CDLL(library)  # Programs tell a missing library by its OSError.
        raise ValueError(f"Failed to load delegate from {library}: {_NO_DELEGATES}")


def load_delegate(library: str, options: Mapping[str, object] | None = None) -> Delegate:
    """Fails as LiteRT does without the library (OSError) or without its device (ValueError)."""
    return Delegate(library, options)


def _scalar_class(tensor: _native.TensorInfo) -> type:
    return _SCALAR_CLASSES.get(tensor.type_name, tensor.dtype.type)


def _sparsity(order: list[int], block_map: list[int], levels: list[Any]) -> Details:
    return {
        "traversal_order": np.array(order, np.int32),
        **({"block_map": np.array(block_map, np.int32)} if block_map else {}),
        "dim_metadata": [
            {"format": 0, "dense_size": level}
            if isinstance(level, int)
            else {
                "format": 1,
                "array_segments": np.array(level[0], np.int32),
                "array_indices": np.array(level[1], np.int32),
            }
            for level in levels
        ],
    }


def _indices_by_name(tensors: list[_native.TensorInfo]) -> dict[str, int]:
    return dict(sorted((tensor.name, tensor.index) for tensor in tensors))


def _open(path: str | os.PathLike[str] | None, content: bytes | None) -> _native.Model:
    if content and not isinstance(content, bytes):
        raise TypeError(f"model_content must be bytes, not {type(content).__name__}")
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
        # The four that tune LiteRT's delegates mean nothing here.
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        custom_operators: Mapping[str, CustomOperator] | None = None,
        limits: Limits | None = None,
    ) -> None:
        if experimental_delegates:
            raise ValueError(_NO_DELEGATES)
        threads = 1 if num_threads is None else num_threads
        if not isinstance(threads, int) or threads < 1:
            raise ValueError(f"num_threads must be an int of 1 or more, not {num_threads!r}")
        # By name, so that the members of LiteRT's own enumeration work too.
        resolver = getattr(experimental_op_resolver_type, "name", None)
        if resolver not in OpResolverType.__members__:
            raise ValueError(f"unknown op resolver type: {experimental_op_resolver_type!r}")
        self._model = _open(model_path, model_content)
        # Models describe their tensors a whole subgraph at a time.
        self._tensors = functools.cache(self._model.tensors)
        self._sparse_tensors = functools.cache(self._model._sparse_tensors)
        self._compress_zero_points = experimental_compress_quantization_zero_points
        options = _native.Options(
            backends=["reference"] if resolver == OpResolverType.BUILTIN_REF.name else [],
            threads=threads,
            keep_all_tensors=bool(experimental_preserve_all_tensors),
            custom_operators=dict(custom_operators or {}),
            limits=limits,
        )
        super().__init__(self._model, options)
        if model_path:
            self._read_weights()

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return self._compress_zero_points

    def get_input_details(self) -> list[Details]:
        return [self._details(tensor, 0) for tensor in self._model.inputs]

    def get_output_details(self) -> list[Details]:
        return [self._details(tensor, 0) for tensor in self._model.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        tensors = self._tensors(subgraph_index)
        return [self._get_tensor_details(tensor.index, subgraph_index) for tensor in tensors]

    def num_subgraphs(self) -> int:
        return self._model.subgraph_count

    def resize_tensor_input(
        self, input_index: int, tensor_size: ArrayLike, strict: bool = False
    ) -> None:
        """Takes effect at the next allocation. If `strict`, only free dimensions may change."""
        dims = np.array(tensor_size, np.int32)
        if dims.ndim != 1:
            raise ValueError(f"a shape is a list of sizes, not {tensor_size!r}")
        self._resize(input_index, dims.tolist(), bool(strict))

    def tensor(self, tensor_index: int) -> Callable[[], Any]:
        """A function that gives a view of the tensor. Drop each view before the next run."""
        return functools.partial(self._view, tensor_index)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {role: list(tensors) for role, tensors in signature.items()}
            for key, signature in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        signatures = self._model.signatures
        if signature_key is None and len(signatures) == 1:
            signature_key = signatures[0].key
        return SignatureRunner(self, signature_key)

    # LiteRT marks the next four as private, but programs and TensorFlow's own tools call them.

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            signature.key: {
                "inputs": _indices_by_name(signature.inputs),
                "outputs": _indices_by_name(signature.outputs),
            }
            for signature in self._model.signatures
        }

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> Details:
        tensors = self._tensors(subgraph_index)
        if not 0 <= tensor_index < len(tensors):
            raise ValueError(f"tensor {tensor_index} does not exist: there are {len(tensors)}")
        details = self._details(tensors[tensor_index], subgraph_index)
        if sparse := self._sparse_tensors(subgraph_index).get(tensor_index):
            details["sparsity_parameters"] = _sparsity(*sparse)
        return details

    def _get_op_details(self, op_index: int) -> Details:
        if not 0 <= op_index < len(self._operators):
            raise ValueError(f"operator {op_index} does not exist")
        operator, tensors = self._operators[op_index], self._tensors(0)
        return {
            "index": int(op_index),
            "op_name": operator.name,
            "inputs": np.array(operator.inputs, np.int32),
            "outputs": np.array(operator.outputs, np.int32),
            "operand_types": [_scalar_class(tensors[i]) for i in operator.inputs if i >= 0],
            "result_types": [_scalar_class(tensors[i]) for i in operator.outputs],
        }

    def _get_ops_details(self) -> list[Details]:
        return [self._get_op_details(index) for index in range(len(self._operators))]

    @functools.cached_property
    def _operators(self) -> list[_native.OperatorInfo]:
        return self._model.operators()

    def _details(self, tensor: _native.TensorInfo, subgraph: int) -> Details:
        shape, signature = self._current_shape(tensor, subgraph), tensor.shape_signature
        scales, zero_points = tensor.scales, tensor.zero_points
        per_tensor = len(scales) == 1 and not tensor.block_size
        if self._compress_zero_points and len(set(zero_points)) == 1:
            zero_points = zero_points[:1]
        return {
            "name": tensor.name,
            "index": tensor.index,
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(signature if -1 in signature else shape, np.int32),
            "dtype": _scalar_class(tensor),
            "quantization": (scales[0], zero_points[0]) if per_tensor else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(scales, np.float16 if tensor.block_size else np.float32),
                "zero_points": np.array(zero_points, np.int32),
                "quantized_dimension": tensor.quantized_axis,
                "block_size": tensor.block_size,
            },
            "sparsity_parameters": {},
        }


class InterpreterWithCustomOps(Interpreter):
    """Runs the custom operators that Veery has built in, or is given as `custom_operators`."""

    def __init__(
        self, custom_op_registerers: Sequence[object] | None = None, **arguments: Any
    ) -> None:
        if custom_op_registerers:
            warnings.warn(
                "Veery does not call custom_op_registerers, which need LiteRT's C++ resolver. "
                "If it lacks an operator, allocate_tensors() names it; pass custom_operators then",
                RuntimeWarning,
                stacklevel=2,
            )
        super().__init__(**arguments)


class SignatureRunner(_native.SignatureRunner):
    """One signature. Called with arrays by keyword, it resizes, runs and returns copies by name."""

    def __init__(
        self, interpreter: Interpreter | None = None, signature_key: str | None = None
    ) -> None:
        if interpreter is None:
            raise ValueError("a signature runner needs an interpreter")
        signatures = interpreter._model.signatures
        keys = [signature.key for signature in signatures]
        if signature_key is None or signature_key not in keys:
            raise ValueError(f"no signature is named {signature_key!r}; the model has {keys}")
        super().__init__(interpreter, keys.index(signature_key))
        self._interpreter = interpreter
        self._signature = signatures[keys.index(signature_key)]
        self._subgraph_index = self._signature.subgraph

    def get_input_details(self) -> dict[str, Details]:
        return self._details_by_name(self._signature.inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details_by_name(self._signature.outputs)

    def _details_by_name(self, tensors: list[_native.TensorInfo]) -> dict[str, Details]:
        # The keys are the signature's names, while the details have the tensors' own.
        own = self._interpreter._tensors(self._subgraph_index)
        return {
            name: self._interpreter._details(own[index], self._subgraph_index)
            for name, index in _indices_by_name(tensors).items()
        }
