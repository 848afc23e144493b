"""Models of several operators, and what must hold across their calls."""

from generator import Type, case, options


class Network:
    """Grows a graph of images, in which any earlier one may be used again.

    A quantized graph has only layers that no runtime rounds, so that its result is exact: one step
    of difference in a layer would grow in those after it.
    """

    def __init__(self, g, dtype, shape):
        self.g, self.exact = g, dtype != "float32"
        self.type = (
            Type(dtype[1:], 1.0, 128 if dtype == "quint8" else g.integer(-9, 9))
            if self.exact
            else Type(dtype)
        )
        self.images = [(g.input(shape, self.type, (-4, 4)), shape[1:])]

    def filter(self, shape):
        if not self.exact:
            return self.g.weights(shape, self.type, (-0.3, 0.3))
        kind = Type(self.type.name, 1.0, 128 if self.type.name == "uint8" else 0)
        return self.g.weights(shape, kind, (-0.6, 0.6))

    def convolve(self, x, shape):
        g, size, stride = self.g, self.g.pick(1, 3), self.g.pick(1, 1, 2)
        fields = {
            "stride_h": stride,
            "stride_w": stride,
            "fused_activation_function": g.pick(0, 1, 3),
        }
        if g.chance():
            name, count, settings = "CONV_2D", g.integer(1, 24), options("Conv2D", **fields)
            weights = self.filter([count, size, size, shape[2]])
        else:
            name, count = "DEPTHWISE_CONV_2D", shape[2]
            settings = options("DepthwiseConv2D", depth_multiplier=1, **fields)
            weights = self.filter([1, size, size, count])
        bias = g.weights([count], Type("int32", 1.0) if self.exact else "float32", (-2, 2))
        return g.op(name, [x, weights, bias], settings=settings), [
            *(-(-d // stride) for d in shape[:2]),
            count,
        ]

    def combine(self, x, shape):
        g = self.g
        other = g.pick(*(image for image, its in self.images if its == shape))
        other = g.pick(other, other, g.weights(shape[2:], self.type, (-2, 2)))
        name = g.pick("ADD", "ADD", "SUB", "MUL", "MAXIMUM")
        return g.op(
            name, [x, other], settings=None if name == "MAXIMUM" else options(name.title())
        ), shape

    def activate(self, x, shape):
        smooth = [] if self.exact else ["HARD_SWISH", "LOGISTIC", "TANH"]
        return self.g.op(self.g.pick("RELU", "RELU6", *smooth), [x]), shape

    def pool(self, x, shape):
        name = self.g.pick("MAX_POOL_2D", "MAX_POOL_2D" if self.exact else "AVERAGE_POOL_2D")
        settings = options("Pool2D", stride_h=1, stride_w=1, filter_height=2, filter_width=3)
        return self.g.op(name, [x], settings=settings), shape

    def join(self, x, shape):
        other, its = self.g.pick(*(each for each in self.images if each[1][:2] == shape[:2]))
        joined = self.g.op("CONCATENATION", [x, other], settings=options("Concatenation", axis=3))
        return joined, [*shape[:2], shape[2] + its[2]]

    def move(self, x, shape):
        g, (height, width, depth) = self.g, shape
        name, parameters, result = g.pick(
            ("PAD", [[[0, 0], [1, 0], [1, 1], [0, 0]]], [height + 1, width + 2, depth]),
            ("TRANSPOSE", [[0, 2, 1, 3]], [width, height, depth]),
            ("RESHAPE", [[-1, width, height, depth]], [width, height, depth]),
            ("SLICE", [[0, 0, 0, depth // 2], [-1] * 4], [height, width, depth - depth // 2]),
        )
        moved = g.op(name, [x, *map(g.constant, parameters)])
        if name == "RESHAPE":
            g.output(moved)  # Keeps LiteRT from the fault that `reshaped_and_used_again` shows.
        return moved, result

    def grow(self, layers):
        g = self.g
        kinds = [self.convolve, self.convolve, self.combine, self.combine]
        for _ in range(layers):
            layer = g.pick(*kinds, self.activate, self.pool, self.join, self.move)
            self.images.append(layer(*g.pick(*self.images[-1:] * 3, g.pick(*self.images))))
        g.output(self.images[-1][0], *(image for image, _ in self.images[1:-1] if g.chance(0.2)))
        g.steps = 0


TYPES = ["float32", "qint8", "quint8"]


@case(dtype=TYPES, layers=[3, 4, 6, 8, 10, 12])
def random_graph(g, dtype, layers):
    shape = [g.integer(1, 2), g.integer(1, 12), g.integer(1, 12), g.integer(1, 20)]
    Network(g, dtype, shape).grow(layers)
    g.calls = 3


@case(dtype=TYPES)
def resized_batch(g, dtype):
    shape = [1, g.integer(1, 9), g.integer(1, 9), g.integer(1, 9)]
    network = Network(g, dtype, shape)
    network.grow(6)
    x, batches = g.inputs[0], iter([1, 3, 2, 1])
    x.table.shapeSignature = [-1, *shape[1:]]
    x.draw = lambda: g.values([next(batches), *shape[1:]], x.type, (-4, 4))
    g.calls = 4


@case(dtype=["float32", "float16"])
def transformed_constant(g, dtype):
    """What is computed from a constant must outlast the tensors that come after it."""
    size = g.pick(5, 40)
    weights = g.weights([size, size], dtype, (-0.3, 0.3))
    if dtype == "float16":
        weights = g.op("DEQUANTIZE", [weights], "float32")
    weights = g.op("TRANSPOSE", [weights, g.constant([1, 0])])
    x = g.input([size, size])
    for _ in range(3):
        x = g.op("FULLY_CONNECTED", [x, weights, None], settings=options("FullyConnected"))
        x = g.op("TANH", [g.op("ADD", [x, weights], settings=options("Add"))])
    g.output(x)
    g.calls = 3


IN_PLACE = "An operator that works in place after a RESHAPE overwrites a tensor still in use."


@case(ignore=dict.fromkeys(["builtin", "reference"], IN_PLACE))
def reshaped_and_used_again(g):
    x = g.op("SUB", [g.op("ABS", [g.input([4, 6])]), g.weights([6])], settings=options("Sub"))
    reshaped = g.op("RESHAPE", [x, g.constant([6, 4])])
    product = g.op("MUL", [reshaped, g.weights([4])], settings=options("Mul"))
    g.output(g.op("ABS", [x]), g.op("ABS", [product]))
