"""Operators on tensors that broadcast."""

import numpy as np

from generator import FLOATS, QUANTIZED, all_but, case, options

ACTIVATIONS = [(-np.inf, np.inf), (0, np.inf), (-1, 1), (0, 6)]
WIDE = ["int32", "int64"]
STORED = "On tensors with a scale, LiteRT computes with the stored values and ignores the scale."
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]


@case(op=["ADD", "SUB", "MUL"], dtype=[*FLOATS, *WIDE, *QUANTIZED])
@case(op=["ADD", "MUL"], dtype=["int16"])
@case(op=["MUL"], dtype=["uint32"])
def arithmetic(g, op, dtype):
    a, b = (g.operand(shape, dtype) for shape in g.broadcastable(6))
    activation = options(
        op.title(), fused_activation_function=g.pick(0, 1, 3, 0 if dtype == "uint32" else 2)
    )
    g.output(g.op(op, [a, b], g.type(dtype, 8), activation))


@case(op=["ADD", "SUB", "MUL", "DIV"], constant=["first", "second"], dtype=["float32", "qint8"])
def constant_of_lower_rank(g, op, constant, dtype):
    """All dimensions are equal, so that one aligned to the wrong end would still fit."""
    size = g.integer(2, 5)
    operands = [
        g.weights([size] * g.integer(0, 2), dtype, (1, 4)),
        g.input([size] * 4, dtype, (1, 4)),
    ]
    operands = operands if constant == "first" else operands[::-1]
    g.output(g.op(op, operands, g.type(dtype, 8), options(op.title())))


@case(
    op=["ADD"],
    ignore={"xnnpack": "The sum of a scalar and a constant of shape [1] loses its dimension."},
)
def scalar_and_one_element(g, op):
    g.output(g.op(op, [g.weights([1], "qint8"), g.input([], "qint8")], settings=options("Add")))


@case(op=["ADD", "SUB"], dtype=QUANTIZED)
def saturating_sum(g, op, dtype):
    shape = g.shape(1, 3)
    a, b = g.input(shape, dtype), g.input(shape, dtype)
    g.output(g.op(op, [a, b], g.type(dtype, 2), options(op.title())))


@case(op=["DIV"], dtype=[*FLOATS, "int32"])
@case(
    op=["DIV"],
    dtype=QUANTIZED,
    oracle="LiteRT's fixed-point quotient is far off for a few values.",
)
@case(op=["FLOOR_DIV", "FLOOR_MOD"], dtype=["float32", "int8", "int16", "int32"])
@case(op=["FLOOR_MOD"], dtype=["int64"])
@case(op=["FLOOR_DIV", "FLOOR_MOD"], dtype=["qint8", "qint16"], oracle=STORED)
def division(g, op, dtype):
    a, b = g.broadcastable(4)
    divisors = g.pick((1, 4), (1, 4) if "uint" in dtype else (-4, -1))
    settings = options("Div", fused_activation_function=g.integer(0, 3)) if op == "DIV" else None
    x, y = g.operand(a, dtype), g.operand(b, dtype, divisors)
    g.output(g.op(op, [x, y], dtype, settings))
    if op == "DIV":
        return lambda: np.clip(x.real / y.real, *ACTIVATIONS[settings.fusedActivationFunction])
    return lambda: x.real // y.real if op == "FLOOR_DIV" else x.real % y.real


@case(
    op=["MAXIMUM", "MINIMUM"],
    dtype=[*FLOATS, "bfloat16", "int8", "uint8", "int16", *WIDE, *QUANTIZED],
)
def extreme(g, op, dtype):
    dtype = g.type(dtype)
    g.output(g.op(op, [g.operand(shape, dtype) for shape in g.broadcastable(5)]))
    g.steps = 0


@case(dtype=[*FLOATS, "int32", "qint8"])
def squared_difference(g, dtype):
    operands = [g.operand(shape, dtype) for shape in g.broadcastable()]
    g.output(g.op("SQUARED_DIFFERENCE", operands, g.type(dtype, 32)))


@case(dtype=["float32", "int32"])
def power(g, dtype):
    a, b = g.broadcastable()
    g.output(g.op("POW", [g.operand(a, dtype, (1, 4)), g.operand(b, dtype, (0, 3))]))


@case(dtype=[*FLOATS, "qint8", "quint8"], slopes=["channels", "one", "any"])
@case(dtype=["qint16"], slopes=["any"], oracle="With int16 slopes, LiteRT's result is wrong.")
@case(dtype=["qint16"], slopes=["int8"])
def prelu(g, dtype, slopes):
    shape = g.shape(1, 4)
    any_shape = [g.pick(1, dim) for dim in shape[g.integer(0, len(shape) - 1) :]]
    alpha = {"channels": shape[-1:], "one": [1] * g.integer(1, len(shape))}
    x = g.input(shape, dtype)
    slope = g.operand(
        alpha.get(slopes, any_shape), g.type("qint8" if slopes == "int8" else dtype, 1), (-1, 1)
    )
    g.output(g.op("PRELU", [x, slope], dtype))
    return lambda: np.where(x.real < 0, x.real * slope.real, x.real)


@case(op=COMPARISONS, dtype=[*FLOATS, *WIDE, *QUANTIZED])
@case(op=["EQUAL", "NOT_EQUAL"], dtype=["bool", "string"])
@case(op=["GREATER", "LESS"], dtype=["bfloat16"])
@case(op=[op for op in COMPARISONS if op != "NOT_EQUAL"], dtype=["int16"])
@case(op=["NOT_EQUAL"], dtype=["int16"], oracle="Without a scale, LiteRT writes no result.")
def comparison(g, op, dtype):
    dtype = g.type(dtype)
    few = g.values([3], dtype)
    few = np.where(few == b"", b"c", few) if dtype.name == "string" else few

    def operand(shape):
        return g.input(shape, dtype, values=lambda: few[g.random.randint(3, size=shape)])

    a, b = map(operand, g.broadcastable())
    g.output(g.op(op, [a, b], "bool"))
    return lambda: a.real != b.real


@case(op=COMPARISONS, dtype=["qint8", "quint8"])
@case(op=COMPARISONS[:2], dtype=["qint16"])
@case(op=COMPARISONS[2:], dtype=["qint16"], oracle=STORED)
def comparison_across_scales(g, op, dtype):
    """Whole numbers and halves, which no rounding makes equal."""
    a, b = g.broadcastable()
    x, y = g.type(dtype), g.type(dtype)
    operands = [
        g.input(a, x, values=lambda: x.stored(g.random.randint(-2, 3, a))),
        g.input(b, y, values=lambda: y.stored(g.random.randint(-2, 2, b) + 0.5)),
    ]
    g.output(g.op(op, operands, "bool"))
    return lambda: getattr(np, op.lower())(*(operand.real for operand in operands))


@case(op=["LOGICAL_AND", "LOGICAL_OR"])
def logical(g, op):
    g.output(g.op(op, [g.operand(shape, "bool") for shape in g.broadcastable()]))


@case(dtype=["float32", "int32"])
def add_n(g, dtype):
    shape = g.shape()
    g.output(g.op("ADD_N", [g.operand(shape, dtype) for _ in range(g.integer(2, 5))]))


@case(op=["SELECT", "SELECT_V2"], dtype=all_but("string"))
def select(g, op, dtype):
    dtype, shape = g.type(dtype), g.shape(1, 5)
    by_rows = [g.pick(shape, shape[:1], []), shape, shape]
    condition, a, b = by_rows if op == "SELECT" else g.broadcastable(5, 3)
    operands = [g.input(condition, "bool"), g.operand(a, dtype), g.operand(b, dtype)]
    # With one element, LiteRT keeps whatever shape the file has.
    result = g.tensor(dtype, shape if op == "SELECT" else np.broadcast_shapes(condition, a, b))
    g.output(g.op(op, operands, result))
    g.steps = 0


@case(op=["ADD", "MUL", "MAXIMUM", "LESS"], dtype=["float32", "qint8"])
def empty(g, op, dtype):
    dtype, shape = g.type(dtype), g.shape(1, 3)
    operands = [g.input([0, *shape], dtype), g.operand(shape, dtype)]
    settings = options(op.title()) if op in ("ADD", "MUL") else None
    g.output(g.op(op, operands, "bool" if op == "LESS" else dtype, settings))
