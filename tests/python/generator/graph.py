"""Builds a model: its tensors, operators and subgraphs, and the inputs of each call."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from bench import flatbuffer
from generator.values import BITS, Random


def options(table, **fields):
    """options("Conv2D", stride_h=2) is the schema's Conv2DOptions."""

    def camel(name):
        first, *rest = name.split("_")
        return first + "".join(word.capitalize() for word in rest)

    return getattr(schema, f"{table}OptionsT")(**{camel(k): v for k, v in fields.items()})


def encode(stored, type_name):
    """An array's bytes as a file has them."""
    if type_name == "string":
        ends = np.cumsum([4 * (stored.size + 2), *map(len, stored.flat)])
        return np.int32([stored.size, *ends]).tobytes() + b"".join(stored.flat)
    if bits := BITS.get(type_name):
        fields = np.unpackbits(stored.reshape(-1, 1).view(np.uint8), 1, bits, "little")
        return np.packbits(fields, bitorder="little").tobytes()
    return stored.tobytes()


class Tensor:
    def __init__(self, index, dtype, table):
        self.index, self.type = index, dtype
        self.table = table  # The schema's TensorT, which a case may change.
        self.stored = None  # A constant's values, or an input's in the call that an oracle is at.
        self.draw = None  # Gives an input's values for a call.

    @property
    def shape(self):
        return self.table.shape

    @property
    def real(self):
        return self.type.real(self.stored)


class Graph(Random):
    """A subgraph. A `dtype` is a Type, or a name that `type` takes."""

    calls = 2  # On one interpreter, with new inputs each time.
    steps = 1  # How far a quantized output may be off; 0 where it is only moved.
    tolerance = None  # Of a float output, relative to its largest element; None is tight.
    magnitude = 1  # Of the terms of a sum: a smaller or clamped result is no more exact than they.
    verify = None  # For random results: asserts on Veery's outputs, in place of comparing values.

    def __init__(self, state, main=None):
        super().__init__(state)
        self.model = main.model if main else schema.ModelT(3, [], [], buffers=[schema.BufferT()])
        self.graphs = main.graphs if main else []
        self.index = len(self.graphs)
        self.table = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.tensors, self.inputs, self.outputs = [], [], []
        self.graphs.append(self)
        self.model.subgraphs.append(self.table)

    def subgraph(self):
        return Graph(self.random, self)

    def tensor(self, dtype, shape=None, **fields):
        """Without a shape, it gets the one that LiteRT computes, as a converter would store it."""
        dtype = self.type(dtype)
        table = schema.TensorT(
            name=f"t{len(self.tensors)}",
            type=getattr(schema.TensorType, dtype.name.upper()),
            shape=None if shape is None else [int(dim) for dim in shape],
        )
        if dtype.scale is not None:
            scales, zero_points = np.broadcast_arrays(np.ravel(dtype.scale), dtype.zero_point)
            table.quantization = schema.QuantizationParametersT(
                scale=scales.tolist(), zeroPoint=zero_points.tolist(), quantizedDimension=dtype.axis
            )
        for name, value in fields.items():
            assert hasattr(table, name), name
            setattr(table, name, value)
        self.table.tensors.append(table)
        self.tensors.append(Tensor(len(self.tensors), dtype, table))
        return self.tensors[-1]

    def variable(self, shape, dtype="float32"):
        return self.tensor(dtype, shape, isVariable=True)

    def input(self, shape, dtype="float32", within=None, values=None):
        """`values` are stored ones, or a function that draws them; a new shape is a resize."""
        tensor = self.tensor(dtype, shape)

        def draw():
            if values is None:
                return self.values(shape, tensor.type, within)
            return np.asarray(values() if callable(values) else values, tensor.type.dtype)

        tensor.draw = draw
        self.inputs.append(tensor)
        self.table.inputs.append(tensor.index)
        return tensor

    def buffer(self, content):
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
        return len(self.model.buffers) - 1

    def constant(self, stored, dtype="int32"):
        tensor = self.tensor(dtype, np.shape(stored))
        tensor.stored = np.asarray(stored, tensor.type.dtype)
        tensor.table.buffer = self.buffer(encode(tensor.stored, tensor.type.name))
        return tensor

    def weights(self, shape, dtype="float32", within=None):
        """A random constant."""
        dtype = self.type(dtype)
        return self.constant(self.values(shape, dtype, within), dtype)

    def operand(self, shape, dtype="float32", within=None):
        """Random values: a constant or an input."""
        return (self.weights if self.chance(0.35) else self.input)(shape, dtype, within)

    def parameter(self, stored, dtype="int32"):
        """The given values, such as axes or sizes: a constant or an input."""
        if self.chance(0.7):
            return self.constant(stored, dtype)
        return self.input(np.shape(stored), dtype, values=stored)

    def op(self, name, inputs, results=None, settings=None, version=1, intermediates=()):
        """Adds an operator, which is a custom one if its name is not built in.

        An input of None is omitted. `results` is a dtype or a Tensor, or a list of them for a list
        back; by default, the first input's type. `settings` come from `options`; those of a custom
        operator are a dict, for a FlexBuffer, or bytes.
        """
        results = inputs[0].type if results is None else results
        listed = results if isinstance(results, list) else [results]
        outputs = [each if isinstance(each, Tensor) else self.tensor(each) for each in listed]
        operator = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes),
            inputs=[-1 if tensor is None else tensor.index for tensor in inputs],
            outputs=[tensor.index for tensor in outputs],
            intermediates=[tensor.index for tensor in intermediates],
        )
        if isinstance(settings, dict | bytes):
            content = flexbuffers.Dumps(settings) if isinstance(settings, dict) else settings
            operator.customOptions = np.frombuffer(content, np.uint8)
        elif settings is not None:
            table = type(settings).__name__.removesuffix("T")
            union = "" if hasattr(schema.BuiltinOptions, table) else "2"
            kind = getattr(getattr(schema, f"BuiltinOptions{union}"), table)
            setattr(operator, f"builtinOptions{union}Type", kind)
            setattr(operator, f"builtinOptions{union}", settings)
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if code == schema.BuiltinOperator.CUSTOM else None
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), custom, version, code))
        self.table.operators.append(operator)
        return outputs if isinstance(results, list) else outputs[0]

    def output(self, *tensors):
        self.outputs.extend(tensors)
        self.table.outputs.extend(tensor.index for tensor in tensors)

    def draw_calls(self):
        return [[tensor.draw() for tensor in self.inputs] for _ in range(self.calls)]

    def content(self):
        return flatbuffer.pack(self.model)
