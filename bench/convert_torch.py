"""Converts a small Llama-like decoder with litert-torch's own layers, with seeded weights.

It has a `prefill` and a `decode` signature, which share the weights and pass a key-value cache.

    python -m bench.convert_torch    # writes those that the cache lacks
"""

from __future__ import annotations

from functools import partial
from typing import Any

import litert_torch
import torch
from litert_torch.generative.layers import kv_cache, model_config
from litert_torch.generative.quantize import quant_recipes
from litert_torch.generative.quantize.quant_attrs import Dtype, Granularity
from litert_torch.generative.utilities import model_builder

from bench import data

PROMPT_TOKENS = 16
CACHE_TOKENS = 128
QUANTIZATIONS = {
    "f32": lambda: None,
    "dyn": quant_recipes.full_dynamic_recipe,
    "i4": lambda: quant_recipes.full_dynamic_recipe(None, Dtype.INT4, Granularity.BLOCKWISE_32),
}


def llama() -> Any:
    """Grouped-query attention, rotary positions, RMS norms and a gated feed-forward."""
    norm = model_config.NormalizationConfig(type=model_config.NormalizationType.RMS_NORM)
    block = model_config.TransformerBlockConfig(
        attn_config=model_config.AttentionConfig(
            num_heads=8, head_dim=32, num_query_groups=2, rotary_base=10000, rotary_percentage=1.0
        ),
        ff_config=model_config.FeedForwardConfig(
            type=model_config.FeedForwardType.GATED,
            activation=model_config.ActivationConfig(model_config.ActivationType.SILU),
            intermediate_size=768,
        ),
        pre_attention_norm_config=norm,
        post_attention_norm_config=norm,
    )
    return model_config.ModelConfig(
        vocab_size=4096,
        num_layers=3,
        max_seq_len=CACHE_TOKENS,
        embedding_dim=256,
        block_configs=block,
        final_norm_config=norm,
        lm_head_share_weight_with_embedding=False,
    )


def convert(numerics: str) -> bytes:
    torch.manual_seed(0)
    config = llama()
    model = model_builder.DecoderOnlyModel(config, mask_cache_size=CACHE_TOKENS).eval()

    def sample(tokens: int) -> dict[str, Any]:
        return {
            "tokens": torch.zeros((1, tokens), dtype=torch.int),
            "input_pos": torch.arange(tokens, dtype=torch.int),
            "kv_cache": kv_cache.KVCache.from_model_config(CACHE_TOKENS, config),
        }

    converter = litert_torch.signature("prefill", model, sample_kwargs=sample(PROMPT_TOKENS))
    converter = converter.signature("decode", model, sample_kwargs=sample(1))
    return bytes(converter.convert(quant_config=QUANTIZATIONS[numerics]()).model_content())


if __name__ == "__main__":
    for variant in QUANTIZATIONS:
        data.keep(f"llama_tiny_{variant}", partial(convert, variant))
