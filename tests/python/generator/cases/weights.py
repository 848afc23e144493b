"""Sparse, packed and blockwise constants, and the operators that read them."""

import numpy as np

from generator import Type, case, options
from generator.cases.products import channels, two_levels, weight_type
from generator.storage import blockwise, make_sparse


def mostly_zeros(g, shape, dtype):
    dtype = g.type(dtype)
    values = np.maximum(g.values(shape, dtype), -127) * (g.random.uniform(size=shape) < 0.25)
    values.flat[0] = 1
    return g.constant(values, dtype)


@case(dtype=["float32", "float16", "qint8"], form=["plain", "blocks"])
def densify(g, dtype, form):
    rank = g.integer(1, 4)
    blocked = [
        axis for axis in range(rank) if form == "blocks" and (axis == rank - 1 or g.chance(0.3))
    ]
    blocks = {axis: g.integer(2, 4) for axis in blocked}
    shape = [g.integer(1, 5) * blocks.get(axis, 1) for axis in range(rank)]
    order = [*g.random.permutation(rank).tolist(), *range(rank, rank + len(blocks))]
    compressed = [depth for depth in range(rank) if depth == rank - 1 or g.chance(0.3)]
    sparse = make_sparse(g, mostly_zeros(g, shape, dtype), order, compressed, blocks)
    g.output(g.op("DENSIFY", [sparse]))
    g.steps, g.tolerance = 0, 0


@case(dtype=["float32"], block=[1, 4])
@case(dtype=["qint8"], block=[16])
def sparse_fully_connected(g, dtype, block):
    shape = [channels(g), block * g.integer(2, 6)]
    kind = Type("int8", 1 / 127) if dtype == "qint8" else dtype
    blocks = {1: block} if block > 1 else {}
    weights = make_sparse(g, mostly_zeros(g, shape, kind), range(2 + len(blocks)), [1], blocks)
    x = g.input([g.integer(1, 4), shape[1]], dtype)
    bias = g.weights(
        shape[:1], Type("int32", x.type.scale / 127) if dtype == "qint8" else dtype, (-2, 2)
    )
    g.output(
        g.op("FULLY_CONNECTED", [x, weights, bias], g.type(dtype, 10), options("FullyConnected"), 8)
    )


@case(dtype=["int4", "uint4", "int2"], scales=["one", "per_channel"])
def dequantize(g, dtype, scales):
    """The large shape is read in parts that do not start at a whole byte."""
    shape = g.pick([g.integer(2, 5), g.integer(1, 9)], [131, 77])
    axis = g.integer(0, 1)
    kind = weight_type(g, dtype, shape[axis], axis, scales == "per_channel")
    g.output(g.op("DEQUANTIZE", [g.weights(shape, kind)], "float32"))


@case(dtype=["int4", "int2"])
def cast(g, dtype):
    g.output(g.op("CAST", [g.weights([g.integer(1, 5), 4 * g.integer(1, 9)], dtype)], "float32"))


@case(dtype=["int4"])
def gather(g, dtype):
    table = g.weights([g.integer(2, 9), 2 * g.integer(1, 20)], Type(dtype, 0.25))
    indices = g.input(g.shape(1, 2), "int32", (0, table.shape[0] - 1))
    rows = g.op("GATHER", [table, indices], settings=options("Gather"))
    g.output(g.op("DEQUANTIZE", [rows], "float32"))


@case(dtype=["float32+int8", "float32+int4", "float32+int2"])
def streamed_weights(g, dtype):
    """Weights too large to be copied when the model is loaded."""
    shape = [g.integer(130, 170), 4 * g.integer(33, 50)]
    kind = weight_type(g, dtype.partition("+")[2], shape[0], 0, True)
    weights = g.constant(np.maximum(g.values(shape, kind), -127), kind)
    x = g.input([3, shape[1]], values=two_levels(g, [3, shape[1]]))
    g.output(
        g.op("FULLY_CONNECTED", [x, weights, None], settings=options("FullyConnected"), version=12)
    )


@case(block=[32, 64], scale_bits=[8])
@case(
    block=[32], scale_bits=[10], ignore={"xnnpack": "It rounds the scales of blocks to bfloat16."}
)
def blockwise_fully_connected(g, block, scale_bits):
    shape = [channels(g), block * g.integer(1, 4)]
    weights, _ = blockwise(g, shape, "int4", block, scale_bits)
    rows = [g.integer(1, 4), shape[1]]
    inputs = [
        g.input(rows, values=two_levels(g, rows)),
        weights,
        g.pick(g.weights(shape[:1]), None),
    ]
    g.output(g.op("FULLY_CONNECTED", inputs, settings=options("FullyConnected"), version=12))


def look_up(g, table, result):
    indices = g.input([g.pick(0, 1, 2, 3, 5, 8, 13)], "int32", (0, table.shape[0] - 1))
    g.output(g.op("EMBEDDING_LOOKUP", [indices, table], result))


@case(dtype=["float32", "float16", "qint8", "quint8", "int32", "int64", "bool"])
def embedding_lookup(g, dtype):
    table = g.operand(g.shape(2, 4), dtype)
    look_up(g, table, table.type)
    g.steps, g.tolerance = 0, 0


@case(
    dtype=["int8", "uint8", "int4", "int2"],
    scales=["one", "per_row"],
    result=["float32", "float16"],
)
def quantized_embedding_lookup(g, dtype, scales, result):
    shape = [*g.shape(1, 2), 4 * g.integer(1, 9)]
    kind = weight_type(g, dtype, shape[0], 0, scales == "per_row")
    look_up(g, (g.weights if dtype in ("int4", "int2") else g.operand)(shape, kind), result)


@case(dtype=["int4", "int2"], result=["float32", "float16"])
def blockwise_embedding_lookup(g, dtype, result):
    block = g.pick(4, 16, 32)
    look_up(g, blockwise(g, [g.integer(1, 9), block * g.integer(1, 4)], dtype, block)[0], result)
