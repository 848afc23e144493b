"""Pools, resizes, reductions, softmax and the Fourier transform."""

import numpy as np

from generator import FLOATS, QUANTIZED, Type, case, options
from generator.cases.products import COMMON, STRIDES, VALID, channels, window
from generator.cases.unary import TABLE

UNSCALED = ["int8", "uint8", "int16"]
SUMS, EXTREMES = ["MEAN", "SUM", "REDUCE_PROD"], ["REDUCE_MAX", "REDUCE_MIN"]
POOLS = ["AVERAGE_POOL_2D", "MAX_POOL_2D"]


@case(op=POOLS, dtype=["float32", *QUANTIZED, *UNSCALED], form=["plain"])
@case(op=["AVERAGE_POOL_2D"], dtype=["float16"], form=["plain"])
@case(op=POOLS, dtype=COMMON, form=STRIDES)
def pool(g, op, dtype, form):
    size, (height, width), fields = window(g, form)
    if dtype in UNSCALED:
        del fields["fused_activation_function"]  # LiteRT would divide its limits by the scale.
    x = g.input([g.integer(1, 2), *size, channels(g)], dtype)
    settings = options("Pool2D", filter_height=height, filter_width=width, **fields)
    g.output(g.op(op, [x], settings=settings))


@case(op=["AVERAGE_POOL_2D", "MEAN"], dtype=QUANTIZED, form=["large", "rounding"])
def exact_average(g, op, dtype, form):
    """Large sums must not overflow. An average of three quarters of a step must round up."""
    dtype, size = g.type(dtype), g.integer(130, 180) if form == "large" else 2
    high = dtype.limits[1]
    values = np.full([1, size, size, g.integer(1, 5)], high - g.integer(0, 20))
    values[0, 0, 0] -= 1
    x = g.input(values.shape, dtype, values=values)
    if op == "MEAN":
        g.output(g.op(op, [x, g.constant([1, 2])], settings=options("Reducer", keep_dims=True)))
    else:
        fields = {"stride_h": 1, "stride_w": 1, "filter_height": size, "filter_width": size}
        g.output(g.op(op, [x], settings=options("Pool2D", padding=VALID, **fields)))
    g.steps, g.calls = 0, 1


@case(op=["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"], dtype=["float32", "qint8", "quint8"])
@case(
    op=["RESIZE_NEAREST_NEIGHBOR"],
    dtype=["float16", "bfloat16", "qint16", "bool", "int32", "uint16", "uint32", *UNSCALED],
)
def resize(g, op, dtype):
    x = g.input([g.integer(1, 2), g.integer(1, 7), g.integer(1, 7), channels(g)], dtype)
    size = [g.pick(g.integer(1, 12), 2 * dim) for dim in x.shape[1:3]]
    corners, centers = g.pick((False, False), (True, False), (False, True))
    table = op.title().replace("_", "")
    settings = options(table, align_corners=corners, half_pixel_centers=centers)
    g.output(g.op(op, [x, g.parameter(size)], settings=settings))


@case(dtype=UNSCALED, form=["doubled"])
@case(dtype=["qint16"], form=["any"], oracle="For int16, LiteRT's weights have only 10 bits.")
def resize_bilinear(g, dtype, form):
    x = g.input([1, g.integer(1, 7), g.integer(1, 7), channels(g)], dtype)
    size = [2 * dim if form == "doubled" else g.integer(1, 12) for dim in x.shape[1:3]]
    g.output(g.op("RESIZE_BILINEAR", [x, g.constant(size)], settings=options("ResizeBilinear")))

    def along(real, axis):
        known = np.arange(real.shape[axis])
        places = np.arange(size[axis - 1]) * len(known) / size[axis - 1]
        return np.apply_along_axis(lambda line: np.interp(places, known, line), axis, real)

    return lambda: along(along(x.real, 1), 2)


@case(op=["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"], dtype=[*FLOATS, "int32", "int64", *QUANTIZED])
@case(op=["REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"], dtype=[*UNSCALED, "bool"])
@case(op=["SUM"], dtype=["bool"])
@case(op=["REDUCE_PROD"], dtype=["float32", "int32", "int64"])
@case(
    op=["REDUCE_PROD"],
    dtype=["qint8", "qint16"],
    oracle="LiteRT's optimized kernel is far off its reference for some quantized products.",
)
@case(op=["REDUCE_ALL", "REDUCE_ANY"], dtype=["bool"])
def reduce(g, op, dtype):
    shape = [g.integer(1, 2)] * 3 if op == "REDUCE_PROD" else g.shape(1, 5)
    axes = [g.axis(len(shape)) for _ in range(g.integer(1, 3))]
    x = g.input(shape, dtype, (-2, 2) if op == "REDUCE_PROD" else None)
    result = (
        x.type if op in ("REDUCE_MAX", "REDUCE_MIN") else g.type(dtype, 4 if op == "MEAN" else 12)
    )
    settings = options("Reducer", keep_dims=g.chance())
    axes = g.pick(axes, axes, axes[0])
    g.output(g.op(op, [x, g.parameter(axes)], result, settings))
    return lambda: x.real.prod(tuple(set(np.ravel(axes) % len(shape))), keepdims=settings.keepDims)


@case(op=[*SUMS, *EXTREMES], dtype=["float32", "int32"], form=["empty_result", "no_axes", "scalar"])
@case(op=SUMS, dtype=["float32", "int32"], form=["empty_axis"])
@case(op=EXTREMES, dtype=["int32"], form=["empty_axis"])
@case(
    op=EXTREMES,
    dtype=["float32"],
    form=["empty_axis"],
    oracle="Over an empty axis LiteRT gives the largest finite float, not an infinity.",
)
def reduce_nothing(g, op, dtype, form):
    shape, axes = {
        "empty_axis": ([2, 0, 3], [1]),
        "empty_result": ([2, 0, 3], [2]),
        "no_axes": ([2, 3], []),
        "scalar": ([], []),
    }[form]
    inputs = [g.input(shape, dtype), g.input([len(axes)], "int32", values=axes)]
    settings = options("Reducer", keep_dims=g.chance())
    g.output(g.op(op, inputs, settings=settings))
    return lambda: np.full(
        [2, 1, 3] if settings.keepDims else [2, 3], np.inf if "MIN" in op else -np.inf
    )


@case(op=["ARG_MAX", "ARG_MIN"], dtype=["float32", "qint8", "quint8", "int8", "int32", "bool"])
def arg_extreme(g, op, dtype):
    shape, (result, code) = g.shape(1, 5), g.pick(("int32", 2), ("int64", 4))
    axis = g.parameter([g.axis(len(shape))], g.pick("int32", "int64"))
    settings = options(op.title().replace("_", ""), output_type=code)
    g.output(g.op(op, [g.input(shape, dtype), axis], result, settings))


PROBABILITIES = {
    "qint8": Type("int8", 2**-8, -128),
    "quint8": Type("uint8", 2**-8),
    "qint16": Type("int16", 2**-15),
}


@case(dtype=[*FLOATS, "qint8", "quint8"])
@case(dtype=["qint16"], oracle=TABLE)
def softmax(g, dtype):
    settings = options("Softmax", beta=g.pick(1.0, g.uniform(0.3, 2)))
    x = g.input(g.shape(1, 5), dtype)
    g.output(g.op("SOFTMAX", [x], PROBABILITIES.get(dtype, dtype), settings))

    def oracle():
        powers = np.exp(settings.beta * x.real)
        return powers / powers.sum(-1, keepdims=True)

    return oracle


@case(dtype=["qint8", "quint8"])
def softmax_into_int16(g, dtype):
    x = g.input(g.shape(1, 3), dtype)
    g.output(g.op("SOFTMAX", [x], Type("int16", 2**-16, -32768), options("Softmax", beta=1.0)))


@case(dtype=["float32", "qint8"])
def softmax_over_another_axis(g, dtype):
    """Converters put it between two transposes."""
    order = g.constant(g.pick([0, 2, 1], [2, 1, 0]))
    x = g.op("TRANSPOSE", [g.input([g.integer(2, 9)] * 3, dtype), order])
    x = g.op("SOFTMAX", [x], PROBABILITIES.get(dtype, dtype), options("Softmax", beta=1.0))
    g.output(g.op("TRANSPOSE", [x, order]))


@case(dtype=["float32", "qint8", "quint8"])
def log_softmax(g, dtype):
    fixed = {"qint8": Type("int8", 1 / 16, 127), "quint8": Type("uint8", 1 / 16, 255)}
    g.output(g.op("LOG_SOFTMAX", [g.input(g.shape(1, 4), dtype)], fixed.get(dtype, dtype)))


@case(form=["rows", "planes"])
def rfft2d(g, form):
    lengths = [1 if form == "rows" else g.pick(2, 4, 8), g.pick(2, 4, 16, 64, 512)]
    shape = g.shape(0, 2, 3)[:1] + [g.pick(n, g.integer(1, n + 3)) for n in lengths]
    g.output(g.op("RFFT2D", [g.input(shape), g.parameter(lengths)], "complex64"))
