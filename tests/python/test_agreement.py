"""The suite's models give LiteRT's answers, and the checks that say so can fail."""

import functools

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import tiny_models
import veery
from bench import agreement, data, nodes
from model_checks import assert_fusion_keeps_the_bits, assert_nodes_agree, draw


@functools.cache
def oracles(name):
    return [agreement.Oracle.of(data.model(name), seed=seed) for seed in range(3)]


@pytest.mark.parametrize("name", data.suite())
def test_suite_model_agrees(name):
    path = data.model(name)
    for oracle, threads in zip(oracles(name), (1, 2, 1), strict=True):
        interpreter = agreement.prepare(veery.Interpreter(path, num_threads=threads))
        assert oracle.excess(agreement.run(interpreter, oracle.inputs)) <= 1
        if max(oracle.allowed) > agreement.LOOSE:
            assert_nodes_agree(path, oracle.inputs)
            assert_fusion_keeps_the_bits(path, oracle.inputs)


def shuffled(output):
    """Moves every element, even if there are only two."""
    order = np.random.default_rng(0).permutation(output.size)
    result = output.copy()
    result.flat[order] = output.flat[np.roll(order, 1)]
    return result


@pytest.mark.parametrize("name", data.suite())
@pytest.mark.parametrize("damage", [np.zeros_like, shuffled])
def test_damaged_outputs_fail_the_rule(name, damage):
    assert all(oracle.excess(oracle.modes[0]) == 0 for oracle in oracles(name))
    assert any(oracle.excess([*map(damage, oracle.modes[0])]) > 1 for oracle in oracles(name))


@pytest.fixture
def demo_inputs():
    return [np.random.default_rng(0).integers(0, 256, (1, 48, 48, 3), np.uint8)]


def test_demo_model_agrees_node_by_node(demo_inputs):
    assert_nodes_agree(tiny_models.DEMO, demo_inputs)
    assert_fusion_keeps_the_bits(tiny_models.DEMO, demo_inputs)


def test_node_check_sees_one_wrong_element(demo_inputs):
    class Faulty(Interpreter):
        def get_tensor(self, index):
            value = super().get_tensor(index)
            value.flat[0] += -3 if value.flat[0] > 0 else 3
            return value

    excesses = [result.excess for result in nodes.check(tiny_models.DEMO, demo_inputs, Faulty)]
    assert min(excesses) > 1


@pytest.mark.parametrize("name", ["kws_ds_cnn_i16", "mlperf_kws_dyn"])
def test_node_check_sees_a_fault_where_litert_approximates(name):
    class Faulty(Interpreter):
        def get_tensor(self, index):
            value = super().get_tensor(index)
            return (0.95 * value).astype(value.dtype)

    path = data.model(name)
    assert min(result.excess for result in nodes.check(path, draw(path, 0), Faulty)) > 1


def test_indices_cover_their_table():
    path = data.model("text_sentiment_f32")
    (indices,) = agreement.sample_inputs(path, Interpreter(str(path)).get_input_details(), 0)
    assert indices.min() < 500 and indices.max() > 9500
