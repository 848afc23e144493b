"""Operators that rearrange or pick elements."""

import functools

import numpy as np

from generator import QUANTIZED, all_but, case, options

ANY = all_but("int8", "uint8", "int16")  # With a scale they cover the same code.
BASIC = ["float32", "int32", "int64", *QUANTIZED]
USUAL = [*BASIC, "float16", "bfloat16", "bool"]


def moving(**choices):
    """Registers a case whose function gets one Type, and whose results are exact."""

    def register(build):
        @functools.wraps(build)
        def exact(g, dtype, **arguments):
            g.steps, g.tolerance = 0, 0
            return build(g, g.type(dtype), **arguments)

        case(**choices)(exact)
        return build

    return register


def index_type(g):
    return g.pick("int32", "int32", "int64")


def shape_with_ones(g, low_rank, high_rank):
    """Now and then it is empty."""
    shape = [1 if g.chance(0.25) else dim for dim in g.shape(low_rank, high_rank)]
    if shape and g.chance(0.1):
        shape[g.axis(len(shape))] = 0
    return shape


@moving(dtype=ANY)
def reshape(g, dtype):
    shape = shape_with_ones(g, 0, 5)
    wanted = [int(dim) for dim in g.random.permutation([*shape, 1])]
    if g.chance() and 0 not in shape:
        wanted[g.axis(len(wanted))] = -1
    x = g.input(shape, dtype)
    if g.chance(0.3):
        g.output(g.op("RESHAPE", [x], settings=options("Reshape", new_shape=wanted)))
    else:
        g.output(g.op("RESHAPE", [x, g.parameter(wanted)]))


@moving(dtype=ANY)
def squeeze(g, dtype):
    shape = shape_with_ones(g, 1, 6)
    axes = [g.pick(i, i - len(shape)) for i, dim in enumerate(shape) if dim == 1 and g.chance()]
    settings = options("Squeeze", squeeze_dims=axes)
    g.output(g.op("SQUEEZE", [g.input(shape, dtype)], settings=settings))


@moving(dtype=ANY)
def expand_dims(g, dtype):
    shape = shape_with_ones(g, 0, 4)
    axis = g.axis(len(shape) + 1)
    axis = g.parameter(g.pick(axis, [axis]), index_type(g))
    g.output(g.op("EXPAND_DIMS", [g.input(shape, dtype), axis]))


@moving(dtype=[t for t in ANY if t != "string"])
def transpose(g, dtype):
    shape = shape_with_ones(g, 1, 6)
    order = [g.pick(axis, axis, axis - len(shape)) for axis in g.random.permutation(len(shape))]
    g.output(g.op("TRANSPOSE", [g.input(shape, dtype), g.parameter(order)]))


@moving(dtype=USUAL)
def reverse(g, dtype):
    shape = g.shape(1, 5)
    first = g.integer(0, len(shape) - 1)
    axes = [g.pick(a, a - len(shape)) for a in range(first, g.integer(first + 1, len(shape)))]
    g.output(g.op("REVERSE_V2", [g.input(shape, dtype), g.parameter(axes)]))


@moving(dtype=[*USUAL, "uint32"])
def concatenation(g, dtype):
    shape = shape_with_ones(g, 1, 5)
    axis, parts = g.axis(len(shape)), []
    for _ in range(g.integer(1, 6)):
        shape[axis] = g.integer(0, 4)
        parts.append((g.operand if shape[axis] else g.input)(list(shape), dtype))
    g.output(g.op("CONCATENATION", parts, settings=options("Concatenation", axis=axis)))


@case(dtype=["quint8"])
def concatenation_across_scales(g, dtype):
    shape = g.shape(1, 4)
    parts = [g.input(shape, dtype) for _ in range(3)]
    g.output(g.op("CONCATENATION", parts, dtype, options("Concatenation", axis=g.axis(len(shape)))))


@moving(dtype=[*BASIC, "uint32"])
def pack(g, dtype):
    shape, count = shape_with_ones(g, 0, 4), g.integer(1, 4)
    settings = options("Pack", values_count=count, axis=g.axis(len(shape) + 1))
    g.output(g.op("PACK", [g.input(shape, dtype) for _ in range(count)], settings=settings))


@moving(dtype=[t for t in USUAL if t != "int64"])
def unpack(g, dtype):
    shape = [g.pick(1, 1, 2, 3, 4) for _ in range(g.integer(1, 5))]
    axis = g.axis(len(shape))
    settings = options("Unpack", num=shape[axis], axis=axis)
    g.output(*g.op("UNPACK", [g.input(shape, dtype)], [dtype] * shape[axis], settings))


@moving(dtype=[*BASIC, "float16"])
def split(g, dtype):
    shape, count = g.shape(1, 5), g.integer(1, 4)
    axis = g.axis(len(shape))
    shape[axis] *= count
    inputs = [g.parameter(axis), g.input(shape, dtype)]
    g.output(*g.op("SPLIT", inputs, [dtype] * count, options("Split", num_splits=count)))


@moving(dtype=BASIC)
def split_v(g, dtype):
    shape, sizes = g.shape(1, 5), [g.integer(0, 4) for _ in range(g.integer(1, 4))]
    axis = g.axis(len(shape))
    shape[axis] = sum(sizes)
    if g.chance():
        sizes[g.axis(len(sizes))] = -1
    inputs = [g.input(shape, dtype), g.parameter(sizes, index_type(g)), g.parameter(axis)]
    settings = options("SplitV", num_splits=len(sizes))
    g.output(*g.op("SPLIT_V", inputs, [dtype] * len(sizes), settings))


@moving(op=["PAD", "PADV2"], dtype=USUAL)
def pad(g, dtype, op):
    shape = g.shape(1, 5)
    paddings = g.parameter(g.random.randint(0, 3, (len(shape), 2)), index_type(g))
    fill = [g.operand(g.pick([], [1]), dtype)] if op == "PADV2" else []
    g.output(g.op(op, [g.input(shape, dtype), paddings, *fill]))


@moving(dtype=ANY)
def tile(g, dtype):
    shape = g.shape(1, 4)
    repeats = g.parameter([g.pick(1, 1, 2, 2, 3, 3, 0) for _ in shape], index_type(g))
    g.output(g.op("TILE", [g.input(shape, dtype), repeats]))


@moving(dtype=[t for t in ANY if t != "string"])
def broadcast_to(g, dtype):
    a, b = g.broadcastable(6)
    shape = g.parameter([2, *np.broadcast_shapes(a, b)], index_type(g))
    g.output(g.op("BROADCAST_TO", [g.input(a, dtype), shape], version=2))


@moving(dtype=ANY)
def fill(g, dtype):
    shape = g.parameter(shape_with_ones(g, 1, 4), index_type(g))
    g.output(g.op("FILL", [shape, g.operand([], dtype)], dtype))


@moving(dtype=["float32", "int32", "int64"])
def zeros_like(g, dtype):
    g.output(g.op("ZEROS_LIKE", [g.input(shape_with_ones(g, 0, 4), dtype)]))


@moving(dtype=ANY)
def slice(g, dtype):
    shape, index = g.shape(1, 5), index_type(g)
    begin = [g.integer(0, dim - 1) for dim in shape]
    size = [g.pick(-1, g.integer(0, d - b), d - b) for d, b in zip(shape, begin, strict=True)]
    g.output(
        g.op("SLICE", [g.input(shape, dtype), g.parameter(begin, index), g.parameter(size, index)])
    )


@moving(dtype=ANY, form=["ranges"])
@moving(dtype=["float32", "qint8"], form=["shrink", "ellipsis", "new_axis", "offset"])
def strided_slice(g, dtype, form):
    shape = g.shape(1, 4 if form == "new_axis" else 5)
    masks, entries = dict.fromkeys(["begin", "end", "shrink_axis", "ellipsis", "new_axis"], 0), []

    def add(begin, end, stride, *flags):
        for flag in flags:
            masks[flag] |= 1 << len(entries)
        entries.append((begin, end, stride))

    special = g.integer(0, len(shape) - 1)
    skipped = range(special, g.integer(special + 1, len(shape))) if form == "ellipsis" else []
    for axis, dim in enumerate(shape):
        if axis == special and form in ("ellipsis", "new_axis"):
            add(0, 0, 1, form)
        low = g.integer(0, dim - 1)
        high, stride = g.integer(low + 1, dim + 1), g.integer(1, 3)
        if axis in skipped:
            continue
        if form == "shrink" and (axis == special or g.chance(0.3)):
            index = g.pick(low, low - dim, -1)
            add(index, index + 1, 1, "shrink_axis")
        elif form == "offset":
            add(low, min(high, dim) - low, stride)
        else:
            ends = (g.pick(low, low - dim), high, stride)
            ends = g.pick(ends, ends, (high - 1, low - dim - 1, -stride))
            add(*ends, *(flag for flag in ("begin", "end") if g.chance(0.25)))
    fields = {f"{name}_mask": mask for name, mask in masks.items()}
    settings = options("StridedSlice", offset=form == "offset", **fields)
    inputs = [g.input(shape, dtype), *map(g.parameter, zip(*entries, strict=True))]
    g.output(g.op("STRIDED_SLICE", inputs, settings=settings))


@moving(dtype=[*USUAL, "string"], form=["plain"])
@moving(dtype=["float32", "qint8"], form=["scalar", "batched"])
def gather(g, dtype, form):
    shape = g.shape(2 if form == "batched" else 1, 4)
    axis = g.integer(form == "batched", len(shape) - 1)
    batch = g.integer(1, axis) if form == "batched" else 0
    picks = [] if form == "scalar" else shape[:batch] + g.shape(1, 2)
    indices = g.operand(picks, g.pick("int32", "int64", "int16"), (0, shape[axis] - 1))
    batch_dims = g.pick(batch, batch - len(picks)) if batch else 0
    settings = options("Gather", axis=g.pick(axis, axis - len(shape)), batch_dims=batch_dims)
    g.output(g.op("GATHER", [g.operand(shape, dtype), indices], settings=settings))


@moving(dtype=[*USUAL, "string"])
def gather_nd(g, dtype):
    shape = g.shape(1, 4)
    depth = g.integer(1, len(shape))
    rows = [*g.shape(0, 2), depth]
    index = g.pick("int32", "int64", "int16")
    indices = g.input(rows, index, values=lambda: g.random.randint(shape[:depth], size=rows))
    g.output(g.op("GATHER_ND", [g.operand(shape, dtype), indices]))


@case(op=["SHAPE", "RANK"], dtype=["float32", "qint8", "int64", "bool", "string"])
def shape_of(g, op, dtype):
    result = index_type(g) if op == "SHAPE" else "int32"
    settings = options("Shape", out_type={"int32": 2, "int64": 4}[result])
    x = g.input(shape_with_ones(g, 0, 5), dtype)
    g.output(g.op(op, [x], result, settings if op == "SHAPE" else None))


@case(dtype=["bool", "float32", "int8", "int32", "int64", "uint8", "uint32"])
def where(g, dtype):
    shape = g.shape(1, 4)
    x = g.input(shape, dtype, values=lambda: g.random.randint(2, size=shape))
    g.output(g.op("WHERE", [x], "int64"))
