"""Operators that bring values into a range."""

from generator import Type, case, options


@case(dtype=["float32", "qint8", "quint8"])
def l2_normalization(g, dtype):
    x = g.input(g.shape(1, 4), g.type(dtype, g.pick(4, 1e-7)))
    results = {"qint8": Type("int8", 1 / 128), "quint8": Type("uint8", 1 / 128, 128)}
    g.output(g.op("L2_NORMALIZATION", [x], results.get(dtype), options("L2Norm")))


@case()
def l2_normalization_of_tiny_values(g):
    x = g.input(g.shape(1, 4), within=g.pick((0, 0), (-1e-7, 1e-7)))
    g.output(g.op("L2_NORMALIZATION", [x], settings=options("L2Norm")))


@case(padding=[0, 1], activation=[0, 2, 3])
def l2_pool(g, padding, activation):
    shape = g.shape(4, 4, largest=7)
    settings = options(
        "Pool2D",
        padding=padding,
        stride_h=g.integer(1, 3),
        stride_w=g.integer(1, 3),
        filter_height=g.integer(1, shape[1]),
        filter_width=g.integer(1, shape[2]),
        fused_activation_function=activation,
    )
    g.output(g.op("L2_POOL_2D", [g.input(shape, within=(-9, 9))], settings=settings))


@case(
    beta=[0.5, 0.75, 1.0],
    ignore={"reference": "Its window leaves out the last channel; TensorFlow's does not."},
)
def local_response_normalization(g, beta):
    settings = options(
        "LocalResponseNormalization",
        radius=g.integer(0, 6),
        bias=g.uniform(0.5, 2),
        alpha=g.uniform(0.01, 1),
        beta=beta,
    )
    g.output(g.op("LOCAL_RESPONSE_NORMALIZATION", [g.input(g.shape(4, 4))], settings=settings))


@case(bits=[2, 8, 16])
def fake_quant(g, bits):
    g.tolerance = 0
    low, high = g.pick(0, g.uniform(-3, 0)), g.uniform(0.1, 3)
    settings = options("FakeQuant", min=low, max=high, num_bits=bits)
    g.output(g.op("FAKE_QUANT", [g.input(g.shape())], settings=settings))
