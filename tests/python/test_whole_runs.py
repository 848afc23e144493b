"""What must hold for any model, however it is run."""

import numpy as np
import pytest

import veery
from generator import Graph, compare, options
from generator.cases import detection, graphs, oddities


@pytest.mark.parametrize(
    "settings",
    [{"num_threads": 3}, {"experimental_preserve_all_tensors": True}],
    ids=["threads", "kept_tensors"],
)
@pytest.mark.parametrize("dtype", graphs.TYPES)
@pytest.mark.parametrize("seed", range(4))
def test_settings_change_no_result(seed, dtype, settings, child):
    g = Graph(np.random.RandomState(seed))
    graphs.Network(g, dtype, [1, 61, 47, 24]).grow(10)
    calls = g.draw_calls()
    compare.store_shapes(g, calls, child)
    plain = compare.run_veery(g.content(), calls, "cpu")
    assert (
        compare.first_difference(g, compare.run_veery(g.content(), calls, "cpu", **settings), plain)
        is None
    )


@pytest.mark.parametrize("backend", compare.BACKENDS)
@pytest.mark.parametrize("form", detection.FORMS)
def test_places_after_the_last_detection_are_zero(form, backend):
    g = Graph(np.random.RandomState(0))
    g.output(*detection.detector(g, "float32", form)[0])
    busy, (boxes, scores) = g.draw_calls()
    first, second = compare.run_veery(g.content(), [busy, [boxes, scores - 1]], backend)
    assert first[3] > 0
    assert not any(output.any() for output in second)


@pytest.mark.parametrize("backend", compare.BACKENDS)
@pytest.mark.parametrize(
    ("op", "types", "result"),
    [
        ("ADD", ["float32", "qint8"], "float32"),
        ("ADD", ["qint8", "quint8"], "qint8"),
        ("MUL", ["int32", "int32"], "float32"),
        ("FULLY_CONNECTED", ["qint8", "float32"], "qint8"),
        ("FULLY_CONNECTED", ["float32", "int32"], "float32"),
        ("BATCH_MATMUL", ["float32", "float32"], "qint8"),
        ("CONCATENATION", ["float32", "int32"], "float32"),
        ("EMBEDDING_LOOKUP", ["int32", "int8"], "float32"),
        ("TANH", ["int8"], "int8"),
    ],
)
def test_a_mix_of_types_is_refused(op, types, result, backend):
    g = Graph(np.random.RandomState(0))
    g.output(g.op(op, [g.input([2, 2], dtype) for dtype in types], result))
    with pytest.raises(veery.UnsupportedError, match=rf"{op} \(operator 0\)"):
        veery.load(g.content(), backends=[backend])


@pytest.mark.parametrize("oddity", ["bias_on_axis_3", "buffers_of_no_length"])
def test_oddities_that_litert_refuses_change_nothing(oddity):
    g = Graph(np.random.RandomState(0))
    bias = oddities.tiny_scales(g)
    calls = g.draw_calls()
    plain = compare.run_veery(g.content(), calls, "cpu")
    if oddity == "bias_on_axis_3":
        bias.table.quantization.quantizedDimension = 3
    else:
        g.inputs[0].table.buffer = g.outputs[0].table.buffer = g.buffer(b"")
    np.testing.assert_array_equal(compare.run_veery(g.content(), calls, "cpu"), plain)


def test_a_tensor_without_data_or_producer_is_zeros():
    g = Graph(np.random.RandomState(0))
    g.output(g.op("ADD", [g.input([2]), g.tensor("float32", [2])]))
    assert veery.load(g.content())(np.float32([1, 2])).tolist() == [1, 2]


@pytest.mark.parametrize("backend", compare.BACKENDS)
@pytest.mark.parametrize("dtype", ["qint8", "quint8"])
def test_8_bit_averages_round_halves_away_from_zero(dtype, backend):
    g = Graph(np.random.RandomState(0))
    window = {"filter_height": 2, "filter_width": 3, "stride_h": 2, "stride_w": 3}
    image = g.input([1, 2, 3, 400], dtype)
    g.output(g.op("AVERAGE_POOL_2D", [image], settings=options("Pool2D", **window)))
    calls = g.draw_calls()
    sums = calls[0][0].sum((1, 2), np.int64).ravel()
    assert (sums % 6 == 3).any()
    averages = compare.run_veery(g.content(), calls, backend)[0][0].ravel()
    assert (averages == np.sign(sums) * ((abs(sums) + 3) // 6)).all()
