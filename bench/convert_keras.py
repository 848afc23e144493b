"""Converts a text encoder and a vision network from Keras, as its users do, with seeded weights.

python -m bench.convert_keras    # writes those that the cache lacks
"""

from __future__ import annotations

import tempfile
from functools import partial

import keras
import tensorflow as tf
from keras import applications as apps
from keras import layers

from bench import data, make_models


def bert(tokens: int = 64, width: int = 256, heads: int = 4, depth: int = 4) -> keras.Model:
    """BERT-mini with a smaller vocabulary: the states of all tokens, and the pooled first one."""
    inputs = {
        name: keras.Input((tokens,), dtype="int32", name=name)
        for name in ("token_ids", "segment_ids", "padding_mask")
    }
    positions = layers.Embedding(tokens, width)(keras.ops.arange(tokens)[None])
    x = layers.Embedding(8000, width)(inputs["token_ids"]) + positions
    x = layers.LayerNormalization(epsilon=1e-12)(
        x + layers.Embedding(2, width)(inputs["segment_ids"])
    )
    mask = keras.ops.cast(inputs["padding_mask"][:, None, :], "bool")
    for _ in range(depth):
        attended = layers.MultiHeadAttention(heads, width // heads)(x, x, attention_mask=mask)
        x = layers.LayerNormalization(epsilon=1e-12)(x + attended)
        expanded = layers.Dense(4 * width, "gelu")(x)
        x = layers.LayerNormalization(epsilon=1e-12)(x + layers.Dense(width)(expanded))
    return keras.Model(inputs, {"sequence": x, "pooled": layers.Dense(width, "tanh")(x[:, 0])})


def convert_bert(numerics: str) -> bytes:
    keras.utils.set_random_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        bert().export(folder, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, ["serving_default"])
        if numerics == "dyn":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        return bytes(converter.convert())


def efficientnet_v2() -> keras.Model:
    return make_models.classifier(apps.EfficientNetV2B0, 128, include_preprocessing=False)


if __name__ == "__main__":
    for variant in ("f32", "dyn"):
        data.keep(f"bert_mini_{variant}", partial(convert_bert, variant))
    make_models.write_models({"efficientnet_v2_b0": (efficientnet_v2, ("i8", "i16"))})
