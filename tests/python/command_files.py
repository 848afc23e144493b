"""Files and small models for the tests of the command."""

import ctypes
import io
import struct
import wave
import zipfile
import zlib

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

from bench import flatbuffer

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
SCORES = np.float32([[0.2, 0.7, 0.1]])


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def encoded(pixels, kind="PNG", **options):
    file = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file, kind, **options)
    return file.getvalue()


def png(width, height, rows, interlaced=False, **later_chunks):
    """RGB, from its filtered rows, in the ways that Pillow does not write."""
    header = struct.pack(">2I5B", width, height, 8, 2, 0, 0, interlaced)
    file = b"\x89PNG\r\n\x1a\n"
    chunks = {"IHDR": header, "IDAT": zlib.compress(rows, 1), **later_chunks, "IEND": b""}
    for name, content in chunks.items():
        body = name.encode() + content
        file += struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))
    return file


def wav(samples, rate):
    """From real values, shaped [frames] or [frames, channels]."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((samples.size // len(samples), 2, rate, 0, "NONE", ""))
        sound.writeframes(np.rint(samples * 32767).astype("<i2").tobytes())
    return file.getvalue()


def write_sound(path, samples, rate, kind):
    """Mono, through the libsndfile that the command needs anyway."""
    formats = {"flac": 0x170002, "ogg": 0x200060, "mp3": 0x230082}
    library, write_mode = ctypes.CDLL("libsndfile.so.1"), 0x20
    library.sf_open.restype = ctypes.c_void_p
    info = (ctypes.c_int * 8)(0, 0, rate, 1, formats[kind])
    file = ctypes.c_void_p(library.sf_open(bytes(path), write_mode, info))
    library.sf_write_double(file, samples.ctypes, ctypes.c_int64(len(samples)))
    assert library.sf_close(file) == 0


def _table(builder, fields):
    """From field numbers to offsets, or to (kind, value) for a number."""
    builder.StartObject(max(fields, default=0) + 1)
    for slot, value in fields.items():
        if isinstance(value, tuple):
            getattr(builder, f"Prepend{value[0]}Slot")(slot, value[1], 0)
        else:
            builder.PrependUOffsetTRelativeSlot(slot, value, 0)
    return builder.EndObject()


def _list_of(builder, table):
    builder.StartVector(4, 1, 4)
    builder.PrependUOffsetTRelative(table)
    return builder.EndVector()


def metadata_table(name, mean, deviation, rate):
    b = flatbuffers.Builder()
    source = {0: b.CreateString("picture")}
    if mean:
        numbers = [b.CreateNumpyVector(np.float32(values)) for values in (mean, deviation)]
        unit = _table(b, {0: ("Uint8", 1), 1: _table(b, dict(enumerate(numbers)))})
        source[4] = _list_of(b, unit)
    if rate:
        sound = _table(b, {0: ("Uint32", rate), 1: ("Uint32", 1)})
        source[3] = _table(b, {0: ("Uint8", 4), 1: sound})
    labels = _table(b, {0: b.CreateString("labels.txt"), 2: ("Int8", 2)})
    result = _table(b, {6: _list_of(b, labels)})
    graph = _table(b, {2: _list_of(b, _table(b, source)), 3: _list_of(b, result)})
    b.Finish(_table(b, {0: b.CreateString(name), 3: _list_of(b, graph)}), b"M001")
    return bytes(b.Output())


def with_metadata(model, labels=None, name="Demo", mean=(), deviation=(), rate=0, table=None):
    """For a model with one input and one output. `table` replaces all but the labels."""
    unpacked = flatbuffer.unpack(model)
    unpacked.metadata = [schema.MetadataT("TFLITE_METADATA", len(unpacked.buffers))]
    table = table or metadata_table(name, mean, deviation, rate)
    unpacked.buffers.append(schema.BufferT(data=np.frombuffer(table, np.uint8)))
    file = io.BytesIO(flatbuffer.pack(unpacked))
    if labels is not None:
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr("labels.txt", labels)
    return file.getvalue()
