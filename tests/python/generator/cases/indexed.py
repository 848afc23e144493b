"""Operators that place, sort or count elements."""

import numpy as np

from generator import case, options


def places(g, rows, dims):
    """Draws indices [*rows, len(dims)] into the axes `dims`."""
    return lambda: g.random.randint(0, dims, [*rows, len(dims)])


@case(dtype=["float32", "int8", "uint8", "int32", "int64", "bool"])
def scatter_nd(g, dtype):
    shape, rows = g.shape(1, 4), g.shape(1, 2, largest=3)
    depth = g.integer(1, len(shape))
    indices = g.input([*rows, depth], "int32", values=places(g, rows, shape[:depth]))
    updates = g.operand([*rows, *shape[depth:]], dtype)
    g.output(g.op("SCATTER_ND", [indices, updates, g.parameter(shape)], dtype))


@case(dtype=["float32", "int8", "uint8", "int32", "int64"], index_rank=[0, 1, 2])
def sparse_to_dense(g, dtype, index_rank):
    index_type = g.pick("int32", "int64")
    shape = g.shape(1, 4 if index_rank == 2 else 1)
    count = g.integer(1, 6) if index_rank else 1
    listed = [count, len(shape)][:index_rank]
    draw = places(g, [count], shape)
    inputs = [
        g.input(listed, index_type, values=lambda: draw().reshape(listed)),
        g.parameter(shape, index_type),
        g.operand(g.pick([], [count]), dtype),
        g.operand([], dtype),
    ]
    g.output(g.op("SPARSE_TO_DENSE", inputs, dtype, options("SparseToDense")))


@case(dtype=["float32", "int32"])
def segment_sum(g, dtype):
    shape = g.shape(1, 4)

    def ids():
        return np.cumsum([0, *g.random.randint(2, size=shape[0] - 1)])

    listed = g.input(shape[:1], "int32", values=ids) if g.chance() else g.constant(ids())
    g.output(g.op("SEGMENT_SUM", [g.input(shape, dtype), listed]))


@case(kind=["SUM", "PROD", "MAX", "MIN"], dtype=["float32", "int32"])
def unsorted_segments(g, kind, dtype):
    g.tolerance = 0  # An empty segment's huge value would hide any other difference.
    shape, count = g.shape(1, 4), g.integer(1, 6)
    ids = g.operand(shape[: g.integer(1, len(shape))], "int32", within=(-1, count - 1))
    inputs = [g.input(shape, dtype, (-2, 2)), ids, g.parameter(g.pick(count, [count]))]
    g.output(g.op(f"UNSORTED_SEGMENT_{kind}", inputs))


@case(combiner=[0, 1, 2])
def embedding_lookup_sparse(g, combiner):
    sparse, table, count = g.shape(2, 3), g.shape(2, 3), g.integer(1, 8)
    draw = places(g, [count], sparse)
    inputs = [
        g.input([count], "int32", within=(0, table[0] - 1)),
        g.input([count, len(sparse)], "int32", values=lambda: sorted(draw().tolist())),
        g.parameter(sparse),
        g.input([count], within=(0.5, 2)),
        g.operand(table),
    ]
    settings = options("EmbeddingLookupSparse", combiner=combiner)
    g.output(g.op("EMBEDDING_LOOKUP_SPARSE", inputs, "float32", settings))


@case(dtype=["float32", "int8", "uint8", "int32", "int64", "bool"])
def one_hot(g, dtype):
    shape, depth = g.shape(0, 3), g.integer(1, 6)
    inputs = [
        g.input(shape, g.pick("int32", "int64"), within=(-1, depth)),
        g.parameter(depth),
        g.operand([], dtype),
        g.operand([], dtype),
    ]
    g.output(g.op("ONE_HOT", inputs, dtype, options("OneHot", axis=g.integer(-1, len(shape)))))


@case(dtype=["float32", "float16", "qint8", "int16", "int32", "int64", "bool"])
def dynamic_update_slice(g, dtype):
    g.steps = 0
    shape = g.shape(1, 5)
    x = g.input(shape, dtype)
    update = g.operand([g.pick(dim, g.integer(1, dim)) for dim in shape], x.type)
    corner = g.operand([len(shape)], g.pick("int32", "int64"), within=(-1, 5))
    g.output(g.op("DYNAMIC_UPDATE_SLICE", [x, update, corner]))


@case(dtype=["float32", "uint8", "int16", "int32", "int64"])
def reverse_sequence(g, dtype):
    shape = g.shape(2, 4)
    sequence, batch = map(int, g.random.permutation(len(shape))[:2])
    lengths = g.operand([shape[batch]], g.pick("int32", "int64"), within=(0, shape[sequence]))
    settings = options("ReverseSequence", seq_dim=sequence, batch_dim=batch)
    g.output(g.op("REVERSE_SEQUENCE", [g.input(shape, dtype), lengths], settings=settings))


@case(dtype=["float32", "qint8", "quint8", "int16", "int32", "int64"], index=["int32", "int16"])
def top_k(g, dtype, index):
    g.steps = 0
    shape = g.shape(1, 3)
    x = g.input(shape, dtype)
    k = g.parameter(g.integer(0, shape[-1]), g.pick("int32", "int16"))
    g.output(*g.op("TOPK_V2", [x, k], [x.type, index]))


@case()
def top_k_with_nan(g):
    pool = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0]
    x = g.input([3, 12], values=lambda: g.random.choice(pool, [3, 12]))
    g.output(*g.op("TOPK_V2", [x, g.constant(g.integer(1, 12))], ["float32", "int32"]))


@case(dtype=["float32", "int8", "uint8", "int16", "int32", "int64"], index=["int32", "int64"])
def unique(g, dtype, index):
    count = g.integer(1, 30)
    x = g.input([count], dtype, values=lambda: g.random.randint(9, size=count))
    settings = options("Unique", idx_out_type={"int32": 2, "int64": 4}[index])
    g.output(*g.op("UNIQUE", [x], [dtype, index], settings))


@case(dtype=["float32", "float64", "int32", "int64"])
def bucketize(g, dtype):
    boundaries = sorted(g.integer(-8, 8) / 2 for _ in range(g.integer(1, 6)))
    x = g.input(g.shape(), dtype, within=(-5, 5))
    g.output(g.op("BUCKETIZE", [x], "int32", options("Bucketize", boundaries=boundaries)))


@case(dtype=["float32", "int32", "int64"])
def ranges(g, dtype):
    draw = g.uniform if dtype == "float32" else g.integer
    start, delta = draw(-9, 9), draw(1, 4) * g.pick(1, -1)
    limit = start + np.sign(delta) * draw(0, 30)
    g.output(g.op("RANGE", [g.parameter(value, dtype) for value in (start, limit, delta)]))


@case()
def sliding_range(g):
    g.calls = 4
    start = g.input([], "int32")
    limit = g.op("ADD", [start, g.input([], "int32", within=(1, 2))], settings=options("Add"))
    g.output(g.op("RANGE", [start, limit, g.constant(1)]))


@case(dtype=["float32", "int32", "int64"], exclusive=[False, True], reverse=[False, True])
def cumsum(g, dtype, exclusive, reverse):
    shape = g.shape(1, 4)
    settings = options("Cumsum", exclusive=exclusive, reverse=reverse)
    inputs = [g.input(shape, dtype), g.parameter(g.axis(len(shape)))]
    g.output(g.op("CUMSUM", inputs, settings=settings))
