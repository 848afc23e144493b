"""veery.analysis gives Python the command's reports."""

import json

import numpy as np
import pytest

import tiny_models
import veery
from tiny_models import DEMO
from veery import analysis

A, B = np.float32([[5, 7, 9], [1, 2, 3]]), np.float32([[1, 1, 1]])


def test_reports_are_the_commands(command):
    def printed(*arguments):
        return json.loads(command(*arguments, "--json").stdout)

    assert analysis.inspect(DEMO) == printed("inspect", DEMO)
    assert analysis.explain(DEMO, hints={1: "reference"}) == printed(
        "explain", DEMO, "--hint", "1=reference"
    )
    assert analysis.compare(DEMO) == printed("compare", DEMO)
    assert analysis.devices()["cores"] == printed("devices")["cores"]


def test_reports_on_a_signature():
    model, inputs = tiny_models.two_signatures(), [np.ones(n, np.float32) for n in (1, 3, 2)]
    profiled = analysis.profile(model, *inputs, signature="spread", seconds=0)
    assert [step["kernel"] for step in profiled["steps"]] == ["abs"] * 3
    assert len(analysis.compare(model, *inputs, signature="spread")["layers"]) == 3
    with pytest.raises(veery.InvalidArgumentError, match="no signature 'other'"):
        analysis.explain(model, signature="other")


def test_profile():
    report = analysis.profile(tiny_models.arithmetic(), A, B, seconds=0)
    assert [operator["name"] for operator in report["operators"]] == ["SUB", "MUL"]
    assert json.loads(report["trace"])["traceEvents"] and report["html"].startswith("<!DOCTYPE")
    with pytest.raises(veery.InvalidArgumentError, match="takes 2"):
        analysis.profile(tiny_models.arithmetic(), A)


def test_compare_with_another_model():
    report = analysis.compare(tiny_models.arithmetic(), A, B, against=tiny_models.arithmetic())
    assert [layer["error"] for layer in report["layers"]] == [0, 0]


def test_compare_with_litert(command, save, tmp_path):
    model, saved = save("m.tflite", tiny_models.arithmetic()), tmp_path / "litert.npz"
    analysis.save_litert_tensors(model, saved, A, B)
    assert "No tensor departs" in command("compare", model, "--against", saved).stdout
    assert len(analysis.compare(model, against=saved)["layers"]) == 2
    tensors = analysis.litert_tensors(model, A, B)
    tensors[3] = tensors[3] * 2
    assert analysis.compare(model, against=tensors)["first_departure"]["output"] == "difference"
