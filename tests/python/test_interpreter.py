"""These tests run on LiteRT too, which shows that it expects what LiteRT does."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from numpy.testing import assert_equal

import tiny_models
import veery
from bench import agreement, data

ROW = np.float32([[5, 6, 7]])
ONES = np.ones_like(ROW)


@pytest.fixture(params=[veery, litert], ids=["veery", "litert"])
def make(request):
    return request.param.Interpreter


@pytest.fixture
def interpreter(make):
    return make(model_content=tiny_models.arithmetic())


def test_runs(interpreter):
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, ROW.repeat(2, 1)[:, ::2])
    interpreter.set_tensor(1, ONES)
    interpreter.invoke()
    interpreter.get_tensor(4)[:] = 0
    assert interpreter.get_tensor(4).tolist() == [[4, 10, 18]]


def test_details_are_litert_s():
    ours, theirs = (module.Interpreter(str(tiny_models.DEMO)) for module in (veery, litert))
    assert_equal(ours.get_input_details(), theirs.get_input_details())
    assert_equal(ours.get_output_details(), theirs.get_output_details())
    assert_equal(ours.get_tensor_details(), theirs.get_tensor_details())


def test_only_constants_have_memory_before_allocation(interpreter):
    assert interpreter.get_tensor(2).tolist() == [1, 2, 3]
    with pytest.raises(ValueError):
        interpreter.set_tensor(0, ROW)
    with pytest.raises(ValueError):
        interpreter.get_tensor(4)
    with pytest.raises(RuntimeError):
        interpreter.invoke()


def test_resize_takes_effect_at_the_next_allocation(interpreter):
    interpreter.allocate_tensors()
    interpreter.resize_tensor_input(0, [5, 3], strict=True)
    assert interpreter.get_input_details()[0]["shape"].tolist() == [5, 3]
    with pytest.raises(RuntimeError):
        interpreter.invoke()
    interpreter.allocate_tensors()
    details = interpreter.get_output_details()[0]
    assert (details["shape"].tolist(), details["shape_signature"].tolist()) == ([5, 3], [-1, 3])
    assert agreement.run(interpreter, [ROW.repeat(5, 0), ONES])[0].tolist() == [[4, 10, 18]] * 5


@pytest.mark.parametrize(
    ("error", "method", "arguments"),
    [
        (ValueError, "set_tensor", (0, ROW.astype(np.float64))),
        (ValueError, "set_tensor", (0, ROW[0])),
        (ValueError, "set_tensor", (0, ROW[:, :2])),
        (ValueError, "set_tensor", (99, ROW)),
        (ValueError, "get_tensor", (99,)),
        (ValueError, "get_tensor_details", (7,)),
        (ValueError, "resize_tensor_input", (0, [[1, 3]])),
        (RuntimeError, "resize_tensor_input", (99, [1, 3])),
        (RuntimeError, "resize_tensor_input", (0, [1, 4], True)),
        (ValueError, "get_signature_runner", ("shift",)),
    ],
)
def test_exception_types(interpreter, error, method, arguments):
    interpreter.allocate_tensors()
    with pytest.raises(error):
        getattr(interpreter, method)(*arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"model_path": "absent.tflite"},
        {"model_content": b"not a model, whatever it is"},
        {"model_path": "a", "model_content": b"b"},
        {"model_path": str(tiny_models.DEMO), "num_threads": 0},
        {"model_path": str(tiny_models.DEMO), "experimental_op_resolver_type": 9},
    ],
)
def test_bad_constructor_arguments(make, arguments):
    with pytest.raises(ValueError):
        make(**arguments)


def test_an_unknown_operator_fails_at_allocation(make):
    interpreter = make(model_content=tiny_models.unsupported())
    with pytest.raises(RuntimeError, match="FirstUnknown"):
        interpreter.allocate_tensors()


@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
def test_preserves_intermediates(make):
    interpreter = make(
        model_content=tiny_models.arithmetic(), experimental_preserve_all_tensors=True
    )
    agreement.invoke(agreement.prepare(interpreter), [ROW, ONES])
    assert interpreter.get_tensor(3).tolist() == [[4, 5, 6]]


def test_signature_runner(interpreter):
    assert interpreter.get_signature_list() == {
        "scale": {"inputs": ["a", "b"], "outputs": ["result"]}
    }
    runner = interpreter.get_signature_runner()
    assert runner(a=ROW.repeat(2, 0), b=ONES)["result"].tolist() == [[4, 10, 18]] * 2
    details = runner.get_input_details()["a"]
    assert (details["name"], details["shape"].tolist()) == ("a:0", [2, 3])
    for wrong in ({"a": ROW}, {"a": ROW, "c": ONES}):
        with pytest.raises(ValueError):
            runner(**wrong)


def test_rank_zero_is_a_scalar(make):
    interpreter = agreement.prepare(make(model_content=tiny_models.identity([], "int32")))
    interpreter.set_tensor(0, np.int32(3))
    assert type(interpreter.get_tensor(0)) is np.int32


def test_reset_all_variables():
    """On Veery alone: LiteRT leaves resource variables as they are."""
    interpreter = agreement.prepare(veery.Interpreter(data.model("wakeword_okay_nabu_i8")))
    first = tiny_models.listen(lambda frame: agreement.run(interpreter, [frame])[0])
    interpreter.reset_all_variables()
    assert tiny_models.listen(lambda frame: agreement.run(interpreter, [frame])[0]) == first
