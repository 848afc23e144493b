"""Every operation of the builder against numpy, and through them every primitive."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import veery
from veery import GraphBuilder, Quantized

ROOT = Path(__file__).resolve().parents[2]
RANDOM = np.random.default_rng(7)
CASES = []


def floats(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


def case(operation, *operands, gives, **attributes):
    """Arrays become inputs, and anything else constants. `gives` may be a check instead."""
    CASES.append(pytest.param(operation, operands, attributes, gives, id=operation))


def logistic(x):
    return 1 / (1 + np.exp(-x))


X, Y, IMAGE = floats(3, 4), floats(3, 4), floats(1, 4, 4, 4)
P, INTS, SMALL = np.abs(X) + 0.1, ints(-9, 5, 12, 7), ints(2, 1, 3, 2)
for name, expected in {
    "identity": X, "abs": abs(X), "neg": -X, "square": X * X, "exp": np.exp(X), "sin": np.sin(X),
    "cos": np.cos(X), "tanh": np.tanh(X), "logistic": logistic(X), "floor": np.floor(X),
    "hard_swish": X * np.clip(X + 3, 0, 6) / 6, "ceil": np.ceil(X), "round": np.round(X),
    "gelu": X * (1 + np.vectorize(math.erf)(X / 2**0.5)) / 2, "sign": np.sign(X),
    "gelu_tanh": X * (1 + np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3))) / 2,
    "elu": np.where(X < 0, np.expm1(X), X), "softmax": np.exp(X) / np.exp(X).sum(1)[:, None],
    "log_softmax": X - np.log(np.exp(X).sum(1))[:, None], "shape_of": X.shape,
}.items():  # fmt: skip
    case(name, X, gives=expected)
for name, expected in {"sqrt": P**0.5, "rsqrt": P**-0.5, "log": np.log(P)}.items():
    case(name, P, gives=expected)
for name, function in {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "min": np.minimum,
    "max": np.maximum, "squared_difference": lambda a, b: (a - b) ** 2, "atan2": np.arctan2,
    "prelu": lambda a, b: np.where(a < 0, a * b, a),
}.items():  # fmt: skip
    case(name, X, Y, gives=function(X, Y))
for name, function in {
    "pow": np.power, "floor_div": np.floor_divide, "floor_mod": np.mod,
    "bitwise_and": np.bitwise_and, "bitwise_xor": np.bitwise_xor, "shift_left": np.left_shift,
    "shift_right": np.right_shift,
}.items():  # fmt: skip
    case(name, INTS, SMALL, gives=function(INTS, SMALL))
for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
    case(name, SMALL, 2, gives=getattr(np, name)(SMALL, 2))
for name in ("logical_and", "logical_or"):
    case(name, X > 0, Y > 0, gives=getattr(np, name)(X > 0, Y > 0))
for name in ("sum", "mean", "max", "min"):
    case(f"reduce_{name}", X, [1], keep_dims=True, gives=getattr(X, name)(1, keepdims=True))
case("reduce_product", X, [0], gives=X.prod(0))
case("reduce_any", X > 1, [0], gives=(X > 1).any(0))
case("reduce_all", X > -1, [0], gives=(X > -1).all(0))
case("logical_not", X > 0, gives=X <= 0)
case("leaky_relu", X, alpha=0.3, high=1, gives=np.minimum(np.where(X < 0, 0.3 * X, X), 1))
case("select", X > 0, X, Y, gives=np.where(X > 0, X, Y))
case("cast", X * 5, types=[np.int32], gives=(X * 5).astype(np.int32))
case("identity", X, types=[Quantized(np.int8, 0.1, 3)], gives=np.round(X * 10) + 3)

W = floats(2, 1, 1, 4)
case("conv", IMAGE, W, stride=2, low=0, gives=np.maximum(IMAGE[:, ::2, ::2] @ W[:, 0, 0].T, 0))
case(
    "transposed_conv",
    IMAGE,
    np.tile(W, (1, 2, 2, 1)),
    stride=2,
    gives=(IMAGE @ W[:, 0, 0].T).repeat(2, 1).repeat(2, 2),
)
case("matmul", X, Y, transpose_a=True, gives=X.T @ Y)
case("matmul", IMAGE, Y, transpose_b=True, rows="flatten", gives=IMAGE.reshape(-1, 4) @ Y.T)
case("arg_max", X, 1, gives=X.argmax(1))
case("arg_min", X, 0, types=[np.int64], gives=X.argmin(0))
case("cumulative_sum", X, 1, exclusive=True, gives=X.cumsum(1) - X)
case(
    "local_response_norm", X, radius=3, alpha=2, gives=X / (1 + 2 * (X * X).sum(1)[:, None]) ** 0.5
)
case("range", np.int32(2), np.int32(11), np.int32(3), gives=[2, 5, 8])
case("top_k", INTS, 2, gives=[ints(12, 7), ints(2, 3)])
case("unique", SMALL, gives=[ints(2, 1, 3), ints(0, 1, 2, 0)])
case("bucketize", X, boundaries=[-1, 0.5], gives=np.digitize(X, [-1, 0.5]))
case("real_fft_2d", X, [4, 4], gives=np.fft.rfft2(X, (4, 4)))
for name, expected in {"real": X, "imaginary": Y, "magnitude": np.hypot(X, Y)}.items():
    case(name, X + 1j * Y, gives=expected)
case(
    "mel_filters",
    [65],
    [8000],
    channels=5,
    lowest_hertz=100,
    highest_hertz=3000,
    gives=lambda y: y.shape == (65, 5) and np.all(np.diff(y.argmax(0)) > 0) and not y[49:].any(),
)
case("hadamard", X, size=2, gives=(X.reshape(-1, 2) @ [[1, 1], [1, -1]]).reshape(3, 4) / 2**0.5)
case("checked_difference", X, Y, limit=100, gives=X - Y)

BORDER = [[1, 0], [1, 2]]
BLOCKS = IMAGE.reshape(1, 2, 2, 2, 2, 4)
DEEP = BLOCKS.transpose(0, 1, 3, 2, 4, 5).reshape(1, 2, 2, 16)
BATCHED = BLOCKS.transpose(2, 4, 0, 1, 3, 5).reshape(4, 2, 2, 4)
case("reshape", X, [2, -1], gives=X.reshape(2, 6))
case("reshape", X, ints(6, 2), gives=X.reshape(6, 2))
case("squeeze", IMAGE, axes=[0], gives=IMAGE[0])
case("expand_dims", X, 1, gives=X[:, None])
case("transpose", X, [1, 0], gives=X.T)
case("reverse", X, [1], gives=X[:, ::-1])
case("slice", X, [1, 1], [-1, 2], gives=X[1:, 1:3])
case("strided_slice", X, [1, 3], [0, 0], [1, -2], shrink_axis_mask=1, end_mask=2, gives=X[1, 3::-2])
case("split", X, 1, [1, -1], count=2, gives=[X[:, :1], X[:, 1:]])
case("concat", X, Y, axis=1, gives=np.hstack([X, Y]))
case("tile", X, [2, 1], gives=np.tile(X, (2, 1)))
case("broadcast_to", X, [2, 3, 4], gives=np.stack([X, X]))
case("pad", X, BORDER, gives=np.pad(X, BORDER))
case("pad", X, BORDER, 2.0, gives=np.pad(X, BORDER, constant_values=2))
case("mirror_pad", X, BORDER, repeats_edge=True, gives=np.pad(X, BORDER, "symmetric"))
case("crop", X, BORDER, gives=X[1:, 1:2])
case("dilate", SMALL, [2], gives=[2, 0, 1, 0, 3, 0, 2])
case("space_to_depth", IMAGE, block=2, gives=DEEP)
case("depth_to_space", DEEP, block=2, gives=IMAGE)
case("space_to_batch", IMAGE, [2, 2], gives=BATCHED)
case("batch_to_space", BATCHED, [2, 2], gives=IMAGE)
case("diagonal", INTS, gives=np.diag(INTS))
case("set_diagonal", X, Y[0, :3], gives=np.where(np.eye(3, 4), Y[0], X))
case("unfold", X[None], taps=2, gives=np.hstack([X[:-1], X[1:]])[None])
case(
    "overlap_add",
    X.reshape(1, 6, 1, 1, 2),
    [1, 7, 1, 1, 1],
    taps=(2, 1, 1),
    gives=(np.r_[X.ravel()[::2], 0] + np.r_[0, X.ravel()[1::2]]).reshape(1, 7, 1, 1, 1),
)
case("bitcast", X, types=[np.uint32], gives=X.view(np.uint32))
case("broadcast_shapes", ints(3, 1), ints(4), gives=[3, 4])
case("gather", X, SMALL, axis=1, gives=X[:, SMALL])
case("gather_nd", X, [[2, 1], [0, 3]], gives=X[[2, 0], [1, 3]])
case("where", X > 0, gives=np.argwhere(X > 0))
case("scatter_nd", SMALL[:, None], INTS, [5], gives=[0, 5, -2, 12, 0])
case("reduce_segments", INTS, SMALL, 4, -99, combiner="max", gives=[-99, 5, 7, 12])
case("one_hot", SMALL, 4, 1.0, 0.0, gives=np.eye(4)[SMALL])
case("update_slice", INTS, SMALL[:2], ints(1), gives=[-9, 2, 1, 7])
case("reverse_sequence", X[:2], ints(4, 1), gives=np.stack([X[0, ::-1], X[1]]))
case(
    "sparse_lookup",
    ints(0, 2),
    [[0, 0], [0, 1]],
    [1, 2],
    [1.0, 3.0],
    X,
    divisor="weights",
    gives=(X[:1] + 3 * X[2:]) / 4,
)
ROWS = {"window_axes": [1], "collapsed_axes": [0], "start_axes": [0], "vector_axis": 1}
case("gather_windows", X, [[2], [0]], window=(1, 4), **ROWS, gives=X[[2, 0]])
case("scatter_windows", X, [[2]], Y[:1], **ROWS, gives=np.vstack([X[:2], Y[:1]]))
case("reduce_window", INTS, 0, [2], [1], [1], gives=INTS[1:] + INTS[:-1])

MAXIMA = BLOCKS.max((2, 4))
PLACES = DEEP.reshape(1, 2, 2, 4, 4).argmax(3).astype(np.float32)
case("max_pool", IMAGE, size=2, stride=2, gives=MAXIMA)
case("average_pool", IMAGE, size=(2, 2), stride=2, padding="same", gives=BLOCKS.mean((2, 4)))
case("max_pool", IMAGE, size=(5, 4), padding=(1, 0, 0, 0), gives=IMAGE.max((1, 2), keepdims=True))
case("pool_positions", IMAGE, MAXIMA, size=2, stride=2, gives=PLACES)
case("unpool", MAXIMA, PLACES, size=2, gives=IMAGE * (MAXIMA.repeat(2, 1).repeat(2, 2) == IMAGE))
case("resize", IMAGE, [2, 2], gives=BLOCKS.mean((2, 4)))
case("resize", IMAGE, [8, 4], interpolation="nearest", gives=IMAGE.repeat(2, 1))
BOXES = np.float32([[0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6]])
case("non_max_suppression", BOXES, [0.5, 0.9, 0.2], 3, 0.5, 0.0, gives=[ints(1, 2, 0), np.int32(2)])
case(
    "detection_post_process",
    np.zeros((1, 2, 4), np.float32),
    np.float32([[[0, 0.2], [1, 0.7]]]),
    [[1.0, 1, 2, 2], [5, 5, 2, 4]],
    classes=1,
    max_detections=1,
    gives=[np.array([[[4, 3, 6, 7]]]), np.array([[0]]), np.array([[0.7]]), np.array([1])],
)
case("roi_pool", IMAGE, [[0.0, 0, 3, 3]], [0], size=2, gives=MAXIMA)
PEAK = np.pad(np.ones((1, 1, 1, 1), np.float32), [(0, 0), (1, 1), (1, 1), (0, 0)])
case("heatmap_peaks", PEAK, [[0.0, 0, 6, 12]], gives=[np.array([[1]]), np.array([[[3, 6]]])])
case(
    "class_suppression",
    np.float32([[1, 0.5], [1, 0.9], [1, 0.2]]),
    np.tile(BOXES, 2),
    [0, 0, 0],
    gives=[np.array([0.9, 0.2]), BOXES[1:], ints(1, 1), ints(0, 0)],
)

# Their values are checked in test_builder_vision.py.
for name, operands, attributes, shape in [
    ("channel_shuffle", [IMAGE], {"groups": 2}, IMAGE.shape),
    ("reorg", [IMAGE], {"stride": 2}, DEEP.shape),
    ("normalize_planar_yuv", [IMAGE, X[0], P[0]], {}, IMAGE.shape),
    ("yolo", [X.reshape(2, 6)], {"classes": 1}, (2, 6)),
    ("priorbox", [IMAGE, IMAGE], {"min_sizes": 2}, (2, 64)),
    (
        "detection_output",
        [X[:1], Y[:1, :2], P[:2]],
        {"classes": 2, "keep_top_k": 3, "nms_threshold": 1},
        (3, 7),
    ),
    ("bounding_box_transform", [BOXES, X], {"image_size": 9}, (3, 4)),
    ("roi_align", [IMAGE, BOXES, ints(0, 0, 0)], {"size": 2}, (3, 2, 2, 4)),
    ("generate_proposals", [IMAGE[0, ..., :1], IMAGE[0], BOXES[:1]], {"image_size": 9}, (16, 5)),
    ("fused_conv", [IMAGE, W, None, X[0, :2]], {}, (1, 4, 4, 2)),
]:
    case(name, *operands, **attributes, gives=lambda y, *_, shape=shape: y.shape == shape)

STEPS, WX, WH, BIAS = floats(2, 3, 4), floats(8, 4), floats(8, 2), floats(8)


def lstm(steps, from_input, from_output, bias):
    output = cell = np.zeros((len(steps), from_output.shape[1]))
    outputs = []
    for x in steps.transpose(1, 0, 2):
        new, forget, out, take = np.split(x @ from_input.T + output @ from_output.T + bias, 4, 1)
        cell = logistic(forget) * cell + logistic(take) * np.tanh(new)
        outputs.append(output := logistic(out) * np.tanh(cell))
    return np.stack(outputs, 1)


FIRST = np.maximum(STEPS[:, 0] @ WX[:2].T + BIAS[:2], 0)
case("lstm", STEPS, WX.tolist(), WH.tolist(), BIAS.tolist(), gives=lstm(STEPS, WX, WH, BIAS))
case(
    "rnn",
    STEPS[:, :2],
    WX[:2],
    WH[:2],
    BIAS[:2],
    activation="relu",
    gives=np.stack([FIRST, np.maximum(STEPS[:, 1] @ WX[:2].T + FIRST @ WH[:2].T + BIAS[:2], 0)], 1),
)
case("svdf", X, WX, WH, rank=2, gives=(X @ WX.T * WH[:, -1]).reshape(3, 4, 2).sum(2))
case("sorted_lookup", ints(3, 4), [1, 3, 5], X, gives=[np.stack([X[1], 0 * X[1]]), ints(1, 0)])
case(
    "skip_gram", np.array([b"a b c"], object), words=2, gives=lambda y: list(y) == [b"a b", b"b c"]
)
case("lsh_projection", X, INTS, sparse=True, gives=lambda y: list(y // 16) == [0, 1, 2])
case("random_uniform", [4000], seed=1, gives=lambda y: abs(y.mean() - 0.5) < 0.03 and y.min() >= 0)
case("random_normal", [4000], seed=1, gives=lambda y: abs(y.std() - 1) < 0.05)
case("multinomial", np.float32([[-np.inf, 0, -np.inf]]), 3, gives=[[1, 1, 1]])
# The first of Random123's known answers for Philox 4x32-10.
case(
    "random_bits",
    np.zeros(2, np.uint64),
    shape=[4],
    gives=lambda _, bits: list(bits) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
)


def add_case(g, operation, operands, attributes):
    arrays = [x for x in operands if isinstance(x, np.ndarray | np.generic)]
    inputs = [
        g.input(f"x{i}", x.shape, x.dtype) if isinstance(x, np.ndarray | np.generic) else x
        for i, x in enumerate(operands)
    ]
    return g.apply_all(operation, *inputs, **attributes), arrays


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(("operation", "operands", "attributes", "gives"), CASES)
def test_operation(operation, operands, attributes, gives, backend):
    g = GraphBuilder()
    values, arrays = add_case(g, operation, operands, attributes)
    assert [(op.index, op.name) for op in g.operators()] == [(0, operation)]
    results = veery.load(g.build(values), backends=[backend])(*arrays)
    results = results if len(values) > 1 else [results]
    for value, result in zip(values, results, strict=True):
        assert value.shape in (None, result.shape)
    if callable(gives):
        assert gives(*results)
        return
    for result, expected in zip(results, gives if len(values) > 1 else [gives], strict=True):
        assert result.shape == np.shape(expected)
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)


def quantized_gates(g):
    """For an input whose scale is 1/32."""
    scales = np.repeat([0.03, 0.04, 0.05, 0.06], 2)
    weights = g.constant(WX, Quantized(np.int8, scales)), g.constant(WH, Quantized(np.int8, 0.03))
    return *weights, np.round(BIAS * 32 / scales).astype(np.int32)


def integer_lstm(g):
    x = g.apply("identity", g.input("x", STEPS.shape), type=Quantized(np.int8, 1 / 32, 5))
    output = g.apply("integer_lstm", x, *quantized_gates(g))
    return g.apply("identity", output, type=np.float32), STEPS, lstm(STEPS, WX, WH, BIAS), 0.04


def fixed_point_cell(g):
    x = g.apply("identity", g.input("x", STEPS.shape), type=Quantized(np.int8, 1 / 32, 5))
    kinds = Quantized(np.int8, 1 / 128), Quantized(np.int16, 2**-11)
    state = [g.constant(np.zeros((2, 2)), kind) for kind in kinds]
    for step in range(3):
        row = g.apply("gather", x, step, axis=1)
        state = g.apply_all("fixed_point_cell", row, *state, *quantized_gates(g))
    expected = lstm(STEPS, WX, WH, BIAS)[:, -1]
    return g.apply("identity", state[0], type=np.float32), STEPS, expected, 0.04


def shared_state(g):
    g.apply_all("write_state", g.input("x", (2, 2)), state="h")
    y = g.apply("rnn", X[:2], WX[:2], WH[:2], BIAS[:2], state="h")
    expected = np.tanh(X[:2] @ WX[:2].T + Y[:2, :2] @ WH[:2].T + BIAS[:2])
    return y + g.apply("read_state", state="h", shape=(2, 2)), Y[:2, :2], 2 * expected, 1e-5


def table(g):
    g.apply_all("table_import", ["one", "two"], np.int64([10, 20]), table="words")
    found = g.apply("table_find", g.input("x", [2], str), np.int64(-1), table="words")
    return found + g.apply("table_size", table="words"), ["two", "six"], [22, 1], 0


def control_flow(g):
    total = g.variable(np.float32(100))
    (x,) = g.while_loop([g.input("x", [])], lambda x: g.apply("less", x, 10.0), lambda x: x * 2)
    (x,) = g.branch(g.apply("greater", x, 11.0), [x], [lambda x: x, lambda x: -x])
    (x,) = g.call("twice", [x], lambda x: x + x)
    (x,) = g.custom("plus_one", [x], [((), np.float32)], lambda inputs, *_: inputs[0] + 1)
    g.assign(total, g.read(total) + x)
    return g.read(total), np.float32(3), 77, 0


MODELS = [integer_lstm, fixed_point_cell, shared_state, table, control_flow]


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("make", MODELS)
def test_operations_that_work_together(make, backend):
    g = GraphBuilder()
    output, given, expected, tolerance = make(g)
    result = veery.load(g.build(output), backends=[backend])(given)
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)


def built_operators():
    for add in [
        *MODELS,
        *(lambda g, values=case.values: add_case(g, *values[:3]) for case in CASES),
        lambda g: g.stand_in("Unknown", [], []),
    ]:
        g = GraphBuilder()
        add(g)
        yield from g.operators()


def test_every_primitive_is_reached():
    headers = "".join(path.read_text() for path in (ROOT / "src/ops").rglob("*.h"))
    primitives = re.findall(r'\bkName\s*=\s*"(\w+)"', headers)
    assert len(set(primitives)) == len(primitives) > 80
    reached = {name for op in built_operators() for name in op.primitives}
    assert set(primitives) == reached


def test_every_operation_is_tested_and_documented():
    operations = set(GraphBuilder.operations())
    assert operations - {op.name for op in built_operators()} == set()
    assert operations - set(re.findall(r"`(\w+)`", (ROOT / "docs/builder.md").read_text())) == set()
