"""Every published model gives LiteRT's answers, in each way that it can be used."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import veery
from bench import agreement, data, flatbuffer
from model_checks import (
    Series,
    assert_fusion_keeps_the_bits,
    assert_nodes_agree,
    assert_series_agrees,
    draw,
    draw_named,
    signature_files,
)

CALLS = 10
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]
WITH_VARIABLES = [
    *("dtln_lstm_i8", "keyword_svdf_i8", "lstm_mnist_f32", "lstm_mnist_i8", "lyra_gan_i8"),
    *("recommendation_rnn_f32", "wakeword_okay_nabu_i8"),
]
WITH_FREE_BATCH = [
    *("basic_pitch_f32", "birdnet_stm32_i8", "kws_ds_cnn_i16"),
    *("mlperf_ad_f32", "mlperf_ad_i8", "mlperf_kws_dyn", "mlperf_kws_i8", "mlperf_resnet8_f32"),
    *("mlperf_resnet8_i8", "mlperf_vww_f32", "mlperf_vww_i8", "pose_classifier_dyn"),
]
FALSELY_FREE = "captcha_ocr_dyn"  # Its loops have a batch of one built in.
# Each with the inputs that take an output of an earlier call.
WITH_SIGNATURES = {
    "lyra_quantizer_f32": {},
    "toy_llm_kv_cache_f32": {"cache_0": "output_1_0", "cache_1": "output_1_1"},
}


def test_the_lists_are_complete():
    variables, free, signatures = [], [], []
    for name in data.published():
        model = flatbuffer.unpack(data.model(name).read_bytes())
        main = model.subgraphs[0]
        operators = {flatbuffer.operator_name(model, operator) for operator in main.operators}
        if "VAR_HANDLE" in operators or any(tensor.isVariable for tensor in main.tensors):
            variables.append(name)
        details = Interpreter(str(data.model(name))).get_input_details()
        if any(-1 in detail["shape_signature"] for detail in details) and name != FALSELY_FREE:
            free.append(name)
        if len(model.signatureDefs or []) > 1:
            signatures.append(name)
    assert (variables, free, signatures) == (WITH_VARIABLES, WITH_FREE_BATCH, [*WITH_SIGNATURES])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", data.published())
def test_whole_model_agrees(name, seed):
    path = data.model(name)
    oracle = agreement.Oracle.of(path, seed=seed)
    interpreter = agreement.prepare(veery.Interpreter(path, num_threads=1 + seed % 2))
    assert oracle.excess(agreement.run(interpreter, oracle.inputs)) <= 1
    if max(oracle.allowed) > agreement.LOOSE:
        assert_fusion_keeps_the_bits(path, oracle.inputs)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", data.published())
def test_each_node_agrees(name, seed):
    path = data.model(name)
    assert_nodes_agree(path, draw(path, seed))


@pytest.mark.parametrize("name", WITH_VARIABLES)
def test_variables_carry_from_call_to_call(name):
    path = data.model(name)
    inputs = [draw(path, seed) for seed in range(CALLS)]
    assert_series_agrees(path, Series.of_main(inputs))


def test_state_that_the_caller_carries_by_position():
    path = data.model("dtln_stage2_dyn")
    assert_series_agrees(
        path, Series.of_main([draw(path, seed) for seed in range(CALLS)], {"1": "1"})
    )


@pytest.mark.parametrize(
    ("name", "renamed"),
    [("movinet_a0_stream_i8", {}), ("nnse_lstm_i16", {"input_2": "lstm_1", "input_3": "lstm"})],
)
def test_state_that_the_caller_carries_by_name(name, renamed):
    path = data.model(name)
    calls = [("serving_default", draw_named(path, seed)) for seed in range(CALLS)]
    first = calls[0][1]
    carried = renamed or {name: name for name in first if name.startswith("state")}
    first.update({name: np.zeros_like(first[name]) for name in carried})
    assert_series_agrees(path, Series(calls, carried))


@pytest.mark.parametrize("name", WITH_FREE_BATCH)
def test_three_batch_sizes(name):
    path = data.model(name)
    samples = [draw(path, seed)[0] for seed in range(3)]
    batches = [[np.concatenate(samples[-size:])] for size in (3, 1, 2)]
    outputs = assert_series_agrees(path, Series.of_main(batches))
    assert {len(output) for output in outputs} == {1, 2, 3}


def test_a_batch_that_litert_cannot_run_is_refused_and_harms_nothing():
    path = data.model(FALSELY_FREE)
    (image,) = draw(path, 0)
    pair = np.concatenate([image, image])
    with pytest.raises(RuntimeError, match="WHILE"):
        agreement.run(agreement.prepare(Interpreter(str(path)), list(pair.shape)), [pair])
    network = veery.load(path)
    before = network(image)
    with pytest.raises(veery.InvalidArgumentError, match=r"'image' has shape \[2, .*WHILE"):
        network(pair)
    np.testing.assert_equal(network(image), before)


@pytest.mark.parametrize("name", WITH_SIGNATURES)
def test_every_signature(name, tmp_path):
    path = data.model(name)
    files = signature_files(path, tmp_path)
    calls = [(key, draw_named(files[key], seed)) for seed in range(CALLS // 2) for key in files]
    assert_series_agrees(path, Series(calls, WITH_SIGNATURES[name]))
    for file in files.values():
        assert_nodes_agree(file, draw(file, 0))


def test_one_signature_decodes_what_another_encoded():
    frames = np.random.default_rng(0).normal(0, 4, (1, 1, 64)).astype(np.float32)
    calls = []
    for count in (16, 30, 46):
        calls.append(("encode", {"input_frames": frames, "num_quantizers": np.int32(count)}))
        calls.append(("decode", {"encoding_indices": np.zeros((46, 1, 1), np.int32)}))
    series = Series(calls, {"encoding_indices": "output_0"})
    assert_series_agrees(data.model("lyra_quantizer_f32"), series)


@pytest.mark.parametrize("name", [name for name in WITH_FREE_BATCH if "kws" not in name])
def test_a_resize_does_not_go_back_to_the_file(name, save):
    """Large weights stay in the file until they are packed, and reading a changed file fails.

    The keyword spotters have none that large, so they would prove nothing.
    """
    content = data.model(name).read_bytes()
    path = save("model.tflite", content)
    network, uncompiled = veery.load(path), veery.Model.load(path)
    path.write_bytes(bytes(len(content) + 1))
    intact = veery.load(content)
    for size in (2, 1, 7):
        batch = np.repeat(draw(data.model(name), 0)[0], size, axis=0)
        np.testing.assert_equal(network(batch), intact(batch))
    with pytest.raises(veery.Error, match="the file changed"):
        veery.load(uncompiled)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lstm_mnist_edgetpu_i8", r"edgetpu-custom-op \(operator \d+\).*given to edgetpu_compiler"),
        ("planestrike_flex_f32", r"Flex\w+ \(operator \d+.*convert the model again"),
    ],
)
def test_what_litert_cannot_run_is_refused_with_the_way_out(name, message):
    with pytest.raises(veery.UnsupportedError, match=message):
        veery.load(data.model(name))
    interpreter = veery.Interpreter(data.model(name))
    with pytest.raises(RuntimeError, match=message):
        interpreter.allocate_tensors()


def test_svdf_layers_agree_over_ten_calls(save):
    """This model's weights are scrambled and its output constant, so its layers become outputs."""
    model = flatbuffer.unpack(data.model("keyword_svdf_i8").read_bytes())
    main = model.subgraphs[0]
    layers = [op for op in main.operators if flatbuffer.operator_name(model, op) == "SVDF"]
    main.outputs = [layer.outputs[0] for layer in layers]
    path = save("layers.tflite", flatbuffer.pack(model))
    assert_series_agrees(path, Series.of_main([draw(path, seed) for seed in range(CALLS)]))
