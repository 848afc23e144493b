"""The StableHLO operators that compute, and TFLite's own REDUCE_WINDOW."""

from generator import case, options

ARITHMETIC = ["ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"]


@case(op=ARITHMETIC, dtype=["float32", "float16", "int8", "uint32", "int64", "uint64", "bool"])
@case(op=["AND"], dtype=["int8", "uint16", "int32", "uint64", "bool"])
def elementwise(g, op, dtype):
    shape = g.shape()
    within = (0, 2**64) if dtype.startswith("uint") else None
    inputs = [g.input(shape, dtype, within), g.operand(shape, dtype, within)]
    g.output(g.op(f"STABLEHLO_{op}", inputs))


def region(g, op, dtype):
    """The index of a subgraph that applies `op` to two scalars, or without one gives the second."""
    body = g.subgraph()
    a, b = body.input([], dtype), body.input([], dtype)
    body.output(body.op(op, [a, b], body.tensor(dtype, [])) if op else b)
    return body.index


def some_axes(g, rank, count):
    return g.random.permutation(rank)[:count].tolist()


class Layout:
    """Windows over an operand, with the indices that place them."""

    def __init__(self, g, operand):
        rank = len(operand)
        self.collapsed = sorted(some_axes(g, rank, g.integer(1, rank - 1)))
        self.starts = some_axes(g, rank, g.integer(1, rank))
        self.window = [1 if a in self.collapsed else g.integer(1, d) for a, d in enumerate(operand)]
        kept = [size for axis, size in enumerate(self.window) if axis not in self.collapsed]
        batch = [g.integer(1, 3) for _ in range(g.integer(1, 2))]
        # Indices without this axis are valid, but LiteRT reads past their shape and may hang.
        self.vector_axis = g.integer(0, len(batch))
        shape = [*batch[: self.vector_axis], len(self.starts), *batch[self.vector_axis :]]
        self.indices = g.operand(shape, g.pick("int32", "int64"), within=(-1, 3))
        total = len(kept) + len(batch)
        self.window_axes = sorted(some_axes(g, total, len(kept)))
        self.shape = [(kept if a in self.window_axes else batch).pop(0) for a in range(total)]


@case(dtype=["float32", "int8", "int16", "int64"])
def gather(g, dtype):
    x = g.input(g.shape(2, 4), dtype)
    layout = Layout(g, x.shape)
    settings = options(
        "StablehloGather",
        offset_dims=layout.window_axes,
        collapsed_slice_dims=layout.collapsed,
        start_index_map=layout.starts,
        index_vector_dim=layout.vector_axis,
        slice_sizes=layout.window,
    )
    g.output(g.op("STABLEHLO_GATHER", [x, layout.indices], g.tensor(dtype, layout.shape), settings))


@case(op=[None, *ARITHMETIC], dtype=["float32", "float16", "int32", "bool"])
def scatter(g, op, dtype):
    x = g.input(g.shape(2, 4), dtype)
    layout = Layout(g, x.shape)
    settings = options(
        "StablehloScatter",
        update_window_dims=layout.window_axes,
        inserted_window_dims=layout.collapsed,
        scatter_dims_to_operand_dims=layout.starts,
        index_vector_dim=layout.vector_axis,
        update_computation_subgraph_index=region(g, op and f"STABLEHLO_{op}", dtype),
    )
    inputs = [x, layout.indices, g.input(layout.shape, dtype)]
    g.output(g.op("STABLEHLO_SCATTER", inputs, settings=settings))


@case(dtype=["float32", "int8", "int64"], lowest=[0, -1])
def pad(g, dtype, lowest):
    shape = [dim + 2 for dim in g.shape(1, 4)]
    before, after, interior = ([g.integer(low, 2) for _ in shape] for low in (lowest, lowest, 0))
    x, fill = g.input(shape, dtype), g.operand([], dtype)
    settings = options(
        "StablehloPad", edge_padding_low=before, edge_padding_high=after, interior_padding=interior
    )
    g.output(g.op("STABLEHLO_PAD", [x, fill], settings=settings))


def window_for(g, shape):
    """Sizes, strides and dilations."""
    dilations = [g.integer(1, 2) for _ in shape]
    sizes = [g.integer(1, min((d - 1) // s + 1, 3)) for d, s in zip(shape, dilations, strict=True)]
    return sizes, [g.integer(1, 3) for _ in shape], dilations


@case(op=["ADD", "STABLEHLO_MULTIPLY", "MAXIMUM", "STABLEHLO_MINIMUM"], dtype=["float32", "int32"])
@case(op=["LOGICAL_OR", "STABLEHLO_AND"], dtype=["bool"])
def padded_reduce_window(g, op, dtype):
    shape = g.shape(1, 4)
    sizes, strides, dilations = window_for(g, shape)
    settings = options(
        "StablehloReduceWindow",
        window_dimensions=sizes,
        window_strides=strides,
        window_dilations=dilations,
        base_dilations=[g.integer(1, 2) for _ in shape],
        padding=[g.integer(0, 2) for _ in shape * 2],
        body_subgraph_index=region(g, op, dtype),
    )
    inputs = [g.input(shape, dtype, (-2, 2)), g.operand([], dtype, (-2, 2))]
    g.output(g.op("STABLEHLO_REDUCE_WINDOW", inputs, settings=settings))


@case(function=[1, 2, 3, 4], dtype=["float32", "float64", "uint8", "int64"])
@case(function=[5, 6], dtype=["bool"])
def reduce_window(g, function, dtype):
    shape = g.shape(1, 4)
    window = [g.constant(values, "int64") for values in window_for(g, shape)]
    inputs = [g.input(shape, dtype, (-2, 2)), g.operand([], dtype, (-2, 2)), *window]
    settings = options("ReduceWindow", reduce_function=function)
    g.output(g.op("REDUCE_WINDOW", inputs, settings=settings))
