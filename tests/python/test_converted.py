"""Real architectures from the current converters, which `make test-converted` puts in the cache."""

import numpy as np
import pytest

from bench import data
from model_checks import (
    Series,
    assert_fusion_keeps_the_bits,
    assert_nodes_agree,
    assert_series_agrees,
    draw,
    draw_named,
    signature_files,
)

pytestmark = pytest.mark.converted


@pytest.mark.parametrize("numerics", ["f32", "dyn"])
def test_encoder_with_padded_batches(numerics):
    path = data.cached(f"bert_mini_{numerics}")
    rng = np.random.default_rng(0)

    def batch(*lengths):
        positions = np.arange(64, dtype=np.int32)
        ends = np.array(lengths)[:, None]
        return {
            "token_ids": rng.integers(0, 8000, (len(lengths), 64), np.int32),
            "segment_ids": (positions > ends // 2).astype(np.int32),
            "padding_mask": (positions < ends).astype(np.int32),
        }

    batches = [batch(64), batch(5, 64, 30), batch(1, 47)]
    assert_series_agrees(path, Series([("serving_default", feed) for feed in batches]))
    assert_nodes_agree(path, draw(path, 0))


@pytest.mark.parametrize("numerics", ["i8", "i16"])
def test_vision_network(numerics):
    path = data.cached(f"efficientnet_v2_b0_{numerics}")
    assert_series_agrees(path, Series.of_main([draw(path, seed) for seed in range(3)]))
    assert_fusion_keeps_the_bits(path, draw(path, 0))
    assert_nodes_agree(path, draw(path, 0))


@pytest.mark.parametrize("numerics", ["f32", "dyn", "i4"])
def test_decoder_fills_its_cache_and_then_decodes(numerics, tmp_path):
    path = data.cached(f"llama_tiny_{numerics}")
    files = signature_files(path, tmp_path)
    rng = np.random.default_rng(0)
    example = draw_named(files["prefill"], 0)
    caches = {name: 0 * value for name, value in example.items() if name.startswith("kv_cache")}
    assert caches

    def feed(first, count):
        tokens = rng.integers(0, 4096, (1, count), np.int32)
        positions = np.arange(first, first + count, dtype=np.int32)
        return {"tokens": tokens, "input_pos": positions, **caches}

    prompt = example["tokens"].size
    calls = [("prefill", feed(0, prompt)), *(("decode", feed(prompt + i, 1)) for i in range(8))]
    assert_series_agrees(path, Series(calls, {name: name for name in caches}))
    for file in files.values():
        assert_nodes_agree(file, draw(file, 0))
