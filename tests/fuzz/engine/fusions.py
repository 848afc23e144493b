"""Patterns that the CPU backend treats as a whole, and that mutation is unlikely to arrive at."""

from generator import Type, options
from generator.cases.graphs import TYPES, Network
from generator.registry import Case


def binary(g, name, a, b):
    return g.op(name, [a, b], settings=options(name.title()))


def mean(g, x, axes):
    return g.op("MEAN", [x, g.constant(axes)], settings=options("Reducer", keep_dims=True))


def convolve(g, network, x, shape, stride=1, padding=0):
    settings = options("Conv2D", stride_h=stride, stride_w=stride, padding=padding)
    bias = g.weights(shape[:1], Type("int32", 1.0) if network.exact else "float32")
    return g.op("CONV_2D", [x, network.filter(shape), bias], settings=settings)


def normalization(g, centred):
    x = g.input([2, 3, 20])
    if centred:
        x = binary(g, "SUB", x, mean(g, x, [-1]))
    variance = binary(g, "ADD", mean(g, binary(g, "MUL", x, x), [-1]), g.constant(1e-3, "float32"))
    x = binary(g, "MUL", binary(g, "MUL", x, g.op("RSQRT", [variance])), g.weights([20]))
    g.output(binary(g, "ADD", x, g.weights([20])))


def attention(g, dtype):
    def heads(x, order):
        split = g.op("RESHAPE", [x, g.constant([1, -1, 2, 6])])
        return g.op("TRANSPOSE", [split, g.constant(order)])

    def product(a, b):
        return g.op("BATCH_MATMUL", [a, b], settings=options("BatchMatMul"))

    query, key, value = (g.input([1, rows, 12], dtype) for rows in (5, 7, 7))
    key = binary(g, "MUL", key, g.weights([], dtype))
    scores = product(heads(query, [0, 2, 1, 3]), heads(key, [0, 2, 3, 1]))
    scores = binary(g, "ADD", scores, g.input([5, 7], dtype))
    shares = g.op("SOFTMAX", [scores], settings=options("Softmax", beta=1.0))
    mixed = product(shares, heads(value, [0, 2, 1, 3]))
    g.output(g.op("TRANSPOSE", [mixed, g.constant([0, 2, 1, 3])]))


def winograd(g, dtype, side):
    depth = 16 if dtype == "float32" else 32
    network = Network(g, dtype, [1, side, side, depth])
    g.output(convolve(g, network, g.inputs[0], [depth, 3, 3, depth]))


def squeeze_and_excite(g, dtype):
    network = Network(g, dtype, [1, 6, 5, 8])
    x = g.inputs[0]
    gate = g.op("LOGISTIC", [convolve(g, network, mean(g, x, [1, 2]), [8, 1, 1, 8])])
    g.output(convolve(g, network, binary(g, "MUL", x, gate), [9, 1, 1, 8]))


def strided_shortcut(g, dtype):
    network = Network(g, dtype, [1, 9, 10, 4])
    x = binary(g, "ADD", convolve(g, network, g.inputs[0], [4, 3, 3, 4]), g.inputs[0])
    g.output(convolve(g, network, g.op("RELU", [x]), [6, 1, 1, 4], stride=2))


def dilation_by_batches(g, dtype):
    network = Network(g, dtype, [1, 8, 8, 3])
    blocks = g.constant([2, 2])
    x = g.op("SPACE_TO_BATCH_ND", [g.inputs[0], blocks, g.constant([[2, 2], [2, 2]])])
    x = convolve(g, network, x, [2, 3, 3, 3], padding=1)
    g.output(g.op("BATCH_TO_SPACE_ND", [x, blocks, g.constant([[0, 0], [0, 0]])]))


def long_chain(g, dtype, layers):
    Network(g, dtype, [1, 120, 70, 8]).grow(layers)


def all_cases():
    calls = [(normalization, {"centred": centred}) for centred in (False, True)]
    for dtype in TYPES:
        plain = (attention, squeeze_and_excite, strided_shortcut, dilation_by_batches)
        calls += [(build, {"dtype": dtype}) for build in plain]
        calls += [(winograd, {"dtype": dtype, "side": side}) for side in (6, 9, 12, 17, 24)]
        calls += [(long_chain, {"dtype": dtype, "layers": layers}) for layers in range(2, 6)]
    return [Case(build, arguments, None, {}) for build, arguments in calls]
