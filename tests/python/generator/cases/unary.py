"""Operators on each element of one tensor."""

import math

import numpy as np

from generator import FLOATS, QUANTIZED, Type, all_but, case, options
from generator.cases.binary import STORED

POSITIVE = ["LOG", "RSQRT", "SQRT"]
RELUS = ["RELU", "RELU6", "RELU_N1_TO_1", "LEAKY_RELU"]
TABLE = "For int16, LiteRT interpolates in a table and is several steps off."
FORMULAS = {
    "EXP": np.exp,
    "GELU": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "LOG": np.log,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "NEG": np.negative,
    "RSQRT": lambda x: x**-0.5,
    "TANH": np.tanh,
}


@case(op=["ABS", "ELU", "EXP", "HARD_SWISH", *POSITIVE, *RELUS], dtype=[*FLOATS, "qint8"])
@case(op=["GELU"], dtype=["float32", "qint8"])
@case(op=["GELU"], dtype=["float16"], oracle="In float16, XNNPACK's approximation is coarse.")
@case(op=["CEIL", "COS", "FLOOR", "NEG", "ROUND", "SIN", "SQUARE"], dtype=FLOATS)
@case(op=["FLOOR", "NEG", "ROUND"], dtype=["bfloat16"])
@case(op=["GELU", "HARD_SWISH", *RELUS], dtype=["quint8"])
@case(op=["ABS", "LEAKY_RELU", "RELU", "RELU6", "SQRT"], dtype=["qint16"])
@case(op=["RELU_0_TO_1"], dtype=["float32", "qint8", "quint8"])
@case(op=["SIGN"], dtype=["float32", "float64", "int32"])
@case(op=["ABS", "NEG"], dtype=["int16", "int32"])
@case(op=["NEG"], dtype=["int8", "int64"])
@case(op=["NEG"], dtype=["qint8", "qint16"], oracle=STORED)
@case(op=["EXP", "GELU", "LOG", "RSQRT"], dtype=["qint16"], oracle=TABLE)
def function(g, op, dtype):
    settings = {
        "GELU": options("Gelu", approximate="16" not in dtype and g.chance()),
        "LEAKY_RELU": options("LeakyRelu", alpha=g.uniform(0, 1.5)),
    }
    x = g.input(g.shape(0, 5), g.type(dtype, 8), (0.5, 4) if op in POSITIVE else (-7, 7))
    g.output(g.op(op, [x], g.type(dtype, 8), settings.get(op)))
    return lambda: FORMULAS[op](x.real)


@case(op=["LOGISTIC", "TANH"], dtype=[*FLOATS, "bfloat16", "qint8", "quint8"])
@case(op=["LOGISTIC"], dtype=["qint16"])
@case(op=["TANH"], dtype=["qint16"], oracle=TABLE)
def sigmoid(g, op, dtype):
    """LiteRT fixes the scales of their outputs."""
    fixed = {
        "LOGISTIC": {"qint8": (2**-8, -128), "quint8": (2**-8, 0), "qint16": (2**-15, 0)},
        "TANH": {"qint8": (2**-7, 0), "quint8": (2**-7, 128), "qint16": (2**-15, 0)},
    }
    result = Type(dtype[1:], *fixed[op][dtype]) if dtype in QUANTIZED else dtype
    x = g.input(g.shape(), dtype)
    g.output(g.op(op, [x], result))
    return lambda: FORMULAS[op](x.real)


@case(op=["CEIL", "FLOOR", "ROUND"])
def rounding_of_halves(g, op):
    g.output(g.op(op, [g.input([19], values=np.arange(-9, 10) / 2)]))


@case()
def logical_not(g):
    g.output(g.op("LOGICAL_NOT", [g.input(g.shape(), "bool")]))


@case(op=["REAL", "IMAG", "COMPLEX_ABS"], dtype=["complex64", "complex128"])
def complex_part(g, op, dtype):
    result = "float32" if dtype == "complex64" else "float64"
    g.output(g.op(op, [g.input(g.shape(), dtype)], result))


CASTS = all_but(*QUANTIZED, "string", "uint64")


@case(dtype=CASTS)
def cast(g, dtype):
    """A negative float has no defined value as an unsigned integer."""
    x = g.input(g.shape(), dtype, (0, 100))
    g.output(*(g.op("CAST", [x], target) for target in CASTS))


@case(dtype=["float32", "int32", "int64"])
def cast_of_negatives(g, dtype):
    x = g.input(g.shape(), dtype, (-100, 100) if dtype == "float32" else (-70000, 70000))
    g.output(*(g.op("CAST", [x], t) for t in ("int8", "int16", "int32", "float32", "bool")))


@case(dtype=[*FLOATS, "qint8", "quint8"], result=["quint8"])
@case(dtype=["float32", *QUANTIZED, "int32"], result=["qint8", "qint16"])
@case(dtype=["float16"], result=["qint8"])
@case(dtype=["qint16"], result=["int32"])
def quantize(g, dtype, result):
    def scaled(name):
        return Type(name, g.uniform(1e-4, 1e-3)) if name == "int32" else g.type(name)

    g.output(g.op("QUANTIZE", [g.input(g.shape(), scaled(dtype), (-4, 4))], scaled(result)))


@case(op=["QUANTIZE"], dtype=["int8", "uint8", "int16"])
@case(op=["DEQUANTIZE"], dtype=["int8", "uint8"])
def per_channel(g, dtype, op):
    shape = [g.integer(2, 5) for _ in range(g.integer(1, 4))]
    axis = g.integer(0, len(shape) - 1)
    zero_points = g.random.randint(0, 1 if dtype == "int16" else 30, shape[axis])
    scaled = Type(dtype, g.random.uniform(0.02, 0.05, shape[axis]), zero_points, axis)
    source, result = ("float32", scaled) if op == "QUANTIZE" else (scaled, "float32")
    g.output(g.op(op, [g.operand(shape, source)], result))


@case(dtype=["float16", *QUANTIZED])
def dequantize(g, dtype):
    g.output(g.op("DEQUANTIZE", [g.operand(g.shape(), dtype)], "float32"))


@case(op=["ABS", "RELU", "TANH", "CAST"])
def empty(g, op):
    g.output(g.op(op, [g.input([2, 0, 3])]))
