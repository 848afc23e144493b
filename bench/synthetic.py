"""Models of a few operators, for measuring what no model of the suite has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from bench import flatbuffer


class _Chain:
    """Each operator reads the float32 result of the one before it, and some constants."""

    def __init__(self, shape: list[int]) -> None:
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])
        self.graph.inputs = self.graph.outputs = [self._tensor(shape)]

    def _tensor(self, shape: Sequence[int], dtype: str = "float32", **fields: Any) -> int:
        index, code = len(self.graph.tensors), getattr(schema.TensorType, dtype.upper())
        self.graph.tensors.append(schema.TensorT(list(shape), code, name=f"t{index}", **fields))
        return index

    def stored(self, content: np.ndarray, shape: Sequence[int], dtype: str, **fields: Any) -> int:
        self.model.buffers.append(schema.BufferT(data=content.ravel().view(np.uint8)))
        return self._tensor(shape, dtype, buffer=len(self.model.buffers) - 1, **fields)

    def constant(self, values: Any, dtype: str = "float32") -> int:
        return self.stored(np.asarray(values, dtype), np.shape(values), dtype)

    def then(self, name: str, constants: list[int], shape: list[int], options: Any = None) -> None:
        code, inputs = getattr(schema.BuiltinOperator, name), [*self.graph.outputs, *constants]
        self.graph.outputs = [self._tensor(shape)]
        operator = schema.OperatorT(len(self.model.operatorCodes), inputs, self.graph.outputs)
        if options is not None:
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        self.model.operatorCodes.append(schema.OperatorCodeT(code, builtinCode=code))
        self.graph.operators.append(operator)


def trivial() -> bytes:
    chain = _Chain([1, 4])
    chain.then("RELU", [], [1, 4])
    return flatbuffer.pack(chain.model)


def dilated(depthwise: bool, side: int = 64, channels: int = 64, rate: int = 2) -> bytes:
    """A dilated 3x3 convolution, as older converters write one."""
    rng, image, part = np.random.default_rng(0), [1, side, side, channels], side // rate
    chain = _Chain(image)
    block = chain.constant([rate, rate], "int32")
    padding, crops = (chain.constant(np.full((2, 2), size), "int32") for size in (rate, 0))
    chain.then("SPACE_TO_BATCH_ND", [block, padding], [rate**2, part + 2, part + 2, channels])
    weights = chain.constant(rng.normal(size=(1 if depthwise else channels, 3, 3, channels)))
    window = {"padding": schema.Padding.VALID, "strideW": 1, "strideH": 1}
    name, options = (
        ("DEPTHWISE_CONV_2D", schema.DepthwiseConv2DOptionsT(**window, depthMultiplier=1))
        if depthwise
        else ("CONV_2D", schema.Conv2DOptionsT(**window))
    )
    bias = chain.constant(rng.normal(size=channels))
    chain.then(name, [weights, bias], [rate**2, part, part, channels], options)
    chain.then("BATCH_TO_SPACE_ND", [block, crops], image)
    return flatbuffer.pack(chain.model)


def four_bit_product(units: int = 16384, depth: int = 8192) -> bytes:
    """One row times int4 weights with a scale for each unit; by default 64 MiB of them."""
    rng, chain = np.random.default_rng(0), _Chain([1, depth])
    scales = schema.QuantizationParametersT(
        scale=rng.uniform(0.01, 0.02, units).astype(np.float32), zeroPoint=np.zeros(units, np.int64)
    )
    pairs = rng.integers(0, 256, units * depth // 2, np.uint8)
    weights = chain.stored(pairs, [units, depth], "int4", quantization=scales)
    chain.then("FULLY_CONNECTED", [weights, -1], [1, units], schema.FullyConnectedOptionsT())
    return flatbuffer.pack(chain.model)


MODELS: dict[str, Callable[[], bytes]] = {
    "trivial_f32": trivial,
    "dilated_conv_f32": lambda: dilated(depthwise=False),
    "dilated_depthwise_f32": lambda: dilated(depthwise=True),
    "matrix_vector_i4": four_bit_product,
}
