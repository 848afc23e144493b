"""Operators that draw random numbers."""

import numpy as np

from generator import case, options


def seeds(g):
    return options("Random", seed=g.pick(7, -3, 2**40 + 5), seed2=g.pick(0, 11, -(2**35)))


@case(op=["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"])
def seeded(g, op):
    g.calls = 3
    g.output(g.op(op, [g.parameter(g.shape(1))], "float32", seeds(g)))


@case(op=["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"])
def unseeded(g, op):
    g.output(g.op(op, [g.constant([100, 100])], "float32", options("Random")))
    mean, deviation = (0.5, 12**-0.5) if op == "RANDOM_UNIFORM" else (0, 1)
    seen = set()

    def verify(drawn):
        assert abs(drawn.mean() - mean) < 0.08 * deviation
        assert abs(drawn.std() - deviation) < 0.08 * deviation
        assert drawn.tobytes() not in seen
        seen.add(drawn.tobytes())

    g.verify = verify


@case(dtype=["int32", "int64"])
def multinomial(g, dtype):
    g.calls, shape = 3, [g.integer(1, 4), g.integer(2, 30)]

    def logits():
        drawn = g.values(shape, "float32")
        drawn[0, g.integer(0, shape[1] - 1)] = g.pick(-np.inf, np.nan, 0)
        return drawn

    tensors = [g.input(shape, values=logits), g.parameter(g.integer(0, 9))]
    g.output(g.op("MULTINOMIAL", tensors, dtype, seeds(g)))


@case(algorithm=[0, 1, 2], dtype=["uint32", "int64"])
def random_bits(g, algorithm, dtype):
    size = 2 if algorithm == 2 else g.integer(2, 3)

    def state():
        drawn = g.random.randint(0, 2**64, size, np.uint64)
        drawn[1] = g.pick(drawn[1], 2**32 - 1, 2**64 - 2)
        return drawn

    results = [g.tensor("uint64", [size]), g.tensor(dtype, g.shape())]
    settings = options("StablehloRngBitGenerator", algorithm=algorithm)
    start = g.input([size], "uint64", values=state)
    g.output(*g.op("STABLEHLO_RNG_BIT_GENERATOR", [start], results, settings))
