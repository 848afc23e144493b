"""Reads .tflite files as objects, and cuts single operators out of them as models of their own."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_BUILTIN_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}
_TYPE_NAMES = {code: name for name, code in vars(schema.TensorType).items() if name.isupper()}


def unpack(content: bytes) -> Any:
    model = schema.ModelT.InitFromPackedBuf(content)
    for buffer in model.buffers or []:
        if buffer.offset > 1:  # Its data follows the FlatBuffer, where packing would lose it.
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    return model


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def with_main_signature(content: bytes, key: str) -> bytes:
    """The model with that signature as its only one, and as its main graph."""
    model = unpack(content)
    (signature,) = (s for s in model.signatureDefs if s.signatureKey.decode() == key)
    graphs, index = model.subgraphs, signature.subgraphIndex
    graphs[0], graphs[index] = graphs[index], graphs[0]  # No operator calls a signature's graph.
    signature.subgraphIndex, model.signatureDefs = 0, [signature]
    return pack(model)


def operator_name(model: Any, operator: Any) -> str:
    code = model.operatorCodes[operator.opcodeIndex]
    name = _BUILTIN_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
    return str(code.customCode.decode() if name == "CUSTOM" else name)


def present(indices: Any) -> list[int]:
    """A list of tensor indices, without repeats and omitted optional ones."""
    return [] if indices is None else list(dict.fromkeys(int(i) for i in indices if i >= 0))


def is_stored(model: Any, index: int) -> bool:
    data = model.buffers[model.subgraphs[0].tensors[index].buffer].data
    return data is not None and len(data) > 0


def constants(model: Any) -> set[int]:
    """The main graph's tensors that are stored, or only expanded from stored ones."""
    graph = model.subgraphs[0]
    known = {index for index in range(len(graph.tensors)) if is_stored(model, index)}
    for operator in graph.operators:
        expands = operator_name(model, operator) in ("DEQUANTIZE", "DENSIFY")
        if expands and known.issuperset(present(operator.inputs)):
            known.update(present(operator.outputs))
    return known


def _blocks(model: Any, index: int) -> Any:
    """A tensor's blockwise quantization, whose scales are another tensor; or None."""
    details = getattr(model.subgraphs[0].tensors[index].quantization, "details", None)
    return details if isinstance(details, schema.BlockwiseQuantizationT) else None


def cut(
    model: Any, operator: Any, values: Mapping[int, np.ndarray], fixed: set[int]
) -> tuple[bytes, list[int]]:
    """A model of one operator of the main graph, and the original indices of its inputs.

    `values` has the operator's computed tensors from a run. They give the shapes, and the data of
    those inputs that are in `fixed`, which become constants.
    """
    used = present([*operator.inputs, *operator.outputs, *present(operator.intermediates)])
    blockwise = {index: _blocks(model, index) for index in used if _blocks(model, index)}
    used = present([*used, *(i for b in blockwise.values() for i in (b.scales, b.zeroPoints))])
    graph = schema.SubGraphT(tensors=[], operators=[copy.copy(operator)])
    buffers, inputs = [schema.BufferT()], []
    for index in used:
        tensor = copy.copy(model.subgraphs[0].tensors[index])
        buffer = model.buffers[tensor.buffer]
        if index in values:
            tensor.shape, tensor.shapeSignature = list(values[index].shape), None
        if index in operator.inputs and not is_stored(model, index) and not tensor.isVariable:
            if index in fixed:
                buffer = schema.BufferT(data=np.frombuffer(values[index].tobytes(), np.uint8))
            else:
                inputs.append(index)
        tensor.buffer = len(buffers)
        buffers.append(buffer)
        graph.tensors.append(tensor)

    def renumbered(indices: Any) -> list[int]:
        return [] if indices is None else [used.index(i) if i >= 0 else -1 for i in indices]

    for index in blockwise:
        tensor = graph.tensors[used.index(index)]
        tensor.quantization = copy.deepcopy(tensor.quantization)
        blocks = tensor.quantization.details
        blocks.scales, blocks.zeroPoints = renumbered([blocks.scales, blocks.zeroPoints])
    only = graph.operators[0]
    only.opcodeIndex = 0
    only.inputs, only.outputs = renumbered(operator.inputs), renumbered(operator.outputs)
    only.intermediates = renumbered(operator.intermediates)
    graph.inputs, graph.outputs = renumbered(inputs), only.outputs
    codes = [model.operatorCodes[operator.opcodeIndex]]
    result = schema.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers)
    return pack(result), inputs


def in_float(content: bytes) -> bytes:
    """The model with float32 in the place of each quantized tensor of 8 bits or more."""
    model = unpack(content)
    for index, tensor in enumerate(model.subgraphs[0].tensors):
        quantization = tensor.quantization
        if quantization is None or quantization.scale is None or not len(quantization.scale):
            continue
        if is_stored(model, index):
            buffer = model.buffers[tensor.buffer]
            stored = np.frombuffer(buffer.data, _TYPE_NAMES[tensor.type].lower())
            along = [1] * len(tensor.shape)
            along[min(quantization.quantizedDimension, len(along) - 1)] = -1
            real = stored.reshape(tensor.shape) - np.reshape(quantization.zeroPoint, along)
            real = real * np.reshape(quantization.scale, along)
            buffer.data = np.frombuffer(real.astype(np.float32).tobytes(), np.uint8)
        tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    for operator in model.subgraphs[0].operators:
        operator.intermediates = None
    return pack(model)


def index_limit(model: Any, index: int) -> int | None:
    """The length of the shortest table that a tensor of the main graph indexes, if any."""
    graph = model.subgraphs[0]
    carriers, lengths = {index}, []
    for operator in graph.operators:
        name, inputs = operator_name(model, operator), operator.inputs
        if name in ("CAST", "EXPAND_DIMS", "RESHAPE", "SQUEEZE") and inputs[0] in carriers:
            carriers.add(operator.outputs[0])
        elif name == "GATHER" and inputs[1] in carriers:
            axis = operator.builtinOptions.axis if operator.builtinOptions else 0
            lengths.append(graph.tensors[inputs[0]].shape[axis])
        elif name == "GATHER_ND" and inputs[1] in carriers:
            depth = graph.tensors[inputs[1]].shape[-1]
            lengths.extend(graph.tensors[inputs[0]].shape[:depth])
        elif name == "EMBEDDING_LOOKUP" and inputs[0] in carriers:
            lengths.append(graph.tensors[inputs[1]].shape[0])
    return int(min(lengths)) if lengths else None
