"""The custom operators on audio and other signals."""

import numpy as np

from generator import case


def add_spectrogram(g, samples, window, squared):
    audio = g.input([samples, g.integer(1, 3)], within=(-1, 1))
    settings = {"window_size": window, "stride": g.integer(1, window + 3)}
    return g.op("AudioSpectrogram", [audio], "float32", {**settings, "magnitude_squared": squared})


@case(squared=[False, True])
def spectrogram(g, squared):
    window = g.pick(2, 3, 8, 25, 64, 100)
    g.output(add_spectrogram(g, max(window + g.integer(-3, 150), 1), window, squared))


@case(source=["audio", "spectrogram"])
def mfcc(g, source):
    g.tolerance = 1e-4  # The logarithm of a weak band magnifies the transform's rounding.
    if source == "audio":
        spectra = add_spectrogram(g, g.integer(400, 700), g.pick(200, 256, 320), True)
    else:
        spectra = g.input([g.integer(1, 2), g.integer(1, 9), g.pick(9, 65, 257)], within=(0, 9))
    rate, channels = g.pick(8000, 16000, 22050), g.integer(1, 40)
    settings = {
        "lower_frequency_limit": g.pick(0, 20, 125.5),
        "upper_frequency_limit": g.pick(3000.5, 4000),
        "filterbank_channel_count": channels,
        "dct_coefficient_count": g.integer(1, channels),
    }
    g.output(g.op("Mfcc", [spectra, g.parameter([rate])], "float32", settings))


@case()
def hadamard_rotation(g):
    size = 2 ** g.integer(0, 8)
    shape = [*g.shape(1, 2), size * g.integer(1, 3)]
    signs = [g.pick(-1, 1) for _ in range(size)]
    settings = {"hadamard_size": size, "random_binary_vector": signs}
    g.output(g.op("aeq.hadamard_rotation", [g.input(shape)], g.tensor("float32", shape), settings))


@case(dtype=["qint8", "quint8", "qint16", "float16"], strict=[False])
@case(dtype=["qint8"], strict=[True])
def numeric_verify(g, dtype, strict):
    shape, dtype = g.shape(1), g.type(dtype)
    real = g.values(shape, "float32", (-2, 2))
    tensors = [g.input(shape, dtype, values=dtype.stored(real)), g.input(shape, values=real)]
    settings = {"tolerance": np.float32(0.6).item(), "log_if_failed": strict}
    g.output(g.op("NumericVerify", tensors, "float32", settings))
