"""Trains the demo model on shapes that it draws itself, and writes it with a picture and labels.

scripts/setup.sh models && .venv/bin/python examples/train_shapes.py    # about a minute
"""

from __future__ import annotations

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from PIL import Image, ImageDraw
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

FOLDER = Path(__file__).resolve().parent
SIDE = 48
EPOCHS = 8


def polygon(radii: list[float]) -> np.ndarray:
    """Corners at equal angles around the origin, as complex numbers."""
    return np.asarray(radii * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii)))


OUTLINES = {
    "circle": polygon([0.9] * 48),
    "cross": np.outer(1j ** np.arange(4), [1 - 0.25j, 1 + 0.25j, 0.25 + 0.25j]).ravel(),
    "square": polygon([1.0] * 4),
    "star": polygon([1.0, 0.4] * 5),
    "triangle": polygon([1.0] * 3),
}


def draw(outline: np.ndarray, side: int, rng: np.random.Generator) -> Image.Image:
    """The outline at a random place, size and angle, in one colour on another."""
    colours = rng.integers(0, 256, (2, 3))
    while np.abs(colours[0] - colours[1]).sum() < 150:
        colours = rng.integers(0, 256, (2, 3))
    background, ink = (tuple(colour) for colour in colours.tolist())
    radius = rng.uniform(0.25, 0.45)
    centre = complex(*rng.uniform(radius, 1 - radius, 2))
    canvas = 3 * side  # Shrinking it smooths the edges.
    corners = canvas * (centre + radius * outline * np.exp(2j * np.pi * rng.random()))
    picture = Image.new("RGB", (canvas, canvas), background)
    ImageDraw.Draw(picture).polygon([(c.real, c.imag) for c in corners], ink)
    return picture.reduce(3)


def examples(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    outlines = list(OUTLINES.values())
    classes = rng.integers(0, len(outlines), count)
    pictures = np.array([draw(outlines[c], SIDE, rng) for c in classes], np.float32) / 255
    pictures += 0.02 * rng.standard_normal(pictures.shape, np.float32)
    return pictures.clip(0, 1), classes


def network() -> keras.Model:
    x = picture = keras.Input((SIDE, SIDE, 3))
    for channels, stride in ((16, 2), (32, 2), (32, 1), (64, 2)):
        x = layers.Conv2D(channels, 3, stride, "same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    scores = layers.Dense(len(OUTLINES))(layers.GlobalAveragePooling2D()(x))
    return keras.Model(picture, layers.Softmax()(scores))


def quantize(model: keras.Model, pictures: np.ndarray) -> bytes:
    spec = tf.TensorSpec(pictures[:1].shape, name="picture")
    traced = tf.function(lambda picture: model(picture)).get_concrete_function(spec)
    frozen = convert_variables_to_constants_v2(traced)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([picture[None]] for picture in pictures)
    converter.inference_input_type = tf.uint8
    return bytes(converter.convert())


def main() -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    training, held_out = examples(12800, rng), examples(1000, rng)
    model = network()
    rate = keras.optimizers.schedules.CosineDecay(5e-3, EPOCHS * len(training[1]) // 64)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["acc"])
    model.fit(*training, batch_size=64, epochs=EPOCHS, validation_data=held_out, verbose=2)
    (FOLDER / "shapes.tflite").write_bytes(quantize(model, training[0][:200]))
    (FOLDER / "shapes.txt").write_text("".join(f"{name}\n" for name in OUTLINES))
    draw(OUTLINES["star"], 256, rng).save(FOLDER / "star.png")


if __name__ == "__main__":
    main()
