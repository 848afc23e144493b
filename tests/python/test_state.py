"""What recurrent layers and random sources keep between calls, and what they refuse."""

import numpy as np
import pytest

import veery
from generator import Graph, Type, compare, litert, options
from generator.cases import random_numbers, recurrent

LAYERS = {
    "lstm": lambda g: recurrent.lstm(g, "UNIDIRECTIONAL_SEQUENCE_LSTM", "float", "plain"),
    "integer_lstm": lambda g: recurrent.integer_lstm(g, "LSTM", False, False),
    "rnn": lambda g: recurrent.rnn(g, "RNN", "dynamic"),
    "svdf": lambda g: recurrent.svdf(g, "integer"),
}


def graph():
    return Graph(np.random.RandomState(0))


def interpreter_of(g, backend="cpu", **settings):
    kind = compare.BACKENDS[backend]
    return veery.Interpreter(
        model_content=g.content(), experimental_op_resolver_type=kind, **settings
    )


@pytest.mark.parametrize("backend", compare.BACKENDS)
@pytest.mark.parametrize("layer", LAYERS)
def test_state_lasts_until_a_reset(layer, backend):
    LAYERS[layer](g := graph())
    calls, interpreter = g.draw_calls()[:1] * 2, interpreter_of(g, backend)
    first, second = litert.run(interpreter, calls)
    assert not np.array_equal(first[0], second[0])
    interpreter.reset_all_variables()
    np.testing.assert_equal(litert.run(interpreter, calls), [first, second])


def test_only_a_reset_of_all_state_restarts_random_numbers():
    random_numbers.seeded(g := graph(), "RANDOM_UNIFORM")
    [call], interpreter, network = g.draw_calls()[:1], interpreter_of(g), veery.load(g.content())
    [first] = litert.run(interpreter, [call])
    interpreter.reset_all_variables()
    assert not np.array_equal(litert.run(interpreter, [call])[0][0], first[0])
    for _ in range(2):
        np.testing.assert_equal(network(*call), first[0])
        network.reset_state()


def rnn(g, batch=2):
    tensors = [g.input([batch, 3]), *recurrent.rnn_tensors(g, "float", batch, 3, 5)]
    g.output(g.op("RNN", tensors, "float32", options("RNN")))
    return tensors


@pytest.mark.parametrize("backend", compare.BACKENDS)
def test_another_batch_size_starts_from_zeros(backend):
    _, weights, _, bias, state = rnn(g := graph())
    interpreter = interpreter_of(g, backend, experimental_preserve_all_tensors=True)
    calls = [[g.values([batch, 3], "float32")] for batch in (2, 7)]
    (output,) = litert.run(interpreter, calls)[1]
    np.testing.assert_allclose(output, calls[1][0] @ weights.real.T + bias.real, atol=1e-5)
    np.testing.assert_array_equal(interpreter.get_tensor(state.index), output)


def assert_refused(g, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        litert.run(interpreter_of(g), g.draw_calls())


@pytest.mark.parametrize(
    ("position", "shape", "message"),
    [
        (1, [5, 4], r"input weights must have shape \[5, 3\]"),
        (2, [5, 6], r"recurrent weights must have shape \[5, 5\]"),
        (3, [4], r"bias must have shape \[5\]"),
    ],
)
def test_weights_that_do_not_fit_are_refused(position, shape, message):
    rnn(g := graph())
    g.table.operators[0].inputs[position] = g.weights(shape).index
    assert_refused(g, message)


def test_weights_with_a_zero_point_are_refused():
    rnn(g := graph())
    g.table.operators[0].inputs[1] = g.weights([5, 3], Type("int8", 0.1, 3)).index
    assert_refused(g, "no zero point")


def test_an_lstm_with_eight_bit_sums_is_refused():
    LAYERS["integer_lstm"](g := graph())
    g.table.operators[0].intermediates = g.table.operators[0].intermediates[:4] * 3
    assert_refused(g, "5 intermediate tensors, not 12")


def test_numeric_verify_names_the_element_past_its_tolerance():
    g = graph()
    tensors = [g.input([2], Type("int8", 0.5), values=[2, 2]), g.input([2], values=[1, 2])]
    g.output(g.op("NumericVerify", tensors, "float32", {"tolerance": 1.0, "log_if_failed": True}))
    assert_refused(g, "element 1 is 1")


def test_a_table_must_be_filled_before_it_is_read():
    g = graph()
    table = g.op("HASHTABLE", [], g.tensor("resource", [1]), options("Hashtable"))
    g.output(
        g.op("HASHTABLE_FIND", [table, g.input([2], "string"), g.weights([1], "int64")], "int64")
    )
    assert_refused(g, "before it is filled")


def test_endless_skip_grams_are_refused():
    g = graph()
    text = g.input([1], "string", values=[b"a " * 200])
    g.output(
        g.op("SKIP_GRAM", [text], "string", options("SkipGram", ngram_size=100, max_skip_size=99))
    )
    assert_refused(g, "past the limit")
