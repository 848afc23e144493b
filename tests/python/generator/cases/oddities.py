"""What real files hold although a converter of today would not write it."""

import io
import zipfile

from ai_edge_litert import schema_py_generated as schema

from generator import Type, case, options
from generator.cases.products import Operands


def sum_with_constant(g, shape=None):
    shape = g.shape(1, 3) if shape is None else shape
    x, constant = g.input(shape), g.weights(shape)
    g.output(g.op("ADD", [x, constant], settings=options("Add")))
    return x, constant


@case()
def zip_appended(g):
    sum_with_constant(g)
    plain = g.content

    def content():
        archive = io.BytesIO(plain())
        with zipfile.ZipFile(archive, "a") as labels:
            labels.writestr("labels.txt", "cat\ndog\n")
        return archive.getvalue()

    g.content = content


@case()
def empty_subgraph(g):
    sum_with_constant(g)
    g.subgraph()


@case(name=["same", None])
def names(g, name):
    sum_with_constant(g)
    for tensor in g.tensors:
        tensor.table.name = name


@case(field=["builtinCode", "deprecatedBuiltinCode"])
def one_opcode_field(g, field):
    g.output(g.op("TANH", [g.input(g.shape())]))
    setattr(g.model.operatorCodes[0], field, 0)


@case(dtype=["float32", "int64"], size=[3, 1100])
def unaligned_constant(g, dtype, size):
    """Its bytes follow the FlatBuffer, at an odd offset."""
    x, constant = g.input([size], dtype), g.weights([size], dtype)
    g.output(g.op("SUB", [x, constant], settings=options("Sub")))
    offset, data, plain = 2001, constant.stored.tobytes(), g.content
    g.model.buffers[constant.table.buffer] = schema.BufferT(offset=offset, size=len(data))
    g.content = lambda: plain().ljust(offset, b"\0") + data


@case(size=[6, 1200])
def shared_buffer(g, size):
    x, constant = sum_with_constant(g, [size])
    other = g.tensor("float32", [2, size // 2], buffer=constant.table.buffer)
    g.output(
        g.op("MUL", [g.op("RESHAPE", [x, g.constant([2, -1])]), other], settings=options("Mul"))
    )


@case(stored=["absent", "empty"])
def without_shapes(g, stored):
    x, constant = g.input([]), g.weights([g.integer(2, 9)])
    result = g.tensor("float32", [])
    g.output(g.op("POW", [g.op("ABS", [constant]), x], result))
    plain = g.content

    def content():
        x.table.shape = result.table.shape = None if stored == "absent" else []
        return plain()

    g.content = content


@case()
def input_as_output(g):
    x, constant = sum_with_constant(g)
    g.output(x, constant, g.outputs[0])


@case(dtype=["float32", "int32"])
def empty_quantization(g, dtype):
    g.output(g.op("MUL", [g.input([4], dtype), g.weights([4], dtype)], settings=options("Mul")))
    for tensor in g.tensors:
        tensor.table.quantization = schema.QuantizationParametersT(scale=g.pick(None, []))


@case()
def tiny_scales(g):
    p = Operands(g, "qint8", [1, 4, 4, 6], [1, 3, 3, 6], axis=3)
    scales = g.random.uniform(0.004, 0.008, 6) * [1, 1e-11, 1, 1e-20, 1, 1]
    weights = g.constant(p.weights.stored, Type("int8", scales, 0, 3))
    bias = g.constant(p.bias.stored, Type("int32", scales * p.x.type.scale))
    settings = options("DepthwiseConv2D", stride_h=1, stride_w=1, depth_multiplier=1)
    g.output(g.op("DEPTHWISE_CONV_2D", [p.x, weights, bias], p.result, settings))
    return bias


@case(dtype=["int8", "uint8"])
def bytes_without_a_scale(g, dtype):
    x = g.op("RESHAPE", [g.input([2, 6], dtype), g.constant([3, 4])])
    g.output(g.op("CAST", [g.op("TRANSPOSE", [x, g.constant([1, 0])])], "float32"))
