"""These tests run on LiteRT too, which shows that it expects what LiteRT does."""

import gc
import inspect
import re
import subprocess

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from numpy.testing import assert_array_equal

import tiny_models
import veery
from bench import agreement, data

ROW = np.float32([[5, 6, 7]])
ONES = np.ones_like(ROW)


@pytest.fixture(params=[veery.interpreter, litert], ids=["veery", "litert"])
def module(request):
    return request.param


@pytest.fixture
def make(module):
    return module.Interpreter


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


@pytest.mark.parametrize("name", veery.interpreter.__all__)
def test_every_public_member_takes_litert_s_arguments(name):
    def members(item):
        if not inspect.isclass(item):
            return {"": item}
        names = [member for member in dir(item) if member == "__init__" or member[0] != "_"]
        return {member: getattr(item, member) for member in names}

    def parameters(function):
        if inspect.isfunction(function):
            found = inspect.signature(function).parameters.values()
            return [p.name for p in found if p.kind == p.POSITIONAL_OR_KEYWORD]
        return re.findall(r"(?:\(|, )(\w+)", function.__doc__.split(" -> ")[0])

    ours, theirs = (members(getattr(module, name)) for module in (veery.interpreter, litert))
    assert ours.keys() == theirs.keys()
    for member, function in theirs.items():
        if inspect.isfunction(function):
            assert parameters(ours[member]) == parameters(function), member


def assert_same(ours, theirs):
    """Types count too: programs look a dtype up in a set, and do arithmetic on a shape."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    "name",
    ["demo", "face_detection_full_sparse_f16", "text_sentiment_f32", "wakeword_okay_nabu_i8"],
)
def test_details_are_litert_s(name, compress):
    path = tiny_models.DEMO if name == "demo" else data.model(name)
    ours, theirs = (
        module.Interpreter(path, experimental_compress_quantization_zero_points=compress)
        for module in (veery, litert)
    )
    for method in (
        *("get_input_details", "get_output_details", "get_tensor_details", "num_subgraphs"),
        *("get_signature_list", "_get_full_signature_list", "_get_ops_details"),
    ):
        assert_same(getattr(ours, method)(), getattr(theirs, method)())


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
        (ValueError, "set_tensor", (0, [[5.0, 6.0, 7.0]])),
        (ValueError, "get_tensor", (99,)),
        (ValueError, "get_tensor", (-1,)),
        (ValueError, "get_tensor", (0, 5)),
        (ValueError, "get_tensor_details", (7,)),
        (ValueError, "resize_tensor_input", (0, [[1, 3]])),
        (RuntimeError, "resize_tensor_input", (99, [1, 3])),
        (RuntimeError, "resize_tensor_input", (0, [1, 4], True)),
        (RuntimeError, "resize_tensor_input", (0, [3], True)),
        (RuntimeError, "resize_tensor_input", (0, [-1, 3])),
        (RuntimeError, "resize_tensor_input", (2, [4])),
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
        {"model_path": str(tiny_models.DEMO), "num_threads": 2.0},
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
    for wrong in ({"a": ROW}, {"a": ROW, "c": ONES}, {"a": ROW, "b": ONES.astype(float)}):
        with pytest.raises(ValueError):
            runner(**wrong)
    with pytest.raises(RuntimeError):
        runner(a=ROW[:, :2], b=ONES)


def test_a_runner_and_its_interpreter_share_their_tensors(interpreter):
    interpreter.get_signature_runner("scale")(a=ROW.repeat(4, 0), b=ONES)
    assert interpreter.get_input_details()[0]["shape"].tolist() == [4, 3]
    interpreter.set_tensor(1, 2 * ONES)
    interpreter.invoke()
    assert interpreter.get_tensor(4).tolist() == [[3, 8, 15]] * 4


def test_a_signature_with_a_subgraph_of_its_own(make):
    interpreter = make(model_content=tiny_models.two_signatures())
    with pytest.raises(ValueError):
        interpreter.get_signature_runner()
    runner = interpreter.get_signature_runner("spread")
    result = runner(c=np.float32([-1]), a=np.float32([-2, -3]), b=np.float32([-4, 5, 6, 7]))
    expected = {"x": [2, 3], "y": [4, 5, 6, 7], "z": [1]}
    assert_same(result, {name: np.float32(values) for name, values in expected.items()})
    details = runner.get_output_details()["y"]
    assert details["shape"].tolist() == [4]
    assert interpreter.get_tensor(details["index"], 1).tolist() == expected["y"]
    assert interpreter.get_input_details()[0]["shape"].tolist() == [1, 3]


def test_runners_and_views_outlive_the_name_of_their_interpreter(make):
    runner = make(model_content=tiny_models.arithmetic()).get_signature_runner()
    gc.collect()
    assert runner(a=ROW, b=ONES)["result"].tolist() == [[4, 10, 18]]
    interpreter = agreement.prepare(make(model_content=tiny_models.arithmetic()))
    interpreter.set_tensor(0, ROW)
    view = interpreter.tensor(0)()
    del interpreter
    gc.collect()
    assert view.tolist() == ROW.tolist()


def test_rank_zero_is_a_scalar(make):
    interpreter = agreement.prepare(make(model_content=tiny_models.identity([], "int32")))
    interpreter.set_tensor(0, np.int32(3))
    assert type(interpreter.get_tensor(0)) is np.int32


def test_views_write_inputs_and_read_outputs(interpreter):
    a, b, product = map(interpreter.tensor, (0, 1, 4))
    with pytest.raises(ValueError):
        a()
    interpreter.allocate_tensors()
    for scale in (1, 2):
        a()[0], b()[0] = scale * ROW[0], scale
        interpreter.invoke()
        assert product().tolist() == [[4 * scale, 10 * scale, 18 * scale]]
    assert interpreter.tensor(2)().tolist() == [1, 2, 3]
    with pytest.raises(ValueError):
        interpreter.tensor(99)()


@pytest.mark.parametrize(
    ("method", "arguments"),
    [("invoke", ()), ("allocate_tensors", ()), ("resize_tensor_input", (0, [2, 3]))],
)
def test_nothing_moves_while_a_slice_of_a_view_lives(interpreter, method, arguments):
    interpreter.allocate_tensors()
    part = interpreter.tensor(4)()[0, 1:]
    with pytest.raises(RuntimeError):
        getattr(interpreter, method)(*arguments)
    del part
    getattr(interpreter, method)(*arguments)


def test_outputs_can_be_resized_and_set_too(interpreter):
    for index in (0, 4):
        interpreter.resize_tensor_input(np.int64(index), (2, 3))
    interpreter.allocate_tensors()
    interpreter.set_tensor(4, ROW.repeat(2, 0))
    assert interpreter.get_tensor(4).tolist() == ROW.repeat(2, 0).tolist()


def test_a_failed_allocation_can_be_mended(interpreter):
    interpreter.resize_tensor_input(0, [1, 2])
    with pytest.raises(RuntimeError):
        interpreter.allocate_tensors()
    interpreter.resize_tensor_input(0, [2, 3])
    interpreter.allocate_tensors()
    assert agreement.run(interpreter, [ROW.repeat(2, 0), ONES])[0].tolist() == [[4, 10, 18]] * 2


def test_strings(make):
    interpreter = agreement.prepare(make(model_content=tiny_models.identity([2], "string")))
    assert interpreter.get_input_details()[0]["dtype"] is np.bytes_
    interpreter.set_tensor(0, np.array([b"one", b"three"]))
    assert_same(interpreter.get_tensor(0), np.array([b"one", b"three"], object))


def test_content_must_be_bytes(make):
    with pytest.raises(TypeError):
        make(model_content=bytearray(tiny_models.arithmetic()))


@pytest.mark.parametrize("resolver", range(4))
def test_every_resolver_type_runs(module, resolver):
    interpreter = module.InterpreterWithCustomOps(
        model_content=tiny_models.arithmetic(),
        experimental_op_resolver_type=module.OpResolverType(resolver),
        experimental_delegates=[],
    )
    assert agreement.run(agreement.prepare(interpreter), [ROW, ONES])[0].tolist() == [[4, 10, 18]]


# LiteRT's own destructor stumbles over a delegate that failed to load.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_delegate_that_is_absent_or_refuses(module, tmp_path):
    with pytest.raises(OSError, match="absent"):
        module.load_delegate(str(tmp_path / "absent.so"))
    source = """void* tflite_plugin_create_delegate() { return 0; }
                void tflite_plugin_destroy_delegate() {}"""
    library = str(tmp_path / "without_device.so")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    with pytest.raises(ValueError, match=r"Failed to load delegate from .*without_device"):
        module.load_delegate(library, {"device": "usb"})
    gc.collect()


def recurrent_calls(make):
    interpreter = agreement.prepare(make(data.model("lstm_mnist_f32")))
    digit = np.random.default_rng(0).random(interpreter.get_input_details()[0]["shape"], "f")
    return interpreter, lambda: agreement.run(interpreter, [digit])[0].tolist()


def test_a_reset_clears_recurrent_state(make):
    interpreter, call = recurrent_calls(make)
    first = call()
    assert call() != first
    interpreter.reset_all_variables()
    assert call() == first


def test_only_an_allocation_after_a_resize_clears_recurrent_state(make):
    interpreter, call = recurrent_calls(make)
    details, first = interpreter.get_input_details()[0], call()
    for factor, cleared in ((1, False), ([1, 2, 1], True)):
        interpreter.resize_tensor_input(details["index"], details["shape"] * factor)
        interpreter.resize_tensor_input(details["index"], details["shape"])
        interpreter.allocate_tensors()
        assert (call() == first) is cleared


def test_a_reset_leaves_resource_variables(make):
    def second_hearing(reset):
        interpreter = agreement.prepare(make(data.model("wakeword_okay_nabu_i8")))
        first = tiny_models.listen(lambda frame: agreement.run(interpreter, [frame])[0])
        if reset:
            interpreter.reset_all_variables()
        second = tiny_models.listen(lambda frame: agreement.run(interpreter, [frame])[0])
        assert second != first
        return second

    assert second_hearing(reset=True) == second_hearing(reset=False)
