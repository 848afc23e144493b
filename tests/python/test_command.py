import json
import os

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from numpy.testing import assert_allclose, assert_array_equal

import tiny_models
from command_files import PIXELS, SCORES, encoded, npy
from tiny_models import DEMO, DEMO_LABELS, STAR, identity


@pytest.fixture
def through(command, save, tmp_path):
    """What a model that returns its input got from a file, and the command's notes."""

    def run(model, content, *options):
        output = tmp_path / "out.npz"
        result = command(
            "run", save("m.tflite", model), save("in é", content), "--output", output, *options
        )
        with np.load(output) as arrays:
            return arrays["x"], result.stderr

    return run


@pytest.fixture
def scoring(save):
    return ["run", save("m.tflite", identity([1, 3])), save("in.npy", npy(SCORES))]


@pytest.mark.parametrize("dtype", tiny_models.NUMERIC_TYPES)
def test_npy_in_either_order_and_endianness(through, dtype):
    array = (PIXELS * (1 + 2j) if "complex" in dtype else PIXELS).astype(dtype)
    for saved in (array, np.asfortranarray(array.astype(array.dtype.newbyteorder(">")))):
        result, _ = through(identity([1, -1, 7, 3], dtype), npy(saved))
        assert_array_equal(result, array[None], strict=True)


def test_strings(through):
    assert through(identity([2], "string"), npy([b"a", b"bcd"]))[0].tolist() == [b"a", b"bcd"]


@pytest.mark.parametrize("kind", ["PNG", "BMP", "GIF"])
def test_an_image_of_the_right_size_is_unchanged(through, kind):
    assert_array_equal(
        through(identity([1, 5, 7, 3], "uint8"), encoded(PIXELS, kind))[0][0], PIXELS
    )


def test_signed_bytes_span_their_range(through):
    quantization = schema.QuantizationParametersT(scale=[0.0078], zeroPoint=[-1])
    model = identity([1, -1, -1, 3], "int8", quantization=quantization)
    assert_array_equal(through(model, encoded(PIXELS))[0][0], PIXELS.astype(int) - 128)


def test_float_images_name_their_range(through):
    result, notes = through(identity([1, 3, 5, 7]), encoded(PIXELS))
    assert_allclose(result[0], PIXELS.transpose(2, 0, 1) / 127.5 - 1, atol=1e-6)
    assert "assuming the range -1..1 (--range" in notes
    result, notes = through(identity([1, 5, 7, 3]), encoded(PIXELS), "--range", "-2,0")
    assert_allclose(result[0], PIXELS / 127.5 - 2, atol=1e-6)
    assert "assuming" not in notes


def test_shrinking_filters_fine_stripes(through):
    stripes = np.tile(np.uint8([0, 255]), (300, 150))
    result, notes = through(identity([1, 11, 11, 1], "uint8"), encoded(stripes))
    assert_allclose(result[0, :, 2:-2], 127.5, atol=2)
    assert "300x300 fitted to 11x11 grey" in notes


@pytest.mark.parametrize(
    "text",
    [
        "ant\nbig bée\ncat",
        "\ufeffant\r\nbig bée\r\ncat\r\n\r\n",
        "ant \rbig bée\rcat\r",
        "0  ant\n1  big bée\n2  cat\n",
        "3: cat\n1: ant\n2: big bée\n",
    ],
)
def test_label_files_as_people_save_them(command, scoring, save, text):
    result = command(*scoring, "--labels", save("labels.txt", text.encode()), "--top", 2)
    assert result.stdout == "   0.7000  big bée\n   0.2000  ant\n"


def test_numbers_that_are_no_indices_stay(command, scoring, save):
    result = command(*scoring, "--labels", save("l.txt", b"1 euro\n2 euro\n5 euro"), "--json")
    assert json.loads(result.stdout)["outputs"][0]["top"][0][0]["label"] == "2 euro"


def test_bad_label_files(command, scoring, save):
    message = command.error(*scoring, "--labels", save("l.txt", b"a\nb\n"))
    assert "2 labels" in message and "3 scores" in message
    assert "UTF-8" in command.error(*scoring, "--labels", save("l.txt", "a\nb\nc".encode("utf-16")))


def test_names_stay_text(command, scoring, save, tmp_path):
    labels = save("l.txt", b'a\n\x1b[2J\xc2\x9b\xff"b"\nc')
    assert r'\x1b[2J\x9b\xff"b"' in command(*scoring, "--labels", labels).stdout
    model = save("named.tflite", identity([1], name=b"../\x1b[2J\n"))
    assert command("run", model, "--output", tmp_path / "o.npz").stdout.startswith(
        r"../\x1b[2J\n: "
    )
    assert np.load(tmp_path / "o.npz").files == ["_____2J_"]


def test_output_never_replaces_an_input(command, save):
    model, array = save("m.tflite", identity([1, 3])), save("in.npz", npy(SCORES))
    assert "overwrite" in command.error("run", model, array, "--output", array)
    assert array.read_bytes() == npy(SCORES)


def test_a_failed_run_leaves_the_old_output(command, scoring, save, tmp_path):
    old = save("old.npz", b"earlier results")
    command.error(*scoring, "--labels", DEMO_LABELS, "--output", old)
    assert old.read_bytes() == b"earlier results"
    assert "cannot write" in command.error(*scoring, "--output", tmp_path / "absent/out.npz")


@pytest.mark.parametrize("kind", ["empty", "truncated", "foreign"])
@pytest.mark.parametrize("subcommand", ["run", "bench"])
def test_bad_models(command, save, subcommand, kind):
    assert "bad.tflite" in command.error(
        subcommand, save("bad.tflite", tiny_models.broken_files()[kind])
    )


def test_unsupported_operators_are_listed_at_once(command, save):
    message = command.error("run", save("m.tflite", tiny_models.unsupported()))
    assert "FirstUnknown" in message and "SecondUnknown" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"some text that is no picture", "not a .npy file"),
        (npy(PIXELS)[:-1], "truncated"),
        (npy(PIXELS)[:20], "truncated"),
        (npy(PIXELS), "[1, 48, 48, 3], not [5, 7, 3]"),
        (npy(SCORES), "takes uint8, not float32"),
        *(
            (encoded(PIXELS.repeat(9, 0), kind)[:-40], "truncated")
            for kind in ("PNG", "BMP", "JPEG", "WEBP")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_inputs(command, save, content, cause):
    message = command.error("run", DEMO, save("bad input", content))
    assert "bad input" in message and cause in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "subcommand"),
        (["run", "absent.tflite"], "absent.tflite"),
        (["run", DEMO, "absent.png"], "absent.png"),
        (["run", DEMO, DEMO.parent, "--output", "out.npz"], ".jsonl"),
        (["run", DEMO, STAR, STAR], "got 2 input files"),
        (["run", DEMO, "--threads", 0], "--threads"),
        (["run", DEMO, "--hop", "nan"], "not a number"),
        (["run", "--backend", "abacus,cpu", DEMO], "abacus"),
        (["run", DEMO, "--output", "out.png"], ".npz"),
    ],
)
def test_bad_arguments(command, arguments, cause):
    assert cause in command.error(*arguments)


def test_rounded_zeros_are_no_runners_up(command, save):
    quantization = schema.QuantizationParametersT(scale=[1 / 256], zeroPoint=[0])
    model = save("m.tflite", identity([1, 4], "uint8", quantization=quantization))
    line = ["run", model, save("in.npy", npy(np.uint8([0, 64, 0, 192])))]
    assert command(*line).stdout.splitlines()[1:] == ["   0.7500  index 3", "   0.2500  index 1"]
    assert command(*line, "--top", 3).stdout.endswith("0.0000  index 0\n")


def test_text_is_not_taken_for_tokens(command, save):
    model = save("m.tflite", identity([1, 9], "int32"))
    assert "text must come as a .npy file" in command.error("run", model, "a good film")


def test_a_signature(command, save):
    model, vector = save("m.tflite", tiny_models.two_signatures()), npy(np.float32([-1, 2, -3]))
    line = [model, "b=-5", f"a={save('a.npy', vector)}", "c=-7", "--signature", "spread"]
    found = json.loads(command("run", *line, "--json").stdout)["outputs"]
    assert {o["name"]: o["values"] for o in found} == {"x": [1, 2, 3], "y": [5, 5], "z": [7]}
    steps = json.loads(command("profile", *line, "--seconds", 0, "--json").stdout)["steps"]
    assert {step["subgraph"] for step in steps} == {1}
    for other in ("reference", model):
        found = json.loads(command("compare", *line, "--against", other, "--json").stdout)
        assert [layer["name"] for layer in found["layers"]] == ["ABS"] * 3
    assert "the model has 2 signatures (--signature)" in command("run", model).stderr
    assert "'scale', 'spread'" in command.error("run", model, "--signature", "none")


def test_bench_reports_latency_and_memory(command):
    result = command("bench", DEMO, "--seconds", 0.05)
    assert "no input file given" in result.stderr
    assert [line.split()[0] for line in result.stdout.splitlines()] == [
        "cpu",
        "load",
        "latency",
        "memory",
    ]
    environment = os.environ | {"VEERY_BACKENDS": "reference"}
    report = json.loads(command("bench", DEMO, "--seconds", 0, "--json", env=environment).stdout)
    assert (report["runs"], report["reference_share"], report["fallbacks"]) == (1, 1, [])
    assert report["session_bytes"] > 48 * 48 * 3


def test_bench_names_what_fell_back(command, save):
    tensors = [tiny_models.tensor(name, [4], "int64") for name in "xy"]
    model = save("m.tflite", tiny_models.build(tensors, [("MUL", [0, 0], [1])], [0], [1]))
    text = command("bench", model, "--seconds", 0).stdout
    assert "1 operator on the reference backend, 100.0% of the time" in text
    assert "1 x MUL: " in text
