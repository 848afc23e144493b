"""Convolutions over volumes, and MediaPipe's pooling with positions."""

import numpy as np

from generator import case, options

SAME, VALID = range(2)


def volume_window(g):
    """The options, the weights' and a volume's sizes, and the sizes that the window gives of it."""
    taps, strides = (np.array([g.integer(1, 3) for _ in range(3)]) for _ in range(2))
    dilations = np.array([g.pick(1, 1, 2) for _ in range(3)])
    padding, extents = g.pick(SAME, VALID), (taps - 1) * dilations + 1
    sizes = np.array([g.integer(1, 5) for _ in range(3)]) + (extents - 1) * (padding == VALID)
    swept = -(-(sizes - (extents - 1) * (padding == VALID)) // strides)
    fields = {f"stride_{axis}": int(each) for axis, each in zip("dhw", strides, strict=True)}
    fields |= {f"dilation_{axis}_factor": int(n) for axis, n in zip("dhw", dilations, strict=True)}
    settings = options(
        "Conv3D", padding=padding, fused_activation_function=g.integer(0, 3), **fields
    )
    return settings, taps, sizes, swept


def channels(g):
    return g.pick(1, 2, 3, 5, 17)


@case()
def conv_3d(g):
    (settings, taps, sizes, _), inputs, outputs = volume_window(g), channels(g), channels(g)
    shapes = iter([[g.integer(1, 2), *sizes, inputs], [1, sizes[0] + 2, *sizes[1:], inputs]] * 2)
    volume = g.input([1, *sizes, inputs], values=lambda: g.values(next(shapes), "float32"))
    weights = g.operand([*taps, inputs, outputs], within=(-0.5, 0.5))
    bias = [g.weights([outputs])] if g.chance() else []
    g.output(g.op("CONV_3D", [volume, weights, *bias], "float32", settings))


@case()
def conv_3d_transpose(g):
    (settings, taps, sizes, swept), inputs, outputs = volume_window(g), channels(g), channels(g)
    batch = g.integer(1, 2)
    tensors = [
        g.parameter([batch, *sizes, outputs]),
        g.operand([*taps, outputs, inputs], within=(-0.5, 0.5)),
        g.input([batch, *swept, inputs]),
    ]
    bias = [g.weights([outputs])] if g.chance() else []
    g.output(g.op("CONV_3D_TRANSPOSE", tensors + bias, "float32", settings))


@case(values=["distinct", "tied"])
def pool_and_unpool(g, values):
    batch, depth, padding = g.integer(1, 2), channels(g), g.pick(1, 2)
    window, pooled = (
        np.array([g.integer(1, 3), g.integer(2, 3)]),
        [g.integer(1, 6), g.integer(1, 6)],
    )
    sizes = window * pooled + [g.integer(-1, 0) if padding == 1 and n > 1 else 0 for n in window]
    shape = [batch, *sizes, depth]
    draw = (lambda: g.random.randint(3, size=shape)) if values == "tied" else None
    small, large = [batch, *pooled, depth], [batch, *(window * pooled), depth]

    def settings(kind):
        return np.int32([kind, *window[::-1], *window[::-1], 0, 0, 0, 0, 0]).tobytes()

    results = [g.tensor("float32", small) for _ in range(2)]
    image = g.input(shape, values=draw)
    maxima, positions = g.op("MaxPoolingWithArgmax2D", [image], results, settings(padding))
    tensors = [g.input(small), positions]
    g.output(maxima, g.op("MaxUnpooling2D", tensors, g.tensor("float32", large), settings(2)))
