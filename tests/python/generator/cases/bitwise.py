"""Operators on the bits of integers, and ATAN2."""

import numpy as np

from generator import case

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32"]
ANY = (-(2**32), 2**32)


@case(dtype=INTEGERS)
def xor(g, dtype):
    a, b = g.broadcastable()
    g.output(g.op("BITWISE_XOR", [g.input(a, dtype, ANY), g.operand(b, dtype, ANY)]))


@case(dtype=INTEGERS)
def shift_right(g, dtype):
    a, b = g.broadcastable()
    g.output(g.op("RIGHT_SHIFT", [g.input(a, dtype, ANY), g.operand(b, dtype, (-2, 40))]))


@case(dtype=["int8", "int16", "int32"])
def shift_left(g, dtype):
    shape = g.shape()
    counts = g.operand(shape, dtype, (0, 31))
    g.output(g.op("STABLEHLO_SHIFT_LEFT", [g.input(shape, dtype, ANY), counts]))


@case(oracle="Counts outside 0 to 31 wrap around on x86; StableHLO says that they give zero.")
def shift_left_far(g):
    x, counts = g.input([40], "int32", ANY), g.input([40], "int32", (-70, 70))
    g.output(g.op("STABLEHLO_SHIFT_LEFT", [x, counts]))
    return lambda: np.left_shift(x.stored, counts.stored)


@case(dtype=["float32", "float64", "float16"])
def atan2(g, dtype):
    shape = g.shape()
    g.output(g.op("ATAN2", [g.input(shape, dtype), g.operand(shape, dtype)]))
