"""The ways in which a file can hold a constant, other than as a plain buffer."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from generator.graph import encode
from generator.values import Type


def _index_vector(g, values):
    kinds = ["Int32Vector", "Uint16Vector", "Uint8Vector"][
        : 3 if max(values, default=0) < 256 else 2
    ]
    kind = g.pick(*kinds)
    return getattr(schema.SparseIndexVector, kind), getattr(schema, f"{kind}T")(list(values))


def make_sparse(g, tensor, order, compressed, blocks):
    """Stores a constant as a tree. `blocks` maps axes to sizes; `compressed` has the CSR levels."""
    rank, shape = tensor.stored.ndim, tensor.stored.shape
    split = [
        part
        for axis, dim in enumerate(shape)
        for part in (dim // blocks.get(axis, 1), blocks.get(axis, 1))
    ]
    places = [*range(0, 2 * rank, 2), *(2 * axis + 1 for axis in blocks)]
    unused = [2 * axis + 1 for axis in range(rank) if axis not in blocks]
    tree = tensor.stored.reshape(split).transpose([*(places[level] for level in order), *unused])
    nodes, levels = [tree], []
    for depth in range(len(order)):
        if depth in compressed:
            kept = [[i for i, child in enumerate(node) if child.any()] for node in nodes]
            segments = _index_vector(g, np.cumsum([0, *map(len, kept)]).tolist())
            indices = _index_vector(g, [i for row in kept for i in row])
            levels.append(schema.DimensionMetadataT(1, 0, *segments, *indices))
            nodes = [node[i] for node, row in zip(nodes, kept, strict=True) for i in row]
        else:
            levels.append(schema.DimensionMetadataT(0, tree.shape[depth]))
            nodes = [child for node in nodes for child in node]
    tensor.table.sparsity = schema.SparsityParametersT(list(order), list(blocks), levels)
    tensor.table.buffer = g.buffer(encode(np.array(nodes, tree.dtype), tensor.type.name))
    return tensor


def blockwise(g, shape, name, block, scale_bits=10):
    """A random constant with a float16 scale for each `block` of a row, and its real values."""
    weights = g.constant(g.values(shape, Type(name, 1.0)), name)
    steps = g.random.randint(2**scale_bits // 4, 2**scale_bits, [*shape[:-1], shape[-1] // block])
    scales = g.constant(steps / 2**scale_bits / 4, "float16")
    weights.table.quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales.index, -1, block),
    )
    return weights, weights.stored * scales.real.repeat(block, -1)
