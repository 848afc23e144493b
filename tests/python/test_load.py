import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tiny_models
import veery
from bench import data
from tiny_models import listen

A = np.arange(12, dtype=np.float32).reshape(4, 3)
B = np.ones((4, 3), np.float32)
EXPECTED = (A - B) * [1, 2, 3]


@pytest.fixture
def network():
    return veery.load(tiny_models.arithmetic())


def test_resizes_by_itself_and_returns_copies(network):
    results = {rows: network(A[:rows], B[:rows]) for rows in (1, 4, 0, 2)}
    for rows, result in results.items():
        assert_array_equal(result, EXPECTED[:rows])


def test_a_large_input_is_only_borrowed(network):
    large = np.tile(A, (2000, 1))
    large.setflags(write=False)
    assert_array_equal(network(large, B[:1]), np.tile(EXPECTED, (2000, 1)))
    assert_array_equal(veery.load(tiny_models.identity([-1, 3]))(large), large)
    assert [step.backend for step in network.profile(large, B[:1]) if step.transfer] == ["caller"]
    with pytest.raises(veery.InvalidArgumentError):
        network(large, B[:2])
    del large
    assert_array_equal(network(A, B), EXPECTED)


def test_takes_inputs_by_either_name(network):
    assert_array_equal(network(b=B, a=A), EXPECTED)
    assert_array_equal(network(A, **{"b:0": B}), EXPECTED)


def test_signature_by_key():
    network = veery.load(tiny_models.arithmetic(), signature="scale")
    assert [tensor.name for tensor in network.outputs] == ["result"]
    assert_array_equal(network.clone()(a=A, b=B), EXPECTED)
    with pytest.raises(veery.InvalidArgumentError, match="shift"):
        network.signature("shift")


@pytest.mark.parametrize("a", [np.asfortranarray(A), A.repeat(2, 1)[:, ::2], A.astype(">f4")])
def test_accepts_any_memory_layout(network, a):
    assert_array_equal(network(a, B), EXPECTED)


@pytest.mark.parametrize("name", [*tiny_models.NUMERIC_TYPES, "bfloat16"])
def test_every_numeric_type_crosses(name):
    value = A.astype(ml_dtypes.bfloat16 if name == "bfloat16" else name)
    assert_array_equal(veery.load(tiny_models.identity([4, 3], name))(value), value, strict=True)


def test_strings_cross_as_bytes():
    network = veery.load(tiny_models.identity([-1], "string"))
    assert network([b"a\0", "é", b""]).tolist() == [b"a\0", "é".encode(), b""]
    assert network(np.array([b"one", b"three"])).tolist() == [b"one", b"three"]
    with pytest.raises(veery.InvalidArgumentError, match="takes string, not int"):
        network([1])


def test_several_outputs_are_a_tuple_of_arrays():
    tensors = [tiny_models.tensor("x", []), tiny_models.tensor("y", [2])]
    y, x = veery.load(tiny_models.build(tensors, [], [0, 1], [1, 0]))(np.float32(7), A[0, 1:])
    assert (x.tolist(), y.tolist()) == (7, [1, 2])


@pytest.mark.parametrize(
    ("positional", "named", "message"),
    [
        ([A], {}, "got 1 input; the model takes 'a:0', 'b:0'"),
        ([A], {"c": B}, "no input is named 'c'"),
        ([A], {"a": B}, "given twice"),
        ([A.astype(np.float64), B], {}, "takes float32, not float64"),
        ([A[:, :2], B], {}, r"\[4, 2\]"),
    ],
)
def test_a_bad_call_names_its_cause_and_does_no_harm(network, positional, named, message):
    with pytest.raises(veery.Error, match=message):
        network(*positional, **named)
    assert_array_equal(network(A, B), EXPECTED)


@pytest.mark.parametrize("kind", ["empty", "truncated", "foreign"])
def test_a_bad_file_is_an_error(save, kind):
    with pytest.raises(veery.InvalidModelError):
        veery.load(save("bad.tflite", tiny_models.broken_files()[kind]))


def test_a_missing_file_is_named():
    with pytest.raises(veery.InvalidArgumentError, match="absent"):
        veery.load("absent.tflite")


def test_unsupported_operators_are_listed_at_once():
    with pytest.raises(veery.UnsupportedError, match=r"FirstUnknown.*SecondUnknown"):
        veery.load(tiny_models.unsupported())


def test_threads_share_a_network(network):
    def work(rows):
        a, b = np.full((rows, 3), rows, np.float32), np.zeros((rows, 3), np.float32)
        return all(np.array_equal(network(a, b), a * [1, 2, 3]) for _ in range(200))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, [1, 30, 500, 4000]))


def test_state_belongs_to_one_clone_until_reset():
    network = veery.load(data.model("wakeword_okay_nabu_i8"))
    first, second = listen(network), listen(network)
    assert first != second
    assert listen(network.clone()) == first
    network.reset_state()
    assert listen(network) == first


def test_profile_and_placements_speak_of_the_files_operators(monkeypatch):
    monkeypatch.setenv("VEERY_BACKENDS", "reference")
    network = veery.load(tiny_models.arithmetic())
    placements = [(p.index, p.name, p.backend) for p in network.placements()]
    assert placements == [(0, "SUB", "reference"), (1, "MUL", "reference")]
    steps = network.profile(A, B)
    assert [step.operators for step in steps] == [["SUB (operator 0)"], ["MUL (operator 1)"]]
    assert "backend='reference'" in repr(steps[0])


def test_takes_a_tensor_that_only_speaks_dlpack(network):
    class Foreign:
        __dlpack__, __dlpack_device__ = A.T.copy().T.__dlpack__, A.__dlpack_device__

    assert_array_equal(np.from_dlpack(network(Foreign(), B)), EXPECTED)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_real_values_cross_on_request(dtype):
    scale = tiny_models.schema.QuantizationParametersT(scale=[0.5], zeroPoint=[3])
    content = tiny_models.identity([-1], dtype, quantization=scale)
    network = veery.load(content, real_values=True).clone()
    stored, top = np.array([0, 3, 8], dtype), (np.iinfo(dtype).max - 3) / 2
    assert_array_equal(network(stored), np.float32([-1.5, 0, 2.5]), strict=True)
    assert network(np.float32([-1.4, 0.2, 2.4, 1e9])).tolist() == [-1.5, 0, 2.5, top]
    assert_array_equal(veery.load(content)(stored), stored, strict=True)
    with pytest.raises(veery.InvalidArgumentError, match="not float32"):
        veery.load(content)(np.float32([1]))


def test_labels_come_from_metadata(network):
    assert network.labels == ()
    listener = veery.load(data.model("yamnet_i8"))
    assert listener.labels[listener(np.zeros(15600, np.float32)).argmax()] == "Silence"
    assert listener.model.metadata().inputs[0].sample_rate == 16000


def test_stated_shapes_are_checked_on_request():
    tensors = [tiny_models.tensor("x", [3]), tiny_models.tensor("y", [1, 3])]
    content = tiny_models.build(tensors, [("ABS", [0], [1])], [0], [1])
    assert veery.load(content, check_shapes="ignoring_ones")(A[0]).shape == (3,)
    with pytest.raises(veery.InvalidModelError, match=r"\[1, 3\]"):
        veery.load(content, check_shapes="exact")


def test_other_threads_run_during_a_call_and_can_cancel_it():
    network = veery.load(data.model("mobilenet_v2_224_u8"), backends=["reference"])
    done = threading.Event()

    def cancel():
        while not done.wait(0.001):
            network.cancel()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(cancel)
        try:
            with pytest.raises(veery.CancelledError):
                network(np.zeros((1, 224, 224, 3), np.uint8))
        finally:
            done.set()


def test_a_pickled_model_needs_no_file(save):
    path = save("model.tflite", tiny_models.arithmetic())
    pickled = pickle.dumps(veery.Model.load(path))
    path.unlink()
    assert_array_equal(veery.load(pickle.loads(pickled))(A, B), EXPECTED)


def test_a_model_whose_file_has_changed_does_not_pickle(save):
    model = veery.Model.load(save("model.tflite", tiny_models.DEMO.read_bytes()))
    save("model.tflite", tiny_models.arithmetic())
    with pytest.raises(veery.Error, match="changed"):
        pickle.dumps(model)


def test_a_pickled_network_keeps_its_settings():
    network = veery.load(tiny_models.two_signatures(), backends=["reference"]).signature("spread")
    twin = pickle.loads(pickle.dumps(network))
    assert {placement.backend for placement in twin.placements()} == {"reference"}
    assert [y.tolist() for y in twin(a=-A[0], b=-A[1], c=-A[2])] == A[[1, 2, 0]].tolist()
