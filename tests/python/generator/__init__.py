"""Writes small random .tflite models, and compares Veery with LiteRT on the same bytes.

A case is a function in a file of `cases/`. It gets a `Graph`, which is also its random source:

    @case(op=["ADD", "SUB"], dtype=["float32", "qint8"])
    def arithmetic(g, op, dtype):
        a, b = (g.input(shape, dtype) for shape in g.broadcastable())
        g.output(g.op(op, [a, b], g.type(dtype, 8)))

Each combination of the listed values is a test, which draws several models.
"""

from generator.graph import Graph, Tensor, options
from generator.registry import case
from generator.values import ALL, FLOATS, QUANTIZED, Type, all_but

__all__ = ["ALL", "FLOATS", "QUANTIZED", "Graph", "Tensor", "Type", "all_but", "case", "options"]
