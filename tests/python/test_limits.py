"""Small files that ask for too much are refused, in a process that could not have given it."""

import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tiny_models
import veery
from generator import Graph, options
from generator.storage import make_sparse

HUGE = [2**16, 2**15]  # 8 GiB of floats.
# Without the limit, each of these would end in "out of memory", or the timeout.
CHILD = """
import re, resource, sys, numpy as np, veery
size = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_AS, (size + (256 << 20),) * 2)
try:
    interpreter = veery.Interpreter(sys.argv[1])
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        if detail["dtype"] == np.int32:
            interpreter.set_tensor(detail["index"], np.int32([2**16, 2**15]))
    interpreter.invoke()
except (RuntimeError, ValueError) as error:
    print(error)
"""


def graph():
    return Graph(np.random.RandomState(0))


def input_(g):
    g.output(g.input(HUGE))


def broadcast(g):
    both = g.op("MUL", [g.input([HUGE[0], 1]), g.input([1, HUGE[1]])])
    g.output(g.op("SUM", [both, g.constant([0, 1])], settings=options("Reducer")))


def arena(g):
    """Each tensor fits alone."""
    rows, columns = g.input([2**14, 1]), g.input([1, 2**14])
    parts = [g.op("ADD", [rows, columns]) for _ in range(6)]
    for part in parts:
        g.output(g.op("SUM", [part, g.constant([0, 1])], settings=options("Reducer")))
    for part in parts:
        g.output(g.op("REDUCE_MAX", [part, g.constant([0, 1])], settings=options("Reducer")))


def folded_fill(g):
    g.output(g.op("FILL", [g.constant(HUGE), g.constant(1, "float32")], "float32"))


def fill_at_run_time(g):
    g.output(g.op("FILL", [g.input([2], "int32"), g.constant(1, "float32")], "float32"))


def sparse_zeros(g):
    zeros = make_sparse(g, g.constant(np.zeros([4, 4]), "float32"), [0, 1], [1], {})
    zeros.table.shape = [4, 2**29]
    return zeros


def sparse(g):
    g.output(g.op("DENSIFY", [sparse_zeros(g)]))


def packed_weights(g):
    """A tensor with no data counts as zeros."""
    g.output(g.op("FULLY_CONNECTED", [g.input([1, HUGE[1]]), g.tensor("float32", HUGE)]))


def weights_in_many_panels(g):
    weights = g.tensor("float32", [2**31 - 1, 1])
    g.output(g.op("FULLY_CONNECTED", [g.input([1, 1]), weights]))


def state(g):
    one, zero = g.constant([[1]], "float32"), g.constant([0], "float32")
    operands = [g.input([1, 1]), one, one, zero, variable := g.variable([2**31 - 1, 1])]
    g.op("RNN", operands, g.tensor("float32", [1, 1]), options("RNN"))
    g.output(variable)


def loop(g, body):
    """For ever."""
    condition, inside = g.subgraph(), g.subgraph()
    condition.input([1])
    condition.output(condition.constant(True, "bool"))
    inside.output(body(inside, inside.input([1])))
    settings = options(
        "While", cond_subgraph_index=condition.index, body_subgraph_index=inside.index
    )
    return lambda x: g.op("WHILE", [x], settings=settings)


def endless(g):
    g.output(loop(g, lambda inside, x: x)(g.input([1])))


def nested_loops(g):
    g.output(loop(g, lambda inside, x: loop(inside, lambda _, y: y)(x))(g.input([1])))


def huge_window(g):
    settings = options("Pool2D", stride_h=1, stride_w=1, filter_height=2000, filter_width=2000)
    g.output(g.op("AVERAGE_POOL_2D", [g.input([1, 2000, 2000, 1])], settings=settings))


def huge_constant_product(g):
    ones = g.op("FILL", [g.constant([5000, 5000]), g.constant(1, "int8")], "int8")
    g.output(g.op("BATCH_MATMUL", [ones, ones], "int32", options("BatchMatMul")))


def calls(g, depth, fan):
    """Each level calls the next `fan` times."""
    x = g.input([1])
    if depth > 1:
        calls(callee := g.subgraph(), depth - 1, fan)
        settings = options(
            "StableHLOComposite", name="f", decomposition_subgraph_index=callee.index
        )
        for _ in range(fan):
            x = g.op("STABLEHLO_COMPOSITE", [x], settings=settings)
    g.output(g.op("NEG", [x]))


def deep(g):
    calls(g, 100, 1)


def doubling_calls(g):
    calls(g, 60, 2)


def nine_dimensions(g):
    g.output(g.input([1] * 9))


def content(case):
    case(g := graph())
    return g.content()


def refusal(path, **environment):
    result = subprocess.run(
        [sys.executable, "-c", CHILD, path],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


MEMORY = [input_, broadcast, arena, folded_fill, fill_at_run_time, sparse, packed_weights, state]
MEMORY += [weights_in_many_panels]


@pytest.mark.parametrize(
    ("case", "limit"),
    [
        *((case, "max_memory") for case in MEMORY),
        (endless, "max_loop_rounds"),
        (nested_loops, "max_loop_rounds"),
        (huge_window, "max_operations"),
        (huge_constant_product, "max_operations"),
        (deep, "max_subgraph_depth"),
        pytest.param(doubling_calls, "max_operations", marks=pytest.mark.slow),
    ],
)
def test_the_defaults_refuse(case, limit, save):
    message = refusal(save("model.tflite", content(case)))
    assert f"past the limit {limit} = " in message and f"set VEERY_{limit.upper()}" in message


def test_calls_that_double_at_each_level_are_not_all_inlined(save):
    path = save("model.tflite", content(doubling_calls))
    assert "max_operations = 1000000000;" in refusal(path, VEERY_MAX_OPERATIONS="1e9")


def long_name_as_many_outputs(g):
    g.output(*[g.input([1])] * 5000)


def long_name_in_many_refusals(g):
    unusable = g.tensor("float32", [1], type=schema.TensorType.VARIANT)
    g.output(*(g.op("NEG", [unusable]) for _ in range(1000)))


def long_name_in_many_folds(g):
    constant = g.weights([2000])
    g.output(*(g.op("NEG", [constant]) for _ in range(1000)))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (long_name_as_many_outputs, "tables unpack to more than"),
        (long_name_in_many_refusals, "tables unpack to more than"),
        (long_name_in_many_folds, None),
    ],
)
def test_a_long_name_is_not_copied_for_each_use(case, expected, save):
    case(g := graph())
    g.tensors[0].table.name = "n" * 500_000
    message = refusal(save("model.tflite", g.content()))
    assert expected in message if expected else message == ""


def test_the_rank_is_limited(save):
    assert "8 dimensions" in refusal(save("model.tflite", content(nine_dimensions)))


def test_past_what_the_system_gives_is_an_error_too(save):
    path = save("model.tflite", content(input_))
    assert "out of memory" in refusal(path, VEERY_MAX_MEMORY="inf")


def test_reading_a_sparse_constant_is_limited():
    g = graph()
    g.output(g.input([1]))
    index = sparse_zeros(g).index
    with pytest.raises(ValueError, match="max_memory"):
        veery.Interpreter(model_content=g.content()).get_tensor(index)


def test_limits_can_be_raised_and_survive_pickling():
    with pytest.raises(veery.LimitError, match="100 deep"):
        veery.load(content(deep))
    network = veery.load(content(deep), limits=veery.Limits(max_subgraph_depth=math.inf))
    assert pickle.loads(pickle.dumps(network))(np.float32([2])) == 2


def test_limits_can_be_lowered():
    limits = veery.Limits(max_loop_rounds=5)
    interpreter = veery.Interpreter(model_content=content(endless), limits=limits)
    interpreter.allocate_tensors()
    with pytest.raises(RuntimeError, match="max_loop_rounds = 5;"):
        interpreter.invoke()


def test_a_network_outlives_a_refusal():
    """Large inputs are read in place, and taking them back needs memory too."""
    network = veery.load(tiny_models.arithmetic(), limits=veery.Limits(max_memory=1e6))
    for rows in (30_000, 100_000):
        with pytest.raises(veery.LimitError, match="max_memory = 1000000;"):
            network(*np.ones([2, 3 * rows, 3], np.float32))
        assert network(np.float32([[2, 2, 2]]), np.float32([[1, 1, 1]])).tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("value", [-1, math.nan, "much"])
def test_a_limit_must_be_a_number(value):
    with pytest.raises(veery.InvalidArgumentError, match="max_memory must be a number"):
        veery.load(tiny_models.DEMO, limits=veery.Limits(max_memory=value))
