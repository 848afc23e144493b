"""Whole models on the OpenCL backend, and what happens where there is none."""

import functools
import os
import subprocess
import sys

import numpy as np
import pytest

import veery
from bench import agreement, data, opencl
from model_checks import assert_fusion_keeps_the_bits, assert_nodes_agree, draw

DEMO = data.ROOT / "examples/shapes.tflite"
SMALL = ["face_detection_short_f16", "mlperf_kws_dyn", "mlperf_kws_i8", "mlperf_vww_i8"]
LARGE = [pytest.param(name, marks=pytest.mark.slow) for name in data.suite() if name not in SMALL]


@functools.cache
def absence():
    placements = veery.load(DEMO, backends=["opencl"]).placements()
    return None if any(p.backend == "opencl" for p in placements) else placements[0].reason


def require_device():
    if absence():
        raise data.MissingDataError(absence())


@pytest.mark.parametrize("name", [*SMALL, *LARGE])
def test_model_runs_there_and_agrees(name, monkeypatch):
    require_device()
    monkeypatch.setenv("VEERY_BACKENDS", "opencl,cpu")
    path = data.model(name)
    oracle = agreement.Oracle.of(path)
    interpreter = agreement.prepare(veery.Interpreter(path))
    assert oracle.excess(agreement.run(interpreter, oracle.inputs)) <= 1
    assert opencl.share_on_device(veery.load(path), oracle.inputs) >= 0.95
    if max(oracle.allowed) > agreement.LOOSE:
        assert_fusion_keeps_the_bits(path, oracle.inputs)
        assert_nodes_agree(path, oracle.inputs)


def test_halves_are_nearer_than_bytes_need_to_be():
    require_device()
    path = data.model("face_detection_short_f16")
    assert 0 < opencl.distance_in_halves(path, draw(path, 0)) <= agreement.QUANTIZED_FLOOR


def test_a_resized_input_gives_the_bits_of_the_cpu_backend():
    require_device()
    path = data.model("mlperf_vww_i8")
    on_device, on_cpu = (veery.load(path, backends=[name]) for name in ("opencl", "cpu"))
    for size in (1, 3, 1):
        batch = np.concatenate([draw(path, seed)[0] for seed in range(size)])
        np.testing.assert_array_equal(on_device(batch), on_cpu(batch))


def in_new_process(backends, **variables):
    """Runs the demo model. Gives its backends with their reasons, and whether OpenCL was loaded."""
    program = f"""if True:
        import numpy, veery
        network = veery.load({str(DEMO)!r}, backends={backends!r})
        network(numpy.zeros(network.inputs[0].shape, network.inputs[0].dtype))
        placed = [p for p in network.placements() if p.backend != "none"]
        print(*{{f"{{p.backend}} ({{p.reason}})" for p in placed}})
        print("OpenCL" in open("/proc/self/maps").read())
    """
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    return output.splitlines()


def test_the_loader_is_opened_only_when_the_backend_is_named():
    assert in_new_process([], VEERY_BACKENDS="") == ["cpu ()", "False"]


def test_without_a_loader_it_falls_back_and_says_why(tmp_path):
    (tmp_path / "libOpenCL.so.1").touch()
    placed, _ = in_new_process(["opencl", "cpu"], LD_LIBRARY_PATH=tmp_path)
    reason = f"no OpenCL loader: {tmp_path}/libOpenCL.so.1: file too short"
    assert placed == f"cpu (opencl: absent: {reason})"


def test_without_a_driver_it_falls_back_and_says_why(tmp_path):
    require_device()
    placed, loaded = in_new_process(["opencl", "cpu"], OCL_ICD_VENDORS=tmp_path)
    assert (placed, loaded) == ("cpu (opencl: absent: no OpenCL driver is installed)", "True")


def test_a_setting_that_fits_no_device_lists_them(monkeypatch):
    require_device()
    monkeypatch.setenv("VEERY_OPENCL_DEVICE", "no such device")
    placement = veery.load(DEMO, backends=["opencl", "cpu"]).placements()[0]
    assert placement.backend == "cpu"
    assert "VEERY_OPENCL_DEVICE=no such device; device 0 is '" in placement.reason


def test_the_benchmark_rewrites_its_table(tmp_path, monkeypatch):
    require_device()
    for variable in ("VEERY_OPENCL_DEVICE", "POCL_MAX_PTHREAD_COUNT"):
        monkeypatch.setenv(variable, "1")  # So that the benchmark's settings are undone.
    page = tmp_path / "page.md"
    page.write_text("<!-- begin times -->old<!-- end times -->")
    opencl.main(["mlperf_kws_i8", "--seconds", "0", "--page", str(page)])
    assert "old" not in page.read_text()
    assert "| mlperf_kws_i8 | 100.0% |" in page.read_text()
