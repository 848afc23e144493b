"""libneuralnetworks.so as a whole, and what the conformance cases leave out."""

import subprocess

import numpy as np
import pytest

import veery
from bench import data, nnapi, nnapi_client
from bench.nnapi_client import HEADERS, LIBRARY, PROTOTYPES, Client

DEVICES = ["nnapi-reference", "veery-cpu"]


def test_exports_the_headers_functions_and_nothing_else():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    exported = {line.split()[-1] for line in listing.splitlines()}
    assert exported == {"ANeuralNetworks" + name for _, name, _ in PROTOTYPES}
    assert len(exported) == 69


def test_the_documented_program_runs(tmp_path):
    source = (data.ROOT / "docs/nnapi.md").read_text().split("```c\n")[1].split("```")[0]
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", f"-I{HEADERS.parent}", "-xc", "-"]
    link = [f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lneuralnetworks"]
    subprocess.run(
        ["cc", *flags, *link, "-o", tmp_path / "add"], input=source, text=True, check=True
    )
    assert subprocess.check_output([tmp_path / "add"], text=True) == "2 4 6 8\n"


@pytest.mark.parametrize("name", ["mobilenet_v1_025_224_f32", "mobilenet_v2_224_u8"])
def test_mobilenet_gives_what_its_file_gives(name):
    network = nnapi.describe(data.model(name))
    image = nnapi.random_input(network)
    interpreter = veery.Interpreter(str(data.model(name)))
    interpreter.allocate_tensors()
    interpreter.set_tensor(network["inputs"][0], image)
    interpreter.invoke()
    with Client() as client:
        (result,) = nnapi.runner(client, network)([image])
    np.testing.assert_array_equal(result, interpreter.get_tensor(network["outputs"][0]))


def operand(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, bool):
        return {"type": "BOOL", "dimensions": [], "lifetime": "constant", "data": [value]}
    return nnapi.constant(value)


def quantized(kind, values, scale, zero_point=0):
    given = {"lifetime": "constant", "data": values, "dimensions": np.shape(values)}
    return {"type": f"TENSOR_{kind}", "scale": scale, "zero_point": zero_point, **given}


OMITTED = {"type": "TENSOR_FLOAT32", "dimensions": [], "lifetime": "no_value"}
REAL, WHOLE = np.zeros(1), np.zeros(1, int)


def apply(name, inputs, outputs=(REAL,), device="veery-cpu", relaxed=False, shape=()):
    """One operation. Of `outputs` only the types count. Inputs after the first are constant."""
    operands = [dict(operand(value)) for value in inputs]
    operands += [{**operand(like), "dimensions": shape, "lifetime": "output"} for like in outputs]
    operands[0]["lifetime"] = "input"
    ends = {"inputs": range(len(inputs)), "outputs": range(len(inputs), len(operands))}
    model = {**ends, "operands": operands, "operations": [{"type": name, **ends}], "inputs": [0]}
    with Client() as client:
        compilation = client.compile({**model, "relaxed": relaxed}, device)
        return nnapi_client.run(compilation, model, [nnapi_client.data_of(operands[0])])


def logistic(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.skipif(veery.cpu_tier() == "none", reason="the CPU backend does not run here")
def test_only_a_relaxed_model_uses_winograd():
    """A filter that copies its middle pixel is exact, unless Winograd's transforms round it."""
    image = np.random.default_rng(0).normal(size=(1, 48, 48, 32)).astype("f4")
    weights = np.zeros((32, 3, 3, 32))
    weights[:, 1, 1] = np.eye(32)
    inputs = [image, weights, np.zeros(32), 1, 1, 1, 0]
    relaxed, exact = (
        apply("CONV_2D", inputs, relaxed=r, shape=image.shape)[0] for r in (True, False)
    )
    assert 0 < np.abs(relaxed - image).max() < 1e-3
    np.testing.assert_array_equal(exact, image)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("code", "activation"), [(4, np.tanh), (6, logistic)])
def test_a_sequence_lstm_gives_its_last_states(device, code, activation):
    draw = np.random.default_rng(code)
    shapes = [(2, 5, 3), (4, 6, 3), (4, 6, 6), (4, 6), (2, 6), (2, 6)]
    steps, weights, recurrent, biases, output, cell = (draw.normal(size=s) for s in shapes)
    inputs = [steps, *weights, *recurrent, *[OMITTED] * 3, *biases, *[OMITTED] * 2, output, cell]
    inputs += [code, 0.0, 0.0, False, *[OMITTED] * 4]
    results = apply("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [REAL] * 3, device)
    for step in steps.swapaxes(0, 1):
        i, f, c, o = (
            step @ weights.swapaxes(1, 2) + output @ recurrent.swapaxes(1, 2) + biases[:, None]
        )
        cell = logistic(f) * cell + logistic(i) * activation(c)
        output = logistic(o) * activation(cell)
    np.testing.assert_allclose([results[0][:, -1], *results[1:]], [output, output, cell], atol=1e-5)


def test_a_quantized_lstm_with_peepholes_and_no_normalization_follows_real_arithmetic():
    draw = np.random.default_rng(0)
    shapes = [(2, 3), (4, 6, 3), (4, 6, 6), (3, 6), (4, 6), (2, 6), (2, 6)]
    x, weights, recurrent, peepholes, biases, output, cell = (
        draw.integers(-99, 99, s) for s in shapes
    )
    none = {
        kind: {**quantized(kind, [], 1), "lifetime": "no_value"}
        for kind in ("QUANT8_SYMM", "INT32", "QUANT16_SYMM")
    }
    states = [
        quantized("QUANT8_ASYMM_SIGNED", output + 3, 2**-7, 3),
        quantized("QUANT16_SYMM", cell * 16, 2**-11),
    ]
    inputs = [
        quantized("QUANT8_ASYMM_SIGNED", x - 5, 2**-7, -5),
        *(quantized("QUANT8_SYMM", matrix, 2**-7) for matrix in (*weights, *recurrent)),
        *(quantized("QUANT16_SYMM", vector, 2**-7) for vector in peepholes),
        *(biases * 128),
        *(none["QUANT8_SYMM"], none["INT32"], *states, *[none["QUANT16_SYMM"]] * 4),
        *(0.5, 0.0, *[2**-12] * 4, 3, 2**-7),
    ]
    results = apply("QUANTIZED_LSTM", inputs, [*states, states[0]])
    sums = x @ weights.swapaxes(1, 2) + output @ recurrent.swapaxes(1, 2) + biases[:, None] * 128
    (i, f, c, o), peepholes, cell = sums / 2**14, peepholes / 128, cell / 128
    admitted = logistic(i + peepholes[0] * cell) * np.tanh(c)
    cell = np.clip(logistic(f + peepholes[1] * cell) * cell + admitted, -0.5, 0.5)
    output = logistic(o + peepholes[2] * cell) * np.tanh(cell)
    np.testing.assert_allclose(results[1], cell * 2**11, atol=2)
    np.testing.assert_allclose(results[::2], [output * 128 + 3] * 2, atol=1)


def test_detection_treats_each_image_alone():
    draw = np.random.default_rng(0)
    scores, deltas, anchors = draw.random((3, 9, 3)), draw.random((3, 9, 4)), draw.random((9, 4))
    options = [anchors, 10.0, 10.0, 5.0, 5.0, False, 8, 3, 1, 0.6, 0.3, True]

    def detect(images):
        inputs = [scores[images], deltas[images], *options]
        return apply("DETECTION_POSTPROCESSING", inputs, [REAL, REAL, WHOLE, WHOLE])

    together = detect(slice(3))
    for result, *parts in zip(together, *(detect([image]) for image in range(3)), strict=True):
        np.testing.assert_array_equal(result, np.concatenate(parts))
    best, _, classes, counts = together
    assert best.shape == (3, 8 * 3)
    assert best[:, 0].tolist() == scores[..., 1:].astype("f4").max((1, 2)).tolist()
    np.testing.assert_array_equal(classes > 0, np.arange(24) < counts[:, None])


def test_the_same_seeds_draw_the_same_classes():
    logits = np.zeros((1, 50))
    first, again, other = (
        apply("RANDOM_MULTINOMIAL", [logits, 20, [1, s]], [WHOLE])[0] for s in (2, 2, 3)
    )
    assert first.tolist() == again.tolist() != other.tolist()


def test_any_byte_but_zero_is_true():
    a, b = ({**quantized("BOOL8", values, 0)} for values in ([0, 2, 255, 1], [0, 4, 1, 0]))
    assert apply("EQUAL", [a, b], [a])[0].tolist() == [1, 1, 1, 0]


def test_a_cast_to_float16_rounds():
    half = quantized("FLOAT16", [0], 0)
    assert apply("CAST", [np.array([2049.0, 1e6])], [half])[0].tolist() == [2048, np.inf]
