"""Constants outside the FlatBuffer, sparse and blockwise ones, and those that signatures share."""

import os
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import veery
from generator import Graph, Type, litert, options
from generator.storage import blockwise, make_sparse

X = np.linspace(-1, 1, 2000, dtype=np.float32)


@pytest.fixture
def g():
    return Graph(np.random.RandomState(0))


def add_constant(g):
    constant = g.weights(X.shape)
    g.output(g.op("ADD", [g.input(X.shape), constant], settings=options("Add")))
    return constant


def test_a_buffer_past_4_gb(g, save):
    constant, offset = add_constant(g), 2**32 + 12
    g.model.buffers[constant.table.buffer] = schema.BufferT(offset=offset, size=X.nbytes)
    path = save("large.tflite", g.content())
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(constant.stored.tobytes())
    np.testing.assert_array_equal(veery.load(path)(X), X + constant.stored)
    os.truncate(path, offset + X.nbytes - 1)
    with pytest.raises(veery.InvalidModelError, match="past the end of the file"):
        veery.load(path)


class TestExternalBuffers:
    @pytest.fixture(autouse=True)
    def folders(self, g, tmp_path):
        self.g, self.folder = g, tmp_path / "model"
        (self.folder / "parts").mkdir(parents=True)
        (tmp_path / "model-other").mkdir()
        self.constant = add_constant(g)
        self.constant.table.buffer, self.constant.table.externalBuffer = 0, 77
        for name in ("model/w.bin", "model/parts/w.bin", "w.bin", "model-other/w.bin"):
            (tmp_path / name).write_bytes(b"odd" + self.constant.stored.tobytes())
        (self.folder / "inward").symlink_to("parts/w.bin")
        (self.folder / "outward").symlink_to("../w.bin")
        (self.folder / "up").symlink_to("..")

    def write(self, name, **changes):
        fields = {"id": 77, "group": 1, "offset": 3, "length": X.nbytes, **changes}
        self.g.model.externalBufferGroups = [schema.ExternalBufferGroupT(n) for n in ("", name)]
        self.g.model.externalBuffers = [schema.ExternalBufferT(**fields)]
        (self.folder / "m.tflite").write_bytes(self.g.content())
        return self.folder / "m.tflite"

    @pytest.mark.parametrize("name", ["w.bin", "parts/w.bin", "parts/../w.bin", "inward"])
    def test_inside_the_folder(self, name):
        np.testing.assert_array_equal(veery.load(self.write(name))(X), X + self.constant.stored)

    def test_from_the_working_directory(self, monkeypatch):
        monkeypatch.chdir(self.folder)
        np.testing.assert_array_equal(
            veery.load(self.write("w.bin").name)(X), X + self.constant.stored
        )

    @pytest.mark.parametrize(
        "name",
        [
            "../w.bin",
            "../missing",
            "../model-other/w.bin",
            "outward",
            "up/w.bin",
            "missing/../outward",
            "{parent}/w.bin",
        ],
    )
    def test_outside_the_folder(self, name):
        with pytest.raises(veery.InvalidModelError, match="outside the model's folder"):
            veery.load(self.write(name.format(parent=self.folder.parent)))

    @pytest.mark.parametrize(
        ("name", "changes", "message"),
        [
            ("missing.bin", {}, "missing.bin.*No such file"),
            ("parts", {}, "directory"),
            ("outward\0", {}, "not a file name"),
            ("w.bin", {"offset": 4}, "past the end"),
            ("w.bin", {"length": 8}, "it has 8 bytes"),
            ("w.bin", {"id": 1}, "external buffer 77 does not exist"),
            ("w.bin", {"group": 2}, "group 2 does not exist"),
            ("w.bin", {"packing": "tiled"}, 'packing "tiled"'),
        ],
    )
    def test_faults(self, name, changes, message):
        with pytest.raises(veery.Error, match=message):
            veery.load(self.write(name, **changes))

    def test_bytes_have_no_folder(self, monkeypatch):
        monkeypatch.chdir(self.folder)
        with pytest.raises(veery.UnsupportedError, match="loaded from its path"):
            veery.load(self.write("w.bin").read_bytes())


def signatures(g, weights, variants):
    """For each key, a product by the same buffer. A variant has its rows, scale and bias."""
    g.model.signatureDefs = []
    for key, (rows, scale, bias) in variants.items():
        graph = g.subgraph() if g.outputs else g
        x = graph.input([rows, weights.shape[1]])
        kind = Type(weights.type.name, None if weights.type.name == "float32" else scale)
        shared = graph.tensor(kind, weights.shape, buffer=weights.table.buffer)
        bias = bias and graph.tensor("float32", bias.shape, buffer=bias.table.buffer)
        y = graph.tensor("float32", [rows, weights.shape[0]])
        graph.output(graph.op("FULLY_CONNECTED", [x, shared, bias], y, options("FullyConnected")))
        maps = [schema.TensorMapT("x", x.index)], [schema.TensorMapT("y", y.index)]
        g.model.signatureDefs.append(schema.SignatureDefT(*maps, key, graph.index))
    return g.content()


@pytest.mark.parametrize("dtype", ["float32", "int8", "int4"])
def test_signatures_share_a_buffer(g, dtype):
    weights, first, second = g.weights([40, 64], dtype), g.weights([40]), g.weights([40])
    variants = {
        "prefill": (8, 0.1, first),
        "decode": (1, 0.1, first),
        "other_scale": (1, 0.2, first),
        "other_bias": (1, 0.1, second),
        "no_bias": (1, 0.1, None),
    }
    content = signatures(g, weights, variants)
    ours, theirs = (kind(model_content=content) for kind in (veery.Interpreter, litert.Interpreter))
    for key, (rows, *_) in variants.items():
        x = np.float32(g.random.randint(2, size=[rows, 64]))
        got, expected = (each.get_signature_runner(key)(x=x)["y"] for each in (ours, theirs))
        np.testing.assert_allclose(got, expected, atol=1e-4)


@pytest.mark.skipif(veery.cpu_tier() == "none", reason="the CPU backend has no kernels here")
@pytest.mark.parametrize("dtype", ["float32", "int4"])
def test_signatures_hold_their_weights_once(g, dtype, save):
    size = 8 << 20
    shape = [1024, 2048] if dtype == "float32" else [4096, 4096]
    weights = g.tensor(dtype, shape, buffer=g.buffer(bytes(size)))
    path = save("m.tflite", signatures(g, weights, {f"s{i}": (1 + i, 0.1, None) for i in range(8)}))
    probe = f"""
import os, veery
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
before = resident()
network = veery.load({str(path)!r})
print(resident() - before)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    added = int(subprocess.check_output([sys.executable, "-c", probe], env=environment))
    assert size <= added < 2 * size


def sparse_matrix(g, values):
    tensor = make_sparse(g, g.constant(values, "float32"), [0, 1, 2], [1], {1: 2})
    g.output(g.op("DENSIFY", [tensor]))
    return tensor.table.sparsity


def test_a_sparse_constant_of_zeros(g):
    sparse_matrix(g, np.zeros([2, 4]))
    np.testing.assert_array_equal(veery.load(g.content())(), np.zeros([2, 4]))


@pytest.mark.parametrize(
    ("part", "field", "value", "message"),
    [
        ("indices", "values", [0, 2, 0, 1], "outside shape"),
        ("segments", "values", [0, 5, 4], "segments"),
        ("segments", "values", [0, 4], "segments"),
        ("segments", "values", [], "segments"),
        ("rows", "denseSize", 3, "3 positions"),
        ("rows", "format", 1, "lacks its indices"),
        ("block", "denseSize", 3, "do not divide"),
        ("block", "denseSize", 0, "do not divide"),
        ("whole", "traversalOrder", [0, 0, 2], "order"),
        ("whole", "blockMap", [2], "along axis 2"),
        ("whole", "blockMap", [], "do not fit"),
    ],
)
def test_a_damaged_sparse_constant(g, part, field, value, message):
    whole = sparse_matrix(g, np.ones([2, 4]))
    rows, columns, block = whole.dimMetadata
    parts = {
        "whole": whole,
        "rows": rows,
        "block": block,
        "indices": columns.arrayIndices,
        "segments": columns.arraySegments,
    }
    setattr(parts[part], field, value)
    with pytest.raises(veery.InvalidModelError, match=message):
        veery.load(g.content())


# LiteRT has no kernel for most of what follows, so the format's formula decides.
@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize("dtype", ["int8", "int4", "int2"])
@pytest.mark.parametrize("op", ["DEQUANTIZE", "EMBEDDING_LOOKUP", "FULLY_CONNECTED", "CONV_2D"])
def test_blocks_with_zero_points(g, op, dtype, backend):
    weights, real = blockwise(g, [5, 1, 1, 12] if op == "CONV_2D" else [5, 12], dtype, 4)
    details = weights.table.quantization.details
    scales = g.tensors[details.scales]
    zero_points = g.weights(scales.shape, "int32", (-2, 1))
    details.zeroPoints = zero_points.index
    real = (real - (zero_points.real * scales.real).repeat(4, -1)).reshape(5, 12)
    identity = np.eye(12, dtype=np.float32).reshape(1, 1, 12, 12)
    values, expected, settings = {
        "DEQUANTIZE": ([], real, None),
        "EMBEDDING_LOOKUP": ([np.int32([4, 0, 4])], real[[4, 0, 4]], None),
        "FULLY_CONNECTED": ([identity], real.T, None),
        "CONV_2D": ([identity], real.T[None, None], options("Conv2D", stride_h=1, stride_w=1)),
    }[op]
    inputs = [g.input(value.shape, value.dtype.name) for value in values]
    g.output(g.op(op, [*inputs, weights], "float32", settings))
    got = veery.load(g.content(), backends=[backend])(*values)
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("axes", "shape"), [([1], [1, 3, 1]), ([0, 1], [2, 3, 1])])
def test_scales_along_several_axes(g, axes, shape):
    weights, scales = g.weights([2, 3, 4], "int4"), g.weights(shape, "float32", (0.1, 1))
    weights.table.quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.MultiAxisQuantization,
        details=schema.MultiAxisQuantizationT(scales.index, -1, 0, axes),
    )
    g.output(g.op("DEQUANTIZE", [weights], "float32"))
    np.testing.assert_allclose(veery.load(g.content())(), weights.stored * scales.real, rtol=1e-6)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("scales", 99, "tensor 99 does not exist"),
        ("scales", 2, "must be constant numbers"),
        ("blockSize", 0, "not positive"),
        ("blockSize", 2, "scales do not fit"),
        ("blockSize", 5, "do not divide"),
        ("blockShape", [2, 2], "last axis only"),
    ],
)
def test_damaged_blocks(g, field, value, message):
    weights, _ = blockwise(g, [2, 8], "int4", 4)
    g.output(g.op("DEQUANTIZE", [weights], "float32"))
    setattr(weights.table.quantization.details, field, value)
    with pytest.raises(veery.Error, match=message):
        veery.load(g.content())


@pytest.mark.parametrize("row", [-1, 3])
def test_a_row_outside_an_embedding_table(g, row):
    table = g.weights([3, 4], Type("int8", [0.1, 0.2, 0.3]))
    g.output(g.op("EMBEDDING_LOOKUP", [g.input([1], "int32"), table], "float32"))
    with pytest.raises(veery.InvalidArgumentError, match=f"index {row} is outside"):
        veery.load(g.content())(np.int32([row]))
