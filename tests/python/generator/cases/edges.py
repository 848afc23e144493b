"""Forms of common operators that LiteRT accepts although converters seldom write them."""

import numpy as np

from generator import QUANTIZED, Type, case, options
from generator.cases.binary import STORED
from generator.cases.products import Operands


@case()
def complex_product(g):
    operands = [g.input(shape, "complex64") for shape in g.broadcastable()]
    g.output(g.op("MUL", operands, settings=options("Mul")))


@case(dtype=["float32", "qint8"])
def depthwise_conv_without_bias(g, dtype):
    p = Operands(g, dtype, [1, 5, 5, 4], [1, 3, 3, 4], 3)
    settings = options("DepthwiseConv2D", stride_h=1, stride_w=1)
    g.output(g.op("DEPTHWISE_CONV_2D", [p.x, p.weights], p.result, settings))


@case(op=["MAXIMUM", "MINIMUM"], dtype=QUANTIZED, oracle=STORED)
def extreme_across_scales(g, op, dtype):
    a, b = g.input([9], dtype), g.input([9], dtype)
    g.output(g.op(op, [a, b], dtype))
    return lambda: getattr(np, op.lower())(a.real, b.real)


@case(op=["AVERAGE_POOL_2D", "MAX_POOL_2D"], dtype=["qint8", "quint8"])
def pool_across_scales(g, op, dtype):
    settings = options("Pool2D", stride_h=1, stride_w=1, filter_height=2, filter_width=2)
    g.output(g.op(op, [g.input([1, 4, 4, 3], dtype)], dtype, settings))


@case(op=["RESHAPE", "TRANSPOSE", "TILE", "GATHER"], dtype=["qint8"])
def moved_across_scales(g, op, dtype):
    parameter = {"RESHAPE": [4, 3], "TRANSPOSE": [1, 0], "TILE": [2, 1], "GATHER": [2, 0]}[op]
    g.output(g.op(op, [g.input([3, 4], dtype), g.constant(parameter)], dtype))


@case(
    op=["ABS", "EXP", "LOG", "SQRT", "RSQRT", "TANH", "LOGISTIC", "FLOOR", "ROUND", "SIGN", "ELU"],
    ignore={"xnnpack": "Some of its approximations give NaN for zero or infinity."},
)
def special_floats(g, op):
    values = [0.0, -0.0, np.inf, -np.inf, 1e30, -1e30, 100, -100, 1e-30]
    g.output(g.op(op, [g.input([len(values)], values=values)]))


@case(form=["fewer_indices", "past_the_ends", "empty"])
def strided_slice(g, form):
    parts = {
        "fewer_indices": ([1], [3], [1]),
        "past_the_ends": ([-99, 99], [2**31 - 1, -(2**31)], [1, -2]),
        "empty": ([2, 0], [1, 5], [1, 1]),
    }[form]
    indices = map(g.constant, parts)
    g.output(g.op("STRIDED_SLICE", [g.input([4, 5]), *indices], settings=options("StridedSlice")))


@case(dtype=["float32", "int32"])
def concatenation_of_scalars(g, dtype):
    parts = [g.weights([], dtype) for _ in range(3)]
    g.output(g.op("CONCATENATION", parts, settings=options("Concatenation")))


@case(oracle="XNNPACK leaves out a fused activation, and the other modes refuse it.")
def concatenation_with_activation(g):
    a, b = g.input([5]), g.input([4])
    settings = options("Concatenation", fused_activation_function=3)
    g.output(g.op("CONCATENATION", [a, b], settings=settings))
    return lambda: np.concatenate([a.real, b.real]).clip(0, 6)


@case(oracle="LiteRT leaves out a fused TANH.")
def fused_tanh(g):
    a, b = g.input([4, 4]), g.weights([4, 4])
    g.output(g.op("ADD", [a, b], settings=options("Add", fused_activation_function=4)))
    return lambda: np.tanh(a.real + b.real)


@case(dtype=["int4", "uint4"])
def quantize_to_packed(g, dtype):
    packed = g.op("QUANTIZE", [g.input([3, 8])], Type(dtype, 0.5))
    g.output(g.op("DEQUANTIZE", [packed], "float32"))


@case(rows=[1, 4])
def shuffled_weights(g, rows):
    x, weights = (
        g.input([rows, 32], Type("uint8", 0.02, 128)),
        g.weights([8, 32], Type("uint8", 0.01, 128)),
    )
    bias = g.weights([8], Type("int32", np.float32(0.02) * np.float32(0.01)), (-1, 1))
    results = [Type("int16", 2**-11), g.tensor("uint8", x.shape)]
    settings = options("FullyConnected", weights_format=1)
    g.output(g.op("FULLY_CONNECTED", [x, weights, bias], results, settings, 2)[0])


MIXED = "Where the output has another width than the input, LiteRT's result is wrong."


@case(dtype=["qint8"], result=["qint16"], oracle=MIXED)
@case(dtype=["qint16"], result=["qint8"], oracle=MIXED)
def product_across_types(g, dtype, result):
    p = Operands(g, dtype, [3, 16], [5, 16])
    g.output(
        g.op(
            "FULLY_CONNECTED",
            [p.x, p.weights, p.bias],
            g.type(result, 12),
            options("FullyConnected", quantized_bias_type=p.bias_type),
        )
    )
    return lambda: p.x.real @ p.weights.real.T + p.bias.real


@case(result=["int8", "uint8"])
def int16_product_into_bytes(g, result):
    """LiteRT takes these scales for granted."""
    operands = [g.input([9], Type("int16", 2**-15)) for _ in "ab"]
    g.output(
        g.op("MUL", operands, Type(result, 2**-7, 128 if result == "uint8" else 0), options("Mul"))
    )


@case(op=["ADD", "SUB"])
def power_of_two_scales(g, op):
    operands = [g.input([9], Type("int16", scale)) for scale in (2**-12, 2**-10)]
    g.output(g.op(op, operands, Type("int16", 2**-10), options(op.title(), pot_scale_int16=True)))


@case(op=["SOFTMAX", "LOG_SOFTMAX", "CONV_2D", "BATCH_MATMUL", "RESIZE_BILINEAR"])
@case(
    op=["AVERAGE_POOL_2D"],
    ignore={"xnnpack": "For an empty batch its output has an arbitrary shape."},
)
def empty_batch(g, op):
    x = g.input([0, 3, 3, 2])
    rest, settings = {
        "AVERAGE_POOL_2D": (
            [],
            options("Pool2D", stride_h=1, stride_w=1, filter_height=2, filter_width=2),
        ),
        "CONV_2D": (
            [g.weights([4, 1, 1, 2]), g.weights([4])],
            options("Conv2D", stride_h=1, stride_w=1),
        ),
        "BATCH_MATMUL": ([g.weights([2, 4])], options("BatchMatMul")),
        "RESIZE_BILINEAR": ([g.constant([4, 4])], options("ResizeBilinear")),
        "SOFTMAX": ([], options("Softmax", beta=1.0)),
    }.get(op, ([], None))
    g.output(g.op(op, [x, *rest], settings=settings))


@case(op=["EQUAL", "LESS"], dtype=["float32"])
def comparison_of_high_rank(g, op, dtype):
    g.output(
        g.op(op, [g.input([2, 1, 2, 1, 2, 3], dtype), g.input([2, 2, 2, 1, 3], dtype)], "bool")
    )


@case(dtype=["int32", "int64"])
def reshape_to_scalar(g, dtype):
    g.output(g.op("RESHAPE", [g.input([1, 1]), g.input([0], dtype)]))
