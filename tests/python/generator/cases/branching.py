"""Operators that run a subgraph once."""

from generator import case, options


def branch(g, op, shape, dtype):
    """The index of a subgraph from two tensors to one."""
    body = g.subgraph()
    a, b = body.input(shape, dtype), body.input(shape, dtype)
    if op == "CONCATENATION":
        body.output(body.op(op, [a, b], settings=options("Concatenation")))
    else:
        body.output(body.op(op, [a, b]) if op else b)
    return body.index


@case(otherwise=["MINIMUM", "CONCATENATION", None], dtype=["float32", "int32"])
def if_else(g, otherwise, dtype):
    g.calls = 4
    shape = g.shape(1, 3)
    settings = options(
        "If",
        then_subgraph_index=branch(g, "MAXIMUM", shape, dtype),
        else_subgraph_index=branch(g, otherwise, shape, dtype),
    )
    inputs = [g.input(g.pick([], [1]), "bool"), g.input(shape, dtype), g.operand(shape, dtype)]
    g.output(g.op("IF", inputs, dtype, settings))


@case(dtype=["float32", "int32"])
def stablehlo_case(g, dtype):
    g.calls = 6
    shape = g.shape(1, 3)
    branches = [branch(g, op, shape, dtype) for op in ("MAXIMUM", "MINIMUM", "STABLEHLO_ADD")]
    inputs = [g.input([], "int32", (-1, 3)), g.input(shape, dtype), g.input(shape, dtype)]
    settings = options("StablehloCase", branch_subgraph_indices=branches)
    g.output(g.op("STABLEHLO_CASE", inputs, dtype, settings))


def composite(g, body, inputs, results=None):
    settings = options(
        "StableHLOComposite",
        name="test.layer",
        decomposition_subgraph_index=body.index,
        composite_attributes=[0, 0, 1, 0, 36, 1],  # An empty FlexBuffer map.
    )
    return g.op("STABLEHLO_COMPOSITE", inputs, results, settings)


@case(dtype=["float32", "qint8"])
def nested_composites(g, dtype):
    g.steps = 0
    shape, dtype = g.shape(1, 3), g.type(dtype)
    outer, inner = g.subgraph(), g.subgraph()
    inner.output(inner.op("MAXIMUM", [inner.input(shape, dtype), inner.weights(shape, dtype)]))
    a, b = outer.input(shape, dtype), outer.input(shape, dtype)
    first = composite(outer, inner, [a])
    outer.output(first, outer.op("MINIMUM", [first, b]))
    x, y = composite(g, outer, [g.input(shape, dtype), g.input(shape, dtype)], [dtype, dtype])
    g.output(x, *composite(g, outer, [y, x], [dtype, dtype]))
