"""LiteRT 2's CompiledModel. All but the last tests run on LiteRT too."""

import numpy as np
import pytest
from ai_edge_litert import compiled_model as litert

import tiny_models
from veery import compiled_model as ours

ROW = np.float32([[5, 6, 7]])


@pytest.fixture(params=[ours, litert], ids=["veery", "litert"])
def module(request):
    return request.param


@pytest.fixture
def model(module):
    return module.CompiledModel.from_buffer(tiny_models.two_signatures())


def test_runs_again_and_again_on_its_buffers(model):
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    for scale in (1, 2):
        inputs[0].write(scale * ROW.repeat(2, 1)[:, ::2])
        inputs[1].write(np.full(3, scale, np.float32))
        model.run_by_index(0, inputs, outputs)
        assert outputs[0].read(3, np.float32).tolist() == [4 * scale, 10 * scale, 18 * scale]
    inputs.reverse()
    model.run_by_index(0, inputs, outputs)
    assert outputs[0].read(2, np.float32).tolist() == [-8, -20]


def test_buffers_are_in_the_subgraph_s_order(model):
    assert model.get_signature_by_index(1) == {
        "key": "spread",
        "inputs": ["b", "c", "a"],
        "outputs": ["z", "x", "y"],
    }
    inputs, outputs = model.create_input_buffers(1), model.create_output_buffers(1)
    for buffer, size in zip(inputs, (2, 1, 3), strict=True):
        buffer.write(np.full(size, -size, np.float32))
    model.run_by_index(1, inputs, outputs)
    assert [buffer.read(1, np.float32).item() for buffer in outputs] == [1, 3, 2]


def test_runs_by_name_on_host_memory_after_a_resize(module, model):
    model.resize_input_tensor_by_name("scale", "a", [2, 3])
    assert model.get_output_tensor_details("scale") == {
        "result": {"name": "product", "index": 4, "dtype": "float32", "shape": [2, 3]}
    }
    assert model.get_input_buffer_requirements(0) == {"buffer_size": 24, "supported_types": [1]}
    result = model.create_output_buffer_by_name("scale", "result")
    assert result.get_tensor_details() == {"dtype": "float32", "shape": [2, 3]}
    inputs = {"a": model.create_input_buffer_by_name("scale", "a")}
    inputs["a"].write(ROW.repeat(2, 0))
    for b, expected in ((1, [4, 10, 18]), (5, [0, 2, 6])):
        inputs["b"] = module.TensorBuffer.create_from_host_memory(np.full_like(ROW, b))
        model.run_by_name("scale", inputs, {"result": result})
        assert result.read(6, np.float32).tolist() == expected * 2


@pytest.mark.parametrize("content", [tiny_models.DEMO.read_bytes, tiny_models.two_signatures])
def test_descriptions_are_litert_s(content):
    def describe(module):
        model = module.CompiledModel.from_buffer(content())
        keys = list(model.get_signature_list())
        return [
            model.get_signature_list(),
            model.get_num_signatures(),
            model.is_non_cpu_fully_accelerated(),
            [model.get_signature_index(key) for key in (*keys, "absent")],
            [model.get_input_tensor_details(key) for key in keys],
            [model.get_output_tensor_details(key) for key in keys],
            model.get_output_buffer_requirements(0, len(keys) - 1),
        ]

    assert describe(ours) == describe(litert)


@pytest.mark.parametrize("name", ["CompiledModel", "TensorBuffer", "Environment", "CpuOptions"])
def test_has_every_public_member(name):
    def members(module):
        return {member for member in dir(getattr(module, name)) if not member.startswith("_")}

    # Veery has no capsules, and sets the other two on each instance.
    assert members(litert) - members(ours) <= {"capsule", "environment", "options"}


def test_options_and_environment(module, save):
    options = module.Options(module.HardwareAccelerator.CPU, module.CpuOptions(num_threads=2))
    path = str(save("model.tflite", tiny_models.arithmetic()))
    with (
        module.Environment.create() as environment,
        module.CompiledModel.from_file(path, environment=environment, options=options) as model,
    ):
        assert model.environment is environment
        assert environment.options.compiler_cache_dir == ""
        assert model.is_fully_accelerated()
        [cpu] = model.get_delegation_metrics()["accelerators"]
        assert (cpu["accelerator_name"], cpu["delegated_node_count"]) == ("CpuAccelerator", 2)
    options.cpu_options.kernel_mode = module.CpuKernelMode.REFERENCE
    assert not module.CompiledModel.from_file(path, options=options).is_fully_accelerated()
    with pytest.raises(ValueError):
        module.CompiledModel.from_file(path, module.HardwareAccelerator.CPU, options=options)


@pytest.mark.parametrize(
    ("error", "mistake"),
    [
        (RuntimeError, lambda m, i, o: m.from_file("absent.tflite")),
        (RuntimeError, lambda m, i, o: m.from_buffer(b"not a model, whatever it is")),
        (RuntimeError, lambda m, i, o: m.run_by_index(0, i[:1], o)),
        (RuntimeError, lambda m, i, o: m.run_by_index(7, i, o)),
        (RuntimeError, lambda m, i, o: m.run_by_name("scale", {"a": i[0], "b": i[1]}, {})),
        (RuntimeError, lambda m, i, o: m.create_input_buffer_by_name("scale", "absent")),
        (RuntimeError, lambda m, i, o: m.get_input_tensor_details("absent")),
        (RuntimeError, lambda m, i, o: m.get_input_buffer_requirements(5)),
        (RuntimeError, lambda m, i, o: m.resize_input_tensor(0, [1, 4])),
        (ValueError, lambda m, i, o: m.resize_input_tensor_by_name("scale", "absent", [1, 3])),
        (RuntimeError, lambda m, i, o: i[0].write(ROW.repeat(2))),
        (ValueError, lambda m, i, o: i[0].write([5, 6, 7])),
        (ValueError, lambda m, i, o: i[0].write(np.float64([5]))),
        (ValueError, lambda m, i, o: i[0].create_from_host_memory(ROW[:, ::2])),
        (RuntimeError, lambda m, i, o: o[0].read(4, np.float32)),
        (ValueError, lambda m, i, o: o[0].read(1, object)),
        (RuntimeError, lambda m, i, o: o[0].destroy() or o[0].read(1, np.float32)),
    ],
)
def test_exception_types(model, error, mistake):
    with pytest.raises(error):
        mistake(model, model.create_input_buffers(0), model.create_output_buffers(0))


def test_hardware_is_refused_or_its_absence_told():
    content, hardware = tiny_models.arithmetic(), ours.HardwareAccelerator
    with pytest.raises(RuntimeError, match="GPU and NPU"):
        ours.CompiledModel.from_buffer(content, hardware.NPU)
    with pytest.warns(RuntimeWarning, match="GPU and NPU"):
        ours.CompiledModel.from_buffer(content, hardware.GPU | hardware.CPU)
