"""A composite is inlined, so that the CPU backend runs it together with its neighbours."""

import numpy as np

import veery
from generator import Graph
from generator.cases.branching import composite

X = np.float32([-1, 2])


def test_composite_fuses_with_what_follows():
    g = Graph(np.random.RandomState(0))
    body = g.subgraph()
    body.output(body.op("ABS", [body.input([2])]))
    g.output(g.op("NEG", [composite(g, body, [g.input([2])])]))
    network = veery.load(g.content())
    np.testing.assert_array_equal(network(X), [-1, -2])
    (step,) = network.profile(X)
    assert step.operators == ["STABLEHLO_COMPOSITE (operator 0)", "NEG (operator 1)"]


def test_outputs_may_be_inputs_constants_or_each_other():
    g = Graph(np.random.RandomState(0))
    body = g.subgraph()
    x = body.input([2])
    negated = body.op("NEG", [x])
    body.output(x, body.constant([5, 6], "float32"), negated, negated)
    g.output(*composite(g, body, [g.input([2])], ["float32"] * 4))
    np.testing.assert_array_equal(veery.load(g.content())(X), [X, [5, 6], -X, -X])


def doubling(levels):
    """Adds 2 ** levels, one at a time."""
    g = Graph(np.random.RandomState(0))
    inner = g.subgraph()
    inner.output(inner.op("ADD", [inner.input([], "int32"), inner.constant(1)]))
    for outer in [*(g.subgraph() for _ in range(levels - 1)), g]:
        outer.output(composite(outer, inner, [composite(outer, inner, [outer.input([], "int32")])]))
        inner = outer
    return g.content()


def test_composites_too_large_to_inline_are_called():
    assert veery.load(doubling(17))(np.int32(3)) == 3 + 2**17


def test_nesting_cannot_exhaust_memory():
    assert veery.load(doubling(50)) is not None
