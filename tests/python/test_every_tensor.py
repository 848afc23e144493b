"""Reading any tensor with no flag gives what a run that keeps them all has, whatever was fused."""

import numpy as np
import pytest

import model_checks
import veery
from bench import data
from generator import Graph, compare, litert, options
from generator.cases import graphs


def pairs_of_tensors(content, calls):
    """The first call's are computed again, in no order; those of later calls were kept."""
    plain = veery.Interpreter(model_content=content)
    whole = veery.Interpreter(model_content=content, experimental_preserve_all_tensors=True)
    operators = whole._get_ops_details()
    indices = np.random.default_rng(0).permutation([i for o in operators for i in o["outputs"]])
    assert len(indices) > 0
    for number, call in enumerate(calls):
        for interpreter in (plain, whole):
            litert.run(interpreter, [call])
        if number > 0:
            plain.set_tensor(plain.get_input_details()[0]["index"], np.zeros_like(call[0]))
        for index in map(int, indices):
            yield index, plain.get_tensor(index), whole.get_tensor(index)


def assert_all_agree(g, calls):
    for index, got, expected in pairs_of_tensors(g.content(), calls):
        assert compare.difference(g, g.tensors[index].type, got, expected) is None, index


@pytest.mark.parametrize("dtype", graphs.TYPES)
@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(seed, dtype, child):
    g = Graph(np.random.RandomState(seed))
    graphs.Network(g, dtype, [1, 21, 17, 8]).grow(10)
    calls = g.draw_calls()
    compare.store_shapes(g, calls, child)
    assert_all_agree(g, calls)


def test_a_dilation_that_is_written_as_space_to_batch():
    g = Graph(np.random.RandomState(0))
    blocks, edges = g.constant([2, 2]), g.constant([[2, 2], [2, 2]])
    batches = g.op("SPACE_TO_BATCH_ND", [g.input([1, 8, 8, 4]), blocks, edges])
    settings = options("Conv2D", padding=1, stride_w=1, stride_h=1)
    convolved = g.op("CONV_2D", [batches, g.weights([4, 2, 2, 4]), g.weights([4])], None, settings)
    g.output(g.op("BATCH_TO_SPACE_ND", [convolved, blocks, g.constant([[0, 0], [1, 1]])]))
    plain = veery.Interpreter(model_content=g.content())
    plain.allocate_tensors()
    # With the dilation restored there are no batches, so nothing infers their shape.
    assert plain.get_tensor_details()[batches.index]["shape"].size == 0
    assert_all_agree(g, g.draw_calls())


@pytest.mark.parametrize(
    "name",
    ["mlperf_vww_i8", pytest.param("resnet50_i8", marks=pytest.mark.slow)],
)
def test_8_bit_models_give_the_same_bits(name):
    path = data.model(name)
    calls = [model_checks.draw(path, seed) for seed in range(2)]
    for index, got, expected in pairs_of_tensors(path.read_bytes(), calls):
        np.testing.assert_array_equal(got, expected, err_msg=f"tensor {index}")
