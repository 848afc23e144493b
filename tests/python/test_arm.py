"""The Arm64 command under qemu, against the native one. scripts/test_arm.sh runs these."""

import json
import os

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from bench import agreement, data, flatbuffer, nodes
from conftest import Command
from tiny_models import DEMO

ARM64 = os.environ.get("VEERY_ARM64_COMMAND")
pytestmark = pytest.mark.skipif(not ARM64, reason="needs a cross build; `make test-arm` runs it")

TIERS = {"cortex-a53": "neon", "cortex-a76": "neon_dot", "max": "neon_i8mm"}
SMALL = ["kws_ds_cnn_i16", "mlperf_kws_i8", "mlperf_resnet8_i8", "mlperf_vww_i8"]
LARGE = ["efficientnet_b0_i8", "mobilenet_v3_large_i8", "ssd_mobilenet_v1_coco_u8", "yamnet_i8"]


def emulated(cpu):
    return Command(["qemu-aarch64", "-cpu", cpu, ARM64])


# The A64FX has half precision and SVE, but no dot product.
@pytest.mark.parametrize(
    ("cpu", "tier"), [*TIERS.items(), ("cortex-a72", "neon"), ("a64fx", "neon")]
)
def test_tier_follows_the_features(cpu, tier):
    report = emulated(cpu)("bench", DEMO, "--seconds", 0.01, "--json").stdout
    assert json.loads(report)["cpu_tier"] == tier


def test_a_cap_above_the_processor_runs_the_baseline():
    environment = {**os.environ, "VEERY_CPU_TIER": "neon_i8mm"}
    report = emulated("cortex-a53")("bench", DEMO, "--seconds", 0.01, "--json", env=environment)
    assert json.loads(report.stdout)["cpu_tier"] == "neon"


def outputs_of(command, folder, *arguments):
    command("run", *arguments, "--threads", 2, "--output", folder / "out.npz")
    with np.load(folder / "out.npz") as saved:
        return list(saved.values())


def with_products_as_outputs(path, which):
    model = flatbuffer.unpack(path.read_bytes())
    graph = model.subgraphs[0]
    products = [o for o in graph.operators if flatbuffer.operator_name(model, o) in nodes.PRODUCTS]
    results = [o.outputs[0] for o in products]
    graph.outputs = [i for i in results if graph.tensors[i].type != schema.TensorType.FLOAT32][
        which
    ]
    model.signatureDefs = None
    return flatbuffer.pack(model)


# With the last alone, the others are fused and chained.
@pytest.mark.parametrize(
    ("name", "which"),
    [
        *((name, slice(None)) for name in SMALL),
        ("mobilenet_v2_224_u8", slice(-1, None)),
        *(pytest.param(name, slice(-1, None), marks=pytest.mark.slow) for name in LARGE),
    ],
    ids=lambda value: value if isinstance(value, str) else ("last" if value.start else "all"),
)
def test_integer_products_have_the_native_bits(command, save, tmp_path, name, which):
    path = data.model(name)
    details = agreement.prepare(Interpreter(str(path))).get_input_details()
    np.save(tmp_path / "in.npy", *agreement.sample_inputs(path, details, 0))
    arguments = [
        save("products.tflite", with_products_as_outputs(path, which)),
        tmp_path / "in.npy",
    ]
    expected = outputs_of(command, tmp_path, *arguments)
    assert len(np.unique(expected[-1])) > 1
    for cpu in TIERS:
        for got, wanted in zip(
            outputs_of(emulated(cpu), tmp_path, *arguments), expected, strict=True
        ):
            np.testing.assert_array_equal(got, wanted, cpu, strict=True)


def test_half_precision_is_an_option(tmp_path):
    model = data.model("mlperf_vww_f32")
    (exact,) = outputs_of(emulated("cortex-a76"), tmp_path, model)
    (rounded,) = outputs_of(emulated("cortex-a76"), tmp_path, model, "--precision", "float16")
    assert 0 < agreement.distance(rounded, exact) < 0.01
    assert "float16" in emulated("cortex-a53").error("run", model, "--precision", "float16")
