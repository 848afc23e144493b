"""Convolutions and matrix products, in each of their arithmetics."""

import math
import struct

import numpy as np

from generator import QUANTIZED, Type, case, options

SAME, VALID = 0, 1


def weight_type(g, name, channels, axis, per_channel):
    """Real values reach about 1."""
    scale = 1 / max(map(abs, Type(name).limits))
    return Type(name, scale * g.random.uniform(0.5, 1, channels if per_channel else 1), 0, axis)


def two_levels(g, shape):
    """Draws inputs that every way to quantize them at run time keeps exact."""
    return lambda: g.random.randint(2, size=shape) * g.uniform(-4, 4)


class Operands:
    """The input, weights, bias and output type of a product.

    `dtype` is the input's type, or "float32+int8" to name that of the weights too.
    """

    def __init__(self, g, dtype, shape, weights_shape, axis=0, per_channel=True, run_time=False):
        name, _, stored = dtype.partition("+")
        channels = weights_shape[axis]
        depth = math.prod(weights_shape) // channels
        dynamic = name == "float32" and "int" in stored
        self.x = g.input(shape, name, values=two_levels(g, shape) if dynamic else None)
        if not stored and name not in ("qint8", "qint16"):
            kind = g.type(name, 1)
        elif stored == "float16":
            kind = Type(stored)
        else:
            per_channel = per_channel and stored != "uint8" and g.chance(0.7)
            kind = weight_type(g, stored or "int8", channels, axis, per_channel)
        values = g.values(weights_shape, kind, None if kind.scale is not None else (-1, 1))
        if kind.name == "int8" or (dynamic and stored == "uint8"):
            values = np.maximum(values.view(np.int8), -127).view(values.dtype)
        if run_time:
            self.weights = g.input(weights_shape, kind, values=values)
        else:
            self.weights = g.constant(values, kind)
        if name in QUANTIZED:
            wide = "int64" if name == "qint16" and g.chance() else "int32"
            kind = Type(wide, np.float32(self.x.type.scale) * np.float32(kind.scale))
        else:
            kind = name
        self.bias = g.weights([channels], kind, (-2, 2))
        self.bias_type = 4 if self.bias.type.name == "int64" else 0
        g.magnitude = math.sqrt(depth)
        self.result = g.type(name, 3 * g.magnitude)


def window(g, form):
    """The height and width of an input, those of a kernel, and the options that move it."""
    if form == "pointwise":
        return [g.integer(1, 5), g.integer(1, 5)], [1, 1], {"stride_h": 1, "stride_w": 1}
    kernel = [g.integer(1, 4), g.integer(1, 4)]
    stride, dilation = [g.integer(1, 2)] * 2, [1, 1]
    padding = g.pick(SAME, VALID)
    if form == "stride_over_kernel":
        kernel, stride, padding = (
            [g.integer(1, 2), g.integer(1, 2)],
            [g.integer(3, 5), g.integer(3, 5)],
            SAME,
        )
    elif form == "unequal_strides":
        stride = g.pick([1, 2], [2, 1], [2, 3], [3, 1])
    elif form == "line":
        kernel, stride = g.pick([1, g.integer(2, 7)], [g.integer(2, 7), 1]), [g.integer(2, 3)] * 2
    elif form in ("dilated", "dilated_and_strided"):
        kernel, dilation = [g.integer(2, 3), g.integer(2, 3)], [g.integer(2, 3), g.integer(1, 4)]
        stride = [1, 1] if form == "dilated" else [g.integer(2, 3), g.integer(2, 3)]
    size = [(k - 1) * d + g.integer(1, 9) for k, d in zip(kernel, dilation, strict=True)]
    fields = {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}
    if dilation != [1, 1]:
        fields |= {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}
    return size, kernel, {**fields, "fused_activation_function": g.pick(0, 0, 1, 2, 3)}


STRIDES = ["stride_over_kernel", "unequal_strides", "line"]
WINDOWS = [*STRIDES, "dilated", "dilated_and_strided"]
ARITHMETICS = ["float32", *QUANTIZED, "float32+int8"]
INT4 = ["float32+int4", "qint8+int4", "qint16+int4"]
INT2 = ["float32+int2", "qint8+int2", "qint16+int2"]
PACKED = "LiteRT accepts these packed weights, but its result is wrong."
BROADCAST_ROWS = dict.fromkeys(
    ["builtin", "reference"],
    "With float inputs and int8 weights, some rows of a broadcast batch are scaled wrongly.",
)
COMMON = ["float32", "qint8", "quint8"]


def channels(g):
    return g.pick(g.integer(1, 8), g.integer(9, 40))


@case(dtype=[*ARITHMETICS, *INT4], form=["plain", "grouped", "run_time_weights"])
@case(dtype=["float32+uint8"], form=["plain"])
@case(dtype=COMMON, form=[*WINDOWS, "one_channel"])
@case(dtype=["float32+int2", "qint16+int2"], form=["pointwise"], oracle=PACKED)
@case(
    dtype=["float32+float16"],
    form=["pointwise"],
    oracle="With float16 weights that no DEQUANTIZE widens, LiteRT's result is wrong.",
)
def conv(g, dtype, form):
    size, kernel, fields = window(g, form)
    groups = g.integer(2, 4) if form == "grouped" else 1
    depth = 1 if form == "one_channel" else channels(g)
    shapes = [g.integer(1, 2), *size, depth * groups], [channels(g) * groups, *kernel, depth]
    p = Operands(g, dtype, *shapes, run_time=form == "run_time_weights")
    settings = options("Conv2D", quantized_bias_type=p.bias_type, **fields)
    g.output(g.op("CONV_2D", [p.x, p.weights, p.bias], p.result, settings))
    return lambda: p.x.real @ p.weights.real[:, 0, 0].T + p.bias.real


@case(dtype=[*ARITHMETICS, "qint8+int4"], form=["plain", "run_time_weights"])
@case(dtype=COMMON, form=[*WINDOWS, "one_channel", "large_multiplier", "no_stored_multiplier"])
@case(dtype=["qint16+int4"], form=["pointwise"], oracle=PACKED)
def depthwise_conv(g, dtype, form):
    size, kernel, fields = window(g, form)
    depth = 1 if form == "one_channel" else channels(g)
    multiplier = g.integer(8, 33) if form == "large_multiplier" else g.pick(1, 1, 2, 3)
    shapes = [g.integer(1, 2), *size, depth], [1, *kernel, depth * multiplier]
    p = Operands(g, dtype, *shapes, axis=3, run_time=form == "run_time_weights")
    stored = 0 if form == "no_stored_multiplier" else multiplier
    settings = options("DepthwiseConv2D", depth_multiplier=stored, **fields)
    g.output(g.op("DEPTHWISE_CONV_2D", [p.x, p.weights, p.bias], p.result, settings))
    return lambda: p.x.real.repeat(multiplier, 3) * p.weights.real + p.bias.real


def transposed_operands(g, dtype, form):
    size, kernel, fields = window(g, form)
    strides = fields["stride_h"], fields["stride_w"]
    reaches = [1, 1] if fields["padding"] == SAME else kernel
    source = [(s - r) // t + 1 for s, r, t in zip(size, reaches, strides, strict=True)]
    batch, depth, count = g.integer(1, 2), channels(g), channels(g)
    shapes = [batch, *source, depth], [count, *kernel, depth]
    p = Operands(g, dtype, *shapes, run_time=form == "run_time_weights")
    return p, [batch, *size, count], fields


@case(dtype=ARITHMETICS, form=["plain", "run_time_weights"])
@case(dtype=COMMON, form=STRIDES)
def transpose_conv(g, dtype, form):
    p, shape, fields = transposed_operands(g, dtype, form)
    inputs = [g.parameter(shape), p.weights, p.x, p.bias][: g.pick(3, 4, 4)]
    settings = options("TransposeConv", quantized_bias_type=p.bias_type, **fields)
    g.output(g.op("TRANSPOSE_CONV", inputs, p.result, settings, version=4))


@case(form=["plain", "unequal_strides"])
def transpose_conv_with_bias(g, form):
    p, shape, fields = transposed_operands(g, "float32", form)
    strides = fields["stride_h"], fields["stride_w"]
    for axis, stride in enumerate(strides, 1):
        reach = stride if fields["padding"] == SAME else p.weights.shape[axis]
        shape[axis] = (p.x.shape[axis] - 1) * stride + reach
    settings = struct.pack("<3i", fields["padding"] + 1, *strides[::-1])
    result = g.tensor("float32", shape)
    g.output(g.op("Convolution2DTransposeBias", [p.x, p.weights, p.bias], result, settings))


@case(
    dtype=[*ARITHMETICS, *INT4, "float32+uint8"], form=["flatten", "keep_dims", "run_time_weights"]
)
@case(dtype=["float16", *INT2], form=["flatten", "keep_dims"])
@case(dtype=COMMON, form=["across_rows", "empty"])
@case(dtype=["quint8"], form=["into_int16"])
def fully_connected(g, dtype, form):
    depth = channels(g) * (4 if "int4" in dtype or "int2" in dtype else 1)
    rows = [g.integer(1, 4) for _ in range(g.integer(2, 4))]
    shape = {"across_rows": [depth, *rows], "empty": [0, depth]}.get(form, [*rows, depth])
    p = Operands(g, dtype, shape, [channels(g), depth], run_time=form == "run_time_weights")
    settings = options(
        "FullyConnected",
        keep_num_dims=form == "keep_dims",
        fused_activation_function=g.pick(0, 0, 1, 2, 3),
        asymmetric_quantize_inputs=g.chance(),
        quantized_bias_type=p.bias_type,
    )
    if form == "into_int16":
        p.result = g.type("qint16", 20)
    inputs = [p.x, p.weights, g.pick(p.bias, p.bias, None)]
    g.output(g.op("FULLY_CONNECTED", inputs, p.result, settings, version=12))


@case(dtype=["float32", "float16", "qint8", "qint16", "qint16+int16"], form=["any"])
@case(dtype=["float32+int8"], form=["any"], ignore=BROADCAST_ROWS)
@case(dtype=["float32", "qint8"], form=["square", "rank_5", "transposed_first"])
def batch_matmul(g, dtype, form):
    m, k, n = (
        [channels(g)] * 3
        if form in ("square", "transposed_first")
        else (channels(g) for _ in "mkn")
    )
    batch = [g.integer(1, 3) for _ in range(3 if form == "rank_5" else g.integer(0, 2))]
    other = [g.pick(1, dim, dim) for dim in batch[g.integer(0, len(batch)) :]]
    batch, other = g.pick((batch, other), (batch, other), (other, batch))
    adj_x, adj_y = g.chance(), g.chance()
    shapes = batch + ([k, m] if adj_x else [m, k]), other + ([n, k] if adj_y else [k, n])
    axis = len(other) + (0 if adj_y else 1)
    run_time = not dtype.startswith("float32+") and g.chance()
    p = Operands(g, dtype, *shapes, axis, per_channel=False, run_time=run_time)
    operands = [p.x, p.weights]
    if form == "transposed_first":
        for i, operand in enumerate(operands):
            rank = len(operand.shape)
            order = g.constant([*range(rank - 2), rank - 1, rank - 2])
            operands[i] = g.op("TRANSPOSE", [operand, order])
    settings = options(
        "BatchMatMul", adj_x=adj_x, adj_y=adj_y, asymmetric_quantize_inputs=g.chance()
    )
    g.output(g.op("BATCH_MATMUL", operands, p.result, settings))


@case()
def batch_matmul_into_int32(g):
    m, k, n = (channels(g) for _ in "mkn")
    operands = [g.operand(shape, Type("int8", 1.0)) for shape in ([2, m, k], [2, k, n])]
    g.output(g.op("BATCH_MATMUL", operands, Type("int32", 1.0), options("BatchMatMul")))


@case(op=["FULLY_CONNECTED", "CONV_2D"])
@case(op=["BATCH_MATMUL"], ignore=BROADCAST_ROWS)
def dynamic_range_rounding(g, op):
    """LiteRT's kernels each round the input in a way of their own, to 8 bits."""
    depth, count = g.integer(8, 40), g.integer(8, 40)
    shapes = {
        "FULLY_CONNECTED": [count, depth],
        "CONV_2D": [count, 1, 1, depth],
        "BATCH_MATMUL": [depth, count],
    }
    p = Operands(
        g,
        "float32+int8",
        [2, 2, 3, depth],
        shapes[op],
        1 if op == "BATCH_MATMUL" else 0,
        op != "BATCH_MATMUL",
    )
    p.x.draw = lambda: g.values(p.x.shape, "float32")
    settings = {
        "FULLY_CONNECTED": options("FullyConnected"),
        "CONV_2D": options("Conv2D", stride_h=1, stride_w=1),
        "BATCH_MATMUL": options("BatchMatMul"),
    }
    inputs = [p.x, p.weights] if op == "BATCH_MATMUL" else [p.x, p.weights, p.bias]
    g.output(g.op(op, inputs, "float32", settings[op]))
    g.tolerance = 2 / 127
