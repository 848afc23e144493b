"""Operators on two tensors that broadcast."""

from generator import QUANTIZED, case, options


@case(op=["ADD", "SUB", "MUL"], dtype=["float32", "int32", "int64", *QUANTIZED])
def arithmetic(g, op, dtype):
    a, b = (g.operand(shape, dtype) for shape in g.broadcastable())
    activation = options(op.title(), fused_activation_function=g.integer(0, 3))
    g.output(g.op(op, [a, b], g.type(dtype, 8), activation))
