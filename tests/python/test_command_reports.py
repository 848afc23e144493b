"""inspect, explain, profile, compare and devices, and the options that place operators."""

import itertools
import json
import os
import pty
import re
import shutil
import subprocess

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tiny_models
from bench import data, flatbuffer
from command_files import npy, with_metadata
from tiny_models import DEMO, STAR, build, identity, tensor

HOSTILE = "</script><img src=x onerror=document.title=1>\x1b[2J"


def report(command, *arguments):
    return json.loads(command(*arguments, "--json").stdout)


def dense(stated=(1, 3), weights=None):
    """[1, 4] -> RELU -> FULLY_CONNECTED -> TANH"""
    weights = np.ones((3, 4), np.float32) / 8 if weights is None else weights
    shapes = {"x": [1, 4], "relu": [1, 4], "product": stated, "y": [1, 3]}
    tensors = [*(tensor(*item) for item in shapes.items()), tensor("w", [3, 4], buffer=1)]
    operators = [("RELU", [0], [1]), ("FULLY_CONNECTED", [1, 4, -1], [2]), ("TANH", [2], [3])]
    return build(tensors, operators, [0], [3], [weights])


def chain(length, name="t"):
    tensors = [tensor(f"{name}{i}", [8, 8]) for i in range(length + 1)]
    operators = [
        ("ADD", [i, max(i - 2, 0)], [i + 1]) if i % 2 else ("TANH", [i], [i + 1])
        for i in range(length)
    ]
    return build(tensors, operators, [0], [length])


@pytest.fixture
def falling_back(save):
    tensors = [tensor(name, [4], "int64") for name in "xy"]
    return save("wide.tflite", build(tensors, [("MUL", [0, 0], [1])], [0], [1]))


def test_inspect_counts(command, save):
    found = report(command, "inspect", save("m.tflite", dense(stated=[])))
    assert found["operators"][0] == {
        "name": "FULLY_CONNECTED",
        "count": 1,
        "multiply_adds": 12,
        "refusal": None,
    }
    assert (found["weight_bytes"], found["tensor_bytes"]) == ({"float32": 48}, 32)
    steps = report(command, "explain", DEMO, "--backend", "reference")["steps"]
    work = report(command, "inspect", DEMO)["multiply_adds"]
    assert work == sum(step["multiply_adds"] for step in steps) > 0


def test_inspect_shows_signatures_and_metadata(command, save):
    text = command("inspect", save("m.tflite", tiny_models.arithmetic())).stdout
    assert "Signature 'scale'" in text and "result: float32 [?, 3]" in text
    model = with_metadata(identity([1, 2]), "ant\nbee", HOSTILE, [1], [2])
    text = command("inspect", save("m.tflite", model)).stdout
    assert "2 labels: ant; bee" in text and "(x - 1) / 2" in text
    assert r"\x1b[2J" in text and "\x1b" not in text
    assert "scale" in command("inspect", DEMO).stdout


def test_a_model_that_cannot_run_can_be_inspected_and_queried(command, save):
    model = save("m.tflite", tiny_models.unsupported())
    text = command("inspect", model).stdout
    assert "2 cannot run" in text and re.search(r"SecondUnknown +1 +cannot run: ", text)
    for operator in report(command, "explain", model, "--support")["operators"]:
        assert all(operator["refusals"].values()) and "reference" in operator["refusals"]


@pytest.mark.parametrize(
    ("stated", "refused_by"),
    [
        ([1, 3], []),
        ([], []),
        ([-1, 3], []),
        ([1, 1, 3], ["exact"]),
        ([3], ["exact"]),
        ([1, 5], ["exact", "ignoring-ones"]),
    ],
)
def test_stated_shapes_are_checked_on_request(command, save, stated, refused_by):
    model = save("m.tflite", dense(stated))
    assert report(command, "run", model)["outputs"][0]["shape"] == [1, 3]
    for check in ("exact", "ignoring-ones"):
        if check in refused_by:
            message = command.error("run", model, "--check-shapes", check)
            assert f"(operator 1) gives the shape [1, 3], but the model states {stated}" in message
        else:
            command("inspect", model, "--check-shapes", check)


def test_explain_says_what_was_fused_and_what_fell_back(command, save, falling_back):
    assert re.search(r"TANH +y +cpu +fused with", command("explain", save("m", dense())).stdout)
    assert re.search(
        r"MUL +y +reference .*refused by cpu: ", command("explain", falling_back).stdout
    )
    assert "1 operator fell back" in command("run", falling_back).stderr
    assert "MUL" in command.error("run", falling_back, "--strict")
    command("run", falling_back, "--strict", "--backend", "cpu,reference")
    (refusals,) = (
        o["refusals"] for o in report(command, "explain", falling_back, "--support")["operators"]
    )
    assert refusals["cpu"] and refusals["reference"] is None


@pytest.mark.parametrize(
    ("hint", "hinted"), [("1", [1]), ("0:1", [1]), ("1-2", [1, 2]), ("TANH", [2])]
)
def test_hints(command, save, hint, hinted):
    found = report(command, "explain", save("m.tflite", dense()), "--hint", f"{hint}=reference")
    assert [o["index"] for o in found["operators"] if o["backend"] == "reference"] == hinted


def test_explain_lists_each_copy(command, save):
    line = ["explain", save("m.tflite", dense()), "--hint", "1=reference"]
    for options, expected in (([], []), (["--no-import"], ["copy", "copy"])):
        transfers = [step["transfer"] for step in report(command, *line, *options)["steps"]]
        assert [transfer for transfer in transfers if transfer != "none"] == expected
    assert "copy tensor 1 from cpu" in command(*line, "--no-import").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--hint", "999=cpu"], "has operators 0 to"),
        (["--hint", "NONE=cpu"], "no operator NONE"),
        (["--hint", "1"], "OPERATOR=BACKEND"),
        (["--hint", "1=abacus"], "abacus"),
        (["--plugin", "/absent.so"], "absent.so"),
        (["--precision", "float16", "--backend", "reference"], "float16"),
    ],
)
def test_bad_placement(command, options, cause):
    assert cause in command.error("explain", DEMO, *options)


def test_profile_and_trace(command, tmp_path):
    found = report(command, "profile", DEMO, "--seconds", 0, "--trace", tmp_path / "t.json")
    steps = found["steps"]
    assert found["seconds"] == pytest.approx(sum(step["seconds"] for step in steps))
    busiest = max(steps, key=lambda step: step["multiply_adds"])
    rate = busiest["multiply_adds"] / busiest["seconds"]
    assert busiest["share_of_peak"] == pytest.approx(rate / found["integer_peak"])
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    durations = [event["dur"] for event in events if event["ph"] == "X"]
    assert durations == pytest.approx([step["seconds"] * 1e6 for step in steps], abs=1e-3)
    # Perfetto's importer cuts each time to nanoseconds, and then no two steps may overlap.
    spans = [(int(e["ts"] * 1000), int(e["dur"] * 1000)) for e in events if e["ph"] == "X"]
    assert all(sum(first) < second[0] for first, second in itertools.pairwise(spans))
    rows = command("profile", DEMO, "--seconds", 0, "--backend", "reference").stdout.splitlines()
    times = [float(row.split()[0]) for row in rows[1 : rows.index("")]]
    assert len(times) > 3 and times == sorted(times, reverse=True)


def test_the_page_holds_names_as_data(command, save, tmp_path):
    command("profile", save("m", chain(2, HOSTILE)), "--seconds", 0, "--html", tmp_path / "p.html")
    page = (tmp_path / "p.html").read_text()
    assert "<img" not in page and page.count("</script>") == 2


CLICKS = """<script>
document.querySelector("#head button").click();
document.querySelector("#more").click();
document.querySelector("#graph rect").dispatchEvent(new Event("click"));
</script>"""


@pytest.mark.slow
@pytest.mark.parametrize("length", [6, 4000])
def test_the_page_in_a_browser(command, save, tmp_path, length):
    if not shutil.which("chromium"):
        pytest.skip("Debian's chromium is not installed")
    page = tmp_path / "p.html"
    line = ["profile", save("m.tflite", chain(length, HOSTILE)), "--seconds", 0, "--html", page]
    steps = report(command, *line, "--hint", "ADD=reference")["steps"]
    page.write_text(page.read_text() + CLICKS)
    browser = [
        *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"),
        *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
        f"--user-data-dir={tmp_path}/browser",
    ]
    dom = subprocess.run([*browser, page.as_uri()], capture_output=True, text=True).stdout
    assert "<title>m.tflite</title>" in dom
    assert dom.count('<text class="operator"') == length
    numbers = re.findall(r'<tr[^>]*><td class="number">(\d+)<', dom)
    assert numbers == [str(number) for number in range(min(len(steps), 1000))]
    assert re.search(r'id="details"[^>]*>0 TANH . &lt;/script&gt;&lt;img', dom)


def test_compare_backends(command):
    found = report(command, "compare", DEMO, STAR)
    assert found["first_departure"] is None and found["unmatched"] == 0
    assert len(found["layers"]) == len(flatbuffer.unpack(DEMO.read_bytes()).subgraphs[0].operators)
    assert "abacus" in command.error("compare", DEMO, "--against", "abacus")


def test_compare_never_falls_back_to_the_same_backend(command, falling_back):
    line = ["compare", falling_back, "--backend", "reference", "--against", "cpu"]
    assert "takes no operator (cpu: " in command.error(*line)


def test_compare_finds_the_layer_that_differs(command, save):
    other = flatbuffer.unpack(dense(weights=np.ones((3, 4), np.float32) / 4))
    for renamed in other.subgraphs[0].tensors:
        renamed.name += b"1"
    line = [
        "compare",
        save("a.tflite", dense()),
        "--against",
        save("b.tflite", flatbuffer.pack(other)),
    ]
    first = report(command, *line)["first_departure"]
    assert (first["output"], first["error"]) == ("product", pytest.approx(0.5))
    assert 'tensor 2 "product" of FULLY_CONNECTED (operator 1)' in command(*line).stdout
    assert report(command, *line, "--tolerance", 0.6)["first_departure"] is None


def test_compare_with_the_float_version(command, save):
    def model(dtype, **fields):
        tensors = [tensor(name, [2], dtype, **fields) for name in "xy"]
        return save(f"{dtype}.tflite", build(tensors, [("ADD", [0, 0], [1])], [0], [1]))

    quantized = model(
        "int8", quantization=schema.QuantizationParametersT(scale=[0.5], zeroPoint=[0])
    )
    line = [
        "compare",
        quantized,
        save("in.npy", npy(np.int8([10, 100]))),
        "--against",
        model("float32"),
    ]
    first = report(command, *line)["first_departure"]  # 100 does not fit, and becomes 63.5.
    assert (first["largest_difference"], first["largest_steps"]) == (36.5, 73)


def test_compare_a_published_pair(command):
    line = ["compare", data.model("mlperf_vww_i8"), data.sample("grace_hopper.bmp")]
    found = report(command, *line, "--against", data.model("mlperf_vww_f32"))
    assert found["unmatched"] == 0 and 0 < found["layers"][0]["error"] < 0.03


def test_compare_with_saved_tensors(command, save, tmp_path):
    x, model = np.float32([[1, -1, 2, 5]]), save("m.tflite", dense())
    saved = {"tensor_0": x, "tensor_1": x.clip(0), "tensor_2": np.float32([[1, np.nan, 1]])}
    np.savez(tmp_path / "t.npz", **saved)
    found = report(command, "compare", model, "--against", tmp_path / "t.npz")
    assert [layer["error"] for layer in found["layers"]] == [0, None]
    assert (found["first_departure"]["tensor"], found["unmatched"]) == (2, 1)
    assert "another model" in command.error("compare", DEMO, "--against", tmp_path / "t.npz")


def test_devices(command):
    one_core = {min(os.sched_getaffinity(0))}
    result = command("devices", "--json", preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    found = json.loads(result.stdout)
    assert found["cores"] == 1
    assert {"name": "reference", "absence": None} in found["backends"]


def test_colour_only_on_a_terminal(command):
    assert "\x1b" not in command("devices").stdout
    for refusal, coloured in (("", True), ("1", False)):
        ours, theirs = pty.openpty()
        environment = os.environ | {"NO_COLOR": refusal}
        subprocess.run([*command.start, "devices"], stdout=theirs, cwd=data.ROOT, env=environment)
        assert (b"\x1b[1mBackend" in os.read(ours, 4096)) == coloured
        os.close(ours)
        os.close(theirs)
