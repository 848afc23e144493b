"""Small, whole files of each kind that the command and the metadata reader take."""

import io
import struct
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from command_files import PIXELS, encoded, metadata_table, npy, wav, write_sound

FLOAT32, INT8, INT16, INT32, UINT8, COMPLEX64, STRING = 0, 4, 5, 6, 8, 16, 18
FILE, INPUT_WORDS, HINT, RESULTS = range(4)
LABELS = [b"ant\nbee\ncat", b"\xef\xbb\xbf0 ant\r\n2 cat\r\n", b"2: bee\n1: ant\n\n"]


def choices(dtype, shape, job=FILE, free=0, reading=0, labels=0, scale=0, deviation=0):
    """`Choices` of inputs.cc."""
    sizes = [*shape, 1, 1, 1, 1][:4]
    fields = [job, dtype, len(shape), *sizes, free, reading, labels, 1, 0, scale, 0, deviation]
    return struct.pack("<12B3f", *fields)


def pictures():
    exif = Image.Exif()
    exif[0x0112] = 6
    for kind in ("JPEG", "PNG", "WEBP"):
        yield encoded(PIXELS, kind, exif=exif)
    yield encoded(PIXELS, "JPEG", progressive=True, optimize=True)
    yield encoded(PIXELS, "WEBP", lossless=True)
    for kind, modes in {"JPEG": "CMYK L", "PNG": "P LA 1", "BMP": "RGB RGBA 1", "GIF": "P"}.items():
        for mode in modes.split():
            yield encoded(Image.fromarray(PIXELS).convert(mode), kind)
    for kind in ("JPEG", "PNG", "WEBP", "GIF"):
        yield encoded(np.zeros((70, 90, 3), np.uint8), kind)


def sounds():
    samples = np.sin(np.arange(200)) / 2
    yield wav(samples, 8000)
    yield wav(samples.reshape(-1, 2), 16000)
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("flac", "ogg", "mp3"):
            write_sound(Path(folder, kind), samples, 8000, kind)
            yield Path(folder, kind).read_bytes()


def arrays():
    values = PIXELS[:2, :3, 0]
    for dtype, stored in ((FLOAT32, "<f8"), (INT32, ">i8"), (COMPLEX64, ">c8"), (STRING, "S3")):
        yield choices(dtype, [1, 2, 3], free=1) + npy(np.asfortranarray(values.astype(stored)))
    for save in (np.savez, np.savez_compressed):
        file = io.BytesIO()
        save(file, x=values)
        yield choices(UINT8, [2, 3], labels=3, scale=0.5) + file.getvalue()


def inputs():
    models = [
        choices(FLOAT32, [1, 3, 4, 3], deviation=2),
        choices(UINT8, [1, 1, 1, 4], free=6, labels=4),
        choices(INT8, [1, 1, 4, 5], reading=2, scale=0.1),
    ]
    yield from (model + picture for model in models for picture in pictures())
    models = [choices(FLOAT32, [1, 60], labels=60), choices(INT16, [1], free=1)]
    yield from (model + sound for model in models for sound in sounds())
    yield from arrays()
    yield from (choices(INT32, [2], INPUT_WORDS) + words for words in (b"x=7", b"1e3"))
    yield from (choices(INT32, [2], HINT) + words for words in (b"0:0-1=cpu", b"ADD=cpu"))
    lines = [b'{"id":"%016x-%016x-%016x"}\n' % (1, 2, version) for version in (3, 4)]
    yield choices(0, [], RESULTS) + b"".join(lines) + lines[0][:30]


def metadata():
    for labels in LABELS:
        yield bytes(2) + labels
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            table, file = metadata_table("Demo", [1, 2], [3], 16000), io.BytesIO()
            with zipfile.ZipFile(file, "w", method) as archive:
                archive.writestr("labels.txt", labels)
                archive.writestr("other", "text")
            yield struct.pack("<H", len(table)) + table + b"model" + file.getvalue()


SEEDS = {"inputs": inputs, "metadata": metadata}
