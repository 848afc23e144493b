"""The choice of backends, and the caller's own arrays, from Python."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tiny_models
import veery

ROW = np.float32([[5, 6, 7]])
ONES = np.ones_like(ROW)
EXPECTED = [[4, 10, 18]]


def load(**settings):
    return veery.load(tiny_models.arithmetic(), **settings)


def backends_of(network):
    return [placement.backend for placement in network.placements()]


def transfers(steps):
    return [step.transfer for step in steps if step.transfer]


def arrays():
    """Two inputs and an output, well inside one page."""
    memory = np.zeros(2048, np.float32)
    start = -memory.ctypes.data % 4096 // 4
    a, b, result = (memory[start + 64 * i :][:3].reshape(1, 3) for i in range(3))
    a[:], b[:] = ROW, ONES
    return a, b, result


@pytest.mark.parametrize("key", [1, (0, 1)])
@pytest.mark.parametrize(("allow_import", "copies"), [(True, []), (False, ["copy"])])
def test_a_hint_moves_one_operator_and_the_profile_shows_any_copy(key, allow_import, copies):
    network = load(hints={key: "reference"}, allow_import=allow_import)
    assert backends_of(network) == ["cpu", "reference"]
    assert network(ROW, ONES).tolist() == EXPECTED
    assert transfers(network.profile(ROW, ONES)) == copies


def test_strict_refuses_what_would_fall_back():
    tensors = [tiny_models.tensor("x", [2], "bool"), tiny_models.tensor("y", [-1, 1], "int64")]
    content = tiny_models.build(tensors, [("WHERE", [0], [1])], [0], [1])
    [placement], [support] = veery.load(content).placements(), veery.support(content)
    assert (placement.backend, support.refusals["reference"]) == ("reference", None)
    assert support.refusals["cpu"] in placement.reason
    with pytest.raises(veery.UnsupportedError, match="WHERE"):
        veery.load(content, strict=True)
    assert backends_of(veery.load(content, strict=True, backends=["cpu", "reference"])) == [
        "reference"
    ]


def test_support_answers_for_a_model_that_cannot_run():
    first, second = veery.support(
        tiny_models.unsupported(), custom_operators={"FirstUnknown": print}
    )
    assert (first.name, first.refusals["reference"]) == ("FirstUnknown", None)
    assert all(second.refusals.values())


def test_backends_are_listed():
    assert veery.list_backends().items() >= {"cpu": None, "reference": None}.items()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backends": ["abacus"]}, "abacus"),
        ({"hints": {9: "cpu"}}, "9"),
        ({"precision": "float8"}, "float8"),
        ({"precision": "float16", "backends": ["reference"]}, "float16"),
        ({"plugins": [tiny_models.STAR]}, "star.png"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(veery.Error, match=message):
        load(**settings)


@pytest.mark.parametrize(("allow_import", "transfer"), [(True, "import"), (False, "copy")])
def test_bound_arrays_are_used_in_place(allow_import, transfer):
    network, (a, b, result) = load(allow_import=allow_import), arrays()
    bound = network.bind([a, b], result)
    bound.run()
    assert result.tolist() == EXPECTED
    a += 1
    assert network(ROW.repeat(9, 0), ROW).shape == (9, 3)
    assert (a.tolist(), result.tolist()) == ([[6, 7, 8]], EXPECTED)
    assert transfers(bound.profile()) == [transfer] * 3
    assert result.tolist() == [[5, 12, 21]]


def test_bound_arrays_keep_all_that_they_need_and_may_overlap():
    rows = np.arange(3000, dtype=np.float32).reshape(-1, 3)
    expected = (rows[:-1] - 1) * [1, 2, 3]
    load().bind([rows[:-1], ONES.copy()], [rows[1:]]).run()
    assert_array_equal(rows[1:], expected)


def test_output_shapes_are_known_before_a_run():
    assert load().output_shapes([(7, 3), (1, 3)]) == [(7, 3)]


@pytest.mark.parametrize(
    ("a", "result", "message"),
    [
        (ROW.tolist(), ONES, "numpy array"),
        (ROW.repeat(2, 1)[:, ::2], ONES, "contiguous"),
        (ROW.astype(">f4"), ONES, "takes float32"),
        (ROW, np.frombuffer(bytes(12), np.float32), "read-only"),
        (ROW, [ONES, ONES], "one array for each output: 1, not 2"),
        (ROW, np.zeros(2, np.float32), "needs 12 bytes"),
        (ROW, np.zeros(4, np.float32), "does not fill"),
    ],
)
def test_arrays_that_cannot_be_bound_do_no_harm(a, result, message):
    network = load()
    with pytest.raises(veery.InvalidArgumentError, match=message):
        network.bind([a, ONES], result).run()
    assert network(ROW, ONES).tolist() == EXPECTED
