"""Operators that move blocks, borders and diagonals."""

import numpy as np

from generator import case, options

MOVED = ["float32", "qint8", "quint8", "int32", "int64"]


@case(op=["SPACE_TO_DEPTH", "DEPTH_TO_SPACE"], dtype=MOVED)
def depth_blocks(g, op, dtype):
    g.steps = 0
    block = g.integer(1, 3)
    n, h, w, c = g.shape(4, 4)
    if op == "SPACE_TO_DEPTH":
        shape, table = [n, h * block, w * block, c], "SpaceToDepth"
    else:
        shape, table = [n, h, w, c * block * block], "DepthToSpace"
    g.output(g.op(op, [g.input(shape, dtype)], settings=options(table, block_size=block)))


@case(dtype=[*MOVED, "qint16"])
def space_to_batch(g, dtype):
    g.steps = 0
    shape = g.shape(3, 4)
    blocks = [g.integer(1, 3) for _ in shape[1:-1]]
    before = [g.integer(0, 3) for _ in blocks]
    after = -np.add(before, shape[1:-1]) % blocks
    parameters = [g.parameter(blocks), g.parameter(np.transpose([before, after]))]
    g.output(g.op("SPACE_TO_BATCH_ND", [g.input(shape, dtype), *parameters]))


@case(dtype=[*MOVED, "qint16"])
def batch_to_space(g, dtype):
    g.steps = 0
    shape = g.shape(3, 4)
    blocks = [g.integer(1, 3) for _ in shape[1:-1]]
    shape[0] *= np.prod(blocks)
    sizes = np.multiply(blocks, shape[1:-1])
    crops = [[g.integer(0, (size - 1) // 2) for _ in range(2)] for size in sizes]
    x = g.input(shape, dtype)
    g.output(g.op("BATCH_TO_SPACE_ND", [x, g.parameter(blocks), g.parameter(crops)]))


@case(mode=[0, 1], dtype=[*MOVED, "qint16"])
def mirror_pad(g, mode, dtype):
    g.steps = 0
    shape = g.shape(1, 5, largest=4)
    paddings = [[g.integer(0, dim - 1 + mode) for _ in range(2)] for dim in shape]
    inputs = [g.input(shape, dtype), g.parameter(paddings, g.pick("int32", "int64"))]
    g.output(g.op("MIRROR_PAD", inputs, settings=options("MirrorPad", mode=mode)))


@case(dtype=["float32", "float64", "int8", "int16", "uint32", "int64"])
def dilate(g, dtype):
    shape = g.shape(1, 4)
    steps = g.parameter([g.integer(1, 3) for _ in shape])
    inputs = [g.input(shape, dtype), steps, g.operand([], dtype)]
    g.output(g.op("DILATE", inputs, settings=options("Dilate")))


@case(dtype=[*MOVED, "int16"])
def matrix_diag(g, dtype):
    g.steps = 0
    g.output(g.op("MATRIX_DIAG", [g.input(g.shape(1, 3), dtype)]))


@case(dtype=[*MOVED, "int16"])
def matrix_set_diag(g, dtype):
    g.steps = 0
    shape = g.shape(2, 4)
    x = g.input(shape, dtype)
    g.output(g.op("MATRIX_SET_DIAG", [x, g.operand([*shape[:-2], min(shape[-2:])], x.type)]))


@case(source=["float32", "uint8", "int16", "int64"], target=["int8", "uint16", "int32", "uint64"])
def bitcast(g, source, target):
    ratio = np.dtype(target).itemsize // np.dtype(source).itemsize
    shape = g.shape() + ([ratio] if ratio > 1 else [])
    g.output(g.op("BITCAST", [g.input(shape, source)], target))


@case(dtype=["int32", "int64"])
def broadcast_args(g, dtype):
    shapes = [shape or [1] for shape in g.broadcastable(6)]
    g.output(g.op("BROADCAST_ARGS", [g.parameter(shape, dtype) for shape in shapes]))
