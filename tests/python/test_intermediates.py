"""What Veery's Interpreter does beyond LiteRT's, above all to read any tensor with no flag."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert

import tiny_models
import veery
from bench import agreement, data
from tiny_models import build, tensor

ROW = np.float32([[5, 6, 7]])
ONES = np.ones_like(ROW)
FLAG = "experimental_preserve_all_tensors"


@pytest.fixture
def interpreter():
    interpreter = agreement.prepare(veery.Interpreter(model_content=tiny_models.arithmetic()))
    agreement.invoke(interpreter, [ROW, ONES])
    return interpreter


def test_the_first_read_recomputes_and_later_runs_keep_the_tensor(interpreter):
    output = interpreter.tensor(4)()
    assert interpreter.get_tensor(3).tolist() == [[4, 5, 6]]
    assert output.tolist() == [[4, 10, 18]]
    del output
    agreement.invoke(interpreter, [ROW, ROW])
    interpreter.set_tensor(0, ONES)  # Would stop a recomputation.
    assert interpreter.tensor(3)().tolist() == [[0, 0, 0]]


def test_reading_inputs_and_details_is_no_change(interpreter):
    interpreter.get_tensor(0), interpreter.get_input_details(), interpreter.allocate_tensors()
    assert interpreter.get_tensor(3).tolist() == [[4, 5, 6]]


@pytest.mark.parametrize(
    "change",
    [lambda i: i.set_tensor(0, ONES), lambda i: i.tensor(1)()],
    ids=["set", "view"],
)
def test_refuses_after_an_input_may_have_changed(interpreter, change):
    interpreter.get_tensor_details()  # Must not make the interpreter keep every tensor.
    change(interpreter)
    with pytest.raises(ValueError, match=FLAG):
        interpreter.get_tensor(3)


def test_an_input_written_through_a_view_before_the_run_is_no_obstacle(interpreter):
    interpreter.tensor(1)()[:] = 3
    interpreter.invoke()
    assert interpreter.get_tensor(3).tolist() == [[2, 3, 4]]


def test_a_custom_operator_is_not_called_again():
    operators = [("Mine", [0], [1]), ("NEG", [1], [2]), ("ABS", [2], [3])]
    content, calls = build([tensor(name, [1, 3]) for name in "wxyz"], operators, [0], [3]), []
    functions = {"Mine": lambda inputs, *_: calls.append(1) or inputs[0] * len(calls)}
    interpreter = veery.Interpreter(model_content=content, custom_operators=functions)
    agreement.invoke(agreement.prepare(interpreter), [ROW])
    assert interpreter.get_tensor(2).tolist() == (-ROW).tolist()
    assert calls == [1]


def test_with_state_a_read_is_right_or_refused():
    path = data.model("lstm_mnist_f32")
    ours, kept = (agreement.prepare(veery.Interpreter(path, **{FLAG: f})) for f in (False, True))
    for interpreter in (ours, kept) * 2:
        agreement.invoke(interpreter, agreement.sample_inputs(path, ours.get_input_details(), 0))
    outcomes = set()
    for index in np.concatenate([operator["outputs"] for operator in ours._get_ops_details()]):
        try:
            np.testing.assert_array_equal(ours.get_tensor(index), kept.get_tensor(index))
            outcomes.add("right")
        except ValueError as error:
            assert FLAG in str(error)
            outcomes.add("refused")
    assert outcomes == {"right", "refused"}


def test_embeddings_are_litert_s():
    path = data.model("mlperf_resnet8_f32")
    ours = agreement.prepare(veery.Interpreter(path))
    kind = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    theirs = agreement.prepare(litert.Interpreter(path, None, None, 1, kind, True))
    inputs = agreement.sample_inputs(path, ours.get_input_details(), 0)
    pool = next(op for op in ours._get_ops_details() if op["op_name"] == "AVERAGE_POOL_2D")
    for interpreter in (ours, theirs):
        agreement.invoke(interpreter, inputs)
    for index in (*pool["outputs"], *pool["inputs"]):
        assert agreement.distance(ours.get_tensor(index), theirs.get_tensor(index)) < 1e-4


def test_a_runner_cannot_move_memory_under_a_view(interpreter):
    view = interpreter.tensor(0)()
    with pytest.raises(RuntimeError, match=r"tensor\(\)"):
        interpreter.get_signature_runner()(a=ROW.repeat(1000, 0), b=ONES)
    assert view.tolist() == ROW.tolist()


def test_a_constant_cannot_be_written_in_vain(interpreter):
    with pytest.raises(ValueError, match="read-only"):
        interpreter.tensor(2)()[0] = 9


def test_what_veery_cannot_use_is_never_ignored_in_silence():
    content = tiny_models.arithmetic()
    with pytest.raises(ValueError, match="delegates"):
        veery.Interpreter(model_content=content, experimental_delegates=[object()])
    with pytest.warns(RuntimeWarning, match="custom_op_registerers"):
        veery.InterpreterWithCustomOps(["Registerer"], model_content=content)
