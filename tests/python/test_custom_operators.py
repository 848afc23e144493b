"""Python functions as custom operators."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from flatbuffers import flexbuffers

import tiny_models
import veery
from tiny_models import build, tensor

X = np.float32([1, -2, 3])


def between_builtins():
    """-Mine(-x), where Mine has options."""
    options = bytes(flexbuffers.Dumps({"factor": 3}))
    operators = [("NEG", [0], [1]), ("Mine", [1], [2], options), ("NEG", [2], [3])]
    return build([tensor(name, [-1]) for name in "wxyz"], operators, [0], [3])


def load(function, content=None):
    return veery.load(content or between_builtins(), custom_operators={"Mine": function})


def scale(inputs, options, state):
    return inputs[0] * flexbuffers.Loads(options)["factor"]


def running_sum(inputs, options, state):
    state["sum"] = state.get("sum", 0) + inputs[0]
    return state["sum"]


def test_function_gets_inputs_and_options():
    network = load(scale)
    np.testing.assert_array_equal(network(X), 3 * X)
    assert [(p.name, p.backend) for p in network.placements()][1] == ("Mine", "reference")


def test_interpreter_takes_them_too():
    functions = {"Mine": scale, "NotInTheModel": running_sum}
    interpreter = veery.Interpreter(model_content=between_builtins(), custom_operators=functions)
    interpreter.resize_tensor_input(0, [3])
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, X)
    interpreter.invoke()
    np.testing.assert_array_equal(interpreter.get_tensor(3), 3 * X)


def test_output_size_may_depend_on_data():
    network = load(lambda inputs, *_: inputs[0][inputs[0] < 0])
    for x in (X, -np.abs(X), np.arange(100, dtype=np.float32)):
        np.testing.assert_array_equal(network(x), x[x > 0])


def test_strings_omitted_inputs_and_several_outputs():
    def split(inputs, options, state):
        text, omitted = inputs
        assert omitted is None and options == b""
        words = text[0].split()
        return words, np.int64(len(words))

    tensors = [tensor("in", [1], "string"), tensor("words", [], "string"), tensor("n", [], "int64")]
    words, count = load(split, build(tensors, [("Mine", [0, -1], [1, 2])], [0], [1, 2]))(["a bc"])
    assert (words.tolist(), count) == ([b"a", b"bc"], 2)


def test_state_belongs_to_one_node_of_one_network():
    operators = [("Mine", [0], [1]), ("Mine", [1], [2])]
    network = load(running_sum, build([tensor(name, [3]) for name in "xyz"], operators, [0], [2]))
    assert [network(X)[0] for _ in range(3)] == [1, 3, 6]
    assert network.clone()(X)[0] == 1
    network.reset_state()
    assert network(X)[0] == 1


class MyError(Exception):
    pass


def test_own_exception_reaches_the_caller_and_the_network_survives():
    def picky(inputs, options, state):
        if inputs[0].sum() == 0:
            raise MyError("all zero")
        return inputs[0]

    network = load(picky)
    with pytest.raises(MyError, match="all zero") as caught:
        network(0 * X)
    assert caught.traceback[-1].name == "picky"
    np.testing.assert_array_equal(network(X), X)

    interpreter = veery.Interpreter(None, between_builtins(), custom_operators={"Mine": picky})
    interpreter.allocate_tensors()
    with pytest.raises(MyError):
        interpreter.invoke()
    interpreter.set_tensor(0, X[:1])
    interpreter.invoke()
    assert interpreter.get_tensor(3).tolist() == [1]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "one array for each output: 1, not 0"),
        ((X, X), "one array for each output: 1, not 2"),
        (X.astype(np.float64), "output 'y' takes float32, not float64"),
        ({"y": X}, "output 'y' takes float32, not object"),
    ],
)
def test_wrong_results_are_named(result, message):
    results = [X, result]
    network = load(lambda *_: results.pop())
    with pytest.raises(veery.InvalidArgumentError, match=rf"Mine \(operator 1\): .*{message}"):
        network(X)
    np.testing.assert_array_equal(network(X), -X)


def test_calling_its_own_network_is_an_error_not_a_deadlock():
    network = load(lambda inputs, *_: network(inputs[0]))
    with pytest.raises(veery.InvalidArgumentError, match="inside its own run"):
        network(X)


def test_threads_share_a_network_or_its_clones():
    network = load(scale)

    def work(i):
        return (network.clone() if i % 2 else network)(X + i)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(work, range(200))), [3 * (X + i) for i in range(200)])


def test_function_lives_as_long_as_its_network():
    def function(inputs, options, state):
        return inputs[0]

    network, alive = load(function), weakref.ref(function)
    del function
    gc.collect()
    np.testing.assert_array_equal(network(X), X)
    del network
    assert alive() is None


def test_unknown_operator_names_the_way_out():
    with pytest.raises(veery.UnsupportedError, match=r"run SecondUnknown .*custom_operators"):
        veery.load(tiny_models.unsupported(), custom_operators={"FirstUnknown": scale})


@pytest.mark.parametrize(
    ("functions", "message"),
    [({"Mine": 3}, "maps names to functions"), ({"NEG": scale}, "computes NEG .* itself")],
)
def test_wrong_registrations_are_refused(functions, message):
    with pytest.raises(veery.InvalidArgumentError, match=message):
        veery.load(between_builtins(), custom_operators=functions)
