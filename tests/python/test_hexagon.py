"""Whole models on the Hexagon backend, and what happens where there is none."""

import ctypes
import os
import re
import subprocess

import numpy as np
import pytest

import veery
from bench import agreement, data, flatbuffer, hexagon, nnapi, nnapi_client, nodes
from bench.nnapi_client import CODES, Client, NnapiError
from model_checks import draw

DEMO = data.ROOT / "examples/shapes.tflite"


def steps_from_the_reference(path, tensors):
    """For each operator, how far its tensor is from the reference's result for the same inputs."""
    model = flatbuffer.unpack(path.read_bytes())
    fixed = flatbuffer.constants(model)
    for operator in model.subgraphs[0].operators:
        content, fed = flatbuffer.cut(model, operator, tensors, fixed)
        expected = veery.load(content, backends=["reference"])(*(tensors[i] for i in fed))
        yield nodes.output_excess(tensors[operator.outputs[0]], expected, quantized=True)


@pytest.mark.hexagon
@pytest.mark.parametrize("name", ["mobilenet_v2_224_u8", "mlperf_vww_i8", "mlperf_kws_i8"])
def test_model_runs_there_within_a_step_at_each_node(name, monkeypatch):
    path = data.model(name)
    network = veery.load(path, backends=["hexagon"], strict=True)
    assert {placement.backend for placement in network.placements()} == {"hexagon"}

    monkeypatch.setenv("VEERY_BACKENDS", "hexagon")
    oracle = agreement.Oracle.of(path)
    assert (
        oracle.excess(agreement.run(agreement.prepare(veery.Interpreter(path)), oracle.inputs)) <= 1
    )
    keeping = veery.Interpreter(path, experimental_preserve_all_tensors=True)
    tensors = nodes.all_tensors(keeping, oracle.inputs, range(len(keeping.get_tensor_details())))
    np.testing.assert_array_equal(network(*oracle.inputs), tensors[network.outputs[0].index])
    steps = list(steps_from_the_reference(path, tensors))
    assert len(steps) == len(network.placements())
    assert max(steps) <= 1


@pytest.mark.hexagon
def test_what_it_refuses_falls_back_with_the_reason():
    path = data.model("mlperf_kws_dyn")
    network = veery.load(path, backends=["hexagon", "cpu"])
    assert {(p.backend, p.reason) for p in network.placements() if p.backend != "none"} == {
        ("cpu", "hexagon: the DSP takes int8 and uint8, not float32")
    }


@pytest.mark.hexagon
def test_a_run_is_one_call_between_copies_and_follows_a_new_batch():
    path = data.model("mlperf_kws_i8")
    network = veery.load(path, backends=["hexagon", "cpu"], hints={3: "cpu"})
    images = [draw(path, seed)[0] for seed in range(3)]
    singly = np.concatenate([network(image) for image in images])
    np.testing.assert_array_equal(network(np.concatenate(images)), singly)
    steps = [step for step in network.profile(images[0]) if step.backend == "hexagon"]
    assert [step.kernel.split()[0] for step in steps] == [
        *("copy", "conv+depthwise", "copy"),
        *("copy", "conv+depthwise+pool+move+matmul+softmax", "copy"),
    ]


@pytest.mark.hexagon
def test_the_count_of_packets_is_within_what_the_dsp_can_issue(monkeypatch, capsys):
    monkeypatch.setenv("PATH", os.environ["PATH"])  # So that the benchmark's setting is undone.
    hexagon.main([str(DEMO)])
    assert 1 < int(re.search(r"packets: (\d+) a packet", capsys.readouterr().out)[1]) < 256


@pytest.mark.hexagon
def test_it_is_used_only_when_asked_for(tmp_path, monkeypatch):
    kind = ctypes.c_int32()
    nnapi_client.call("Device_getType", nnapi_client.devices()["veery-hexagon"], ctypes.byref(kind))
    assert kind.value == CODES["DEVICE_ACCELERATOR"]
    broken = tmp_path / "qemu-hexagon"
    broken.write_text(f"#!/bin/sh\n: >{tmp_path}/started\n")
    broken.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    path = data.model("mobilenet_v2_224_u8")
    veery.load(path)(*draw(path, 0))
    network = nnapi.describe(path)
    inputs = [nnapi.random_input(network)]
    with Client() as client:
        plain = client.create("Compilation_create", client.model(network))
        nnapi_client.call("Compilation_finish", plain)
        nnapi_client.run(plain, network, inputs)
        assert not (tmp_path / "started").exists()
        with pytest.raises(NnapiError) as error:
            nnapi_client.run(client.compile(network, "veery-hexagon"), network, inputs)
    assert error.value.code == CODES["OP_FAILED"]
    assert (tmp_path / "started").exists()


@pytest.mark.hexagon
def test_without_the_emulator_it_is_absent(tmp_path, monkeypatch, command):
    assert "qemu-hexagon" not in command("devices").stdout
    monkeypatch.setenv("PATH", str(tmp_path))
    reason = veery.list_backends()["hexagon"]
    assert reason.startswith("no qemu-hexagon on PATH")
    assert reason in command("devices").stdout
    placement = veery.load(DEMO, backends=["hexagon", "cpu"]).placements()[0]
    assert (placement.backend, placement.reason) == ("cpu", f"hexagon: absent: {reason}")


@pytest.mark.hexagon
@pytest.mark.parametrize("tool", ["HEXAGON_CLANG", "HEXAGON_LLD"])
def test_without_a_tool_the_build_leaves_the_dsp_out(tool, tmp_path):
    options = ["-GNinja", "-DVEERY_BUILD_CLI=OFF", f"-D{tool}=OFF"]
    said = subprocess.check_output(["cmake", "-S", data.ROOT, "-B", tmp_path, *options], text=True)
    assert "The Hexagon backend is absent" in said
    commands = subprocess.check_output(["ninja", "-C", tmp_path, "-t", "commands"], text=True)
    assert "dsp_program.cc" in commands
    assert "dsp.elf" not in commands
    assert "hexagon/dsp/" not in commands
