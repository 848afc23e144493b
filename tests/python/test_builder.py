"""The builder's own behaviour: checks, names, constants, stand-ins, and its page of the manual."""

import re
from pathlib import Path

import numpy as np
import pytest

import veery
from veery import GraphBuilder, Quantized

X = np.float32([[1, -2, 3], [4, 5, -6]])


def test_the_manuals_example(capsys):
    page = (Path(__file__).resolve().parents[2] / "docs/builder.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, x: g.apply("frobnicate", x), "there is no operation 'frobnicate'"),
        (lambda g, x: x + np.ones(2, np.float32), r"add \(operator 1\): .*\[2, 3\].*\[2\]"),
        (lambda g, x: x + np.ones(3), r"types \(float32, float64\)"),
        (lambda g, x: g.apply("softmax", x, bta=2), "no attribute 'bta'; it takes beta"),
        (lambda g, x: g.apply("softmax", x, beta="hot"), "'beta' takes numbers"),
        (lambda g, x: g.apply("softmax", x, beta=[None]), "'beta' takes numbers"),
        (lambda g, x: g.apply("softmax", x, x), "takes at most 1"),
        (lambda g, x: g.apply("softmax"), "input 0 is missing"),
        (lambda g, x: g.apply("concat", x, None, axis=0), "input 1 is missing"),
        (lambda g, x: g.apply("concat", x), "needs the attribute 'axis'"),
        (lambda g, x: g.apply("concat", x, axis=0.5), "'axis' takes whole numbers"),
        (lambda g, x: g.apply("concat", x, axis=2**40), "'axis' takes whole numbers"),
        (lambda g, x: g.max_pool(x, (1, 2, 3)), "'size' has 3 numbers, but takes 2"),
        (lambda g, x: g.conv(x, x, method="fft"), "one of: default gemm direct winograd"),
        (lambda g, x: g.apply("top_k", x, 1), "it has 2 outputs: use apply_all"),
        (lambda g, x: g.apply("cast", x), "needs the type of its output"),
        (lambda g, x: g.apply("yolo", x, classes=1), "3 channels do not hold boxes of 1 classes"),
        (lambda g, x: g.apply("normalize_planar_yuv", x, [1.0], [1.0]), "each of 3 channels"),
        (lambda g, x: g.apply("channel_shuffle", x, groups=2), "2 groups do not divide 3"),
        (lambda g, x: g.apply("identity", x, type=Quantized(np.int8, 0)), "a scale cannot be 0"),
        (lambda g, x: g.constant(X, Quantized(np.int8, 1, 200)), "zero point 200 is outside"),
        (lambda g, x: g.constant(X, Quantized(np.int8, [1, 2, 3])), "3 scales do not fit axis 0"),
        (lambda g, x: g.constant(X, np.int8), "takes int8, not float32"),
        (lambda g, x: g.input("x", [1]), "there is an input 'x' already"),
        (lambda g, x: g.input("y", [-1]), "negative"),
        (lambda g, x: g.input("y", [2**20] * 3), "limit"),
        (lambda g, x: GraphBuilder().softmax(x), "outside the builder"),
        (lambda g, x: g.call("f", [], lambda: x), "outside the builder or loop"),
        (
            lambda g, x: g.call("f", [x], lambda y: y @ y),
            r"matmul \(operator 0 of subgraph 1\)",
        ),
        (lambda g, x: g.branch(0, [x], [lambda y: y, lambda y: [1]]), "give different types"),
        (lambda g, x: g.branch([0, 1], [x], [lambda y: y]), "choice must have one element"),
        (lambda g, x: g.build({"a": x, "b": x}), "'a' cannot be named 'b' too"),
    ],
)
def test_a_bad_call_is_refused_at_once_and_leaves_no_trace(call, message):
    g = GraphBuilder()
    x = -g.input("x", X.shape)
    with pytest.raises(veery.Error, match=message):
        call(g, x)
    model = g.build(x * 2)
    assert [(op.index, op.name) for op in g.operators()] == [(0, "neg"), (1, "mul")]
    assert model.subgraph_count == 1
    np.testing.assert_array_equal(veery.load(model)(X), -2 * X)


def test_an_exception_passes_through_a_callback():
    g = GraphBuilder()
    x = g.input("x", X.shape)
    with pytest.raises(ZeroDivisionError):
        g.call("f", [x], lambda y: y + 1 / 0)
    assert g.operators() == []
    np.testing.assert_array_equal(veery.load(g.build(1 - x))(X), 1 - X)


def test_shapes_are_known_unless_they_follow_data():
    g = GraphBuilder()
    x = g.input("x", X.shape)
    turned = g.reshape(x, g.apply("reverse", g.apply("shape_of", x), [0]))
    assert turned.shape == (3, 2)
    assert (g.apply("where", x) + 1).shape is None
    with pytest.raises(veery.InvalidModelError):
        turned + x
    assert veery.load(g.build(turned))(np.ones((4, 5), np.float32)).shape == (5, 4)


def test_a_call_is_one_operator_in_placements_and_profiles():
    g = GraphBuilder()
    x = g.apply("sin", g.input("x", (2, 6)))
    y = g.apply("yolo", x, classes=1)
    assert (y.operator.subgraph, y.operator.index, y.operator.primitives) == (
        0,
        1,
        ["unary", "select"],
    )
    network = veery.load(g.build({"boxes": y, "sines": x}), backends=["cpu"])
    assert [info.name for info in network.outputs] == ["boxes", "sines"]
    placed = [(p.index, p.name, p.backend) for p in network.placements()]
    assert placed == [(0, "sin", "reference"), (1, "yolo", "cpu")]
    steps = network.profile(x=np.ones((2, 6), np.float32))
    assert {name for step in steps for name in step.operators} == {
        "sin (operator 0)",
        "yolo (operator 1)",
    }


def test_a_hint_names_a_call_by_its_operator():
    g = GraphBuilder()
    first = g.input("x", X.shape) + 1
    model = g.build(first * 2)
    network = veery.load(model, backends=["cpu"], hints={first.operator.index: "reference"})
    assert [(p.name, p.backend) for p in network.placements()] == [
        ("add", "reference"),
        ("mul", "cpu"),
    ]
    np.testing.assert_array_equal(network(X), (X + 1) * 2)


def test_constants_are_copied_whatever_their_layout():
    g = GraphBuilder()
    weights = X.copy()
    y = g.input("x", X.shape) @ weights.T + X.astype(">f4")[:, ::2]
    texts = g.constant(["é", "b\0"])
    weights[:] = 0
    product, words = veery.load(g.build([y, texts]))(X)
    np.testing.assert_array_equal(product, X @ X.T + X[:, ::2])
    assert list(words) == ["é".encode(), b"b\0"]


def test_quantized_constants_take_real_or_stored_values():
    g = GraphBuilder()
    kind = Quantized(np.int8, [0.5, 0.25], 1)
    real, stored = g.constant(X, kind), g.constant([[3, -3, 7], [17, 21, -23]], kind)
    turned = g.transpose(real, [1, 0])
    assert turned.type.axis == 1
    outputs = [g.apply("identity", value, type=np.float32) for value in (real, stored, turned)]
    for result, expected in zip(veery.load(g.build(outputs))(), [X, X, X.T], strict=True):
        np.testing.assert_array_equal(result, expected)


def test_a_stand_in_can_be_inspected_but_not_compiled():
    g = GraphBuilder()
    (y,) = g.stand_in("Mystery", [g.input("x", X.shape), None], [((3,), np.float32)], b"\x07")
    model = g.build({"y": y * 2})
    assert (model.outputs[0].name, model.outputs[0].shape) == ("y", (3,))
    with pytest.raises(veery.UnsupportedError, match=r"Mystery \(operator 0\).*stand-in"):
        veery.load(model)
    functions = {"Mystery": lambda inputs, options, _: inputs[0][0] + options[0]}
    np.testing.assert_array_equal(veery.load(model, custom_operators=functions)(X), 2 * (X[0] + 7))
