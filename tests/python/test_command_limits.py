"""Small files that ask the command for much: each is refused, or read within a cap on memory."""

import io
import resource
import struct
import zipfile

import numpy as np
import pytest

from command_files import PIXELS, encoded, npy, png, wav, with_metadata, write_sound
from tiny_models import DEMO, build, identity, tensor

CAP = 100 << 20
PICTURE_MODEL = identity([1, 4, 4, 3], "uint8")


@pytest.fixture
def capped(command):
    """Options that leave the command too little memory to unpack any of these files."""
    if len(command.start) > 1 or "sanitize" in command.start[0]:
        return {}  # Emulators and sanitizers reserve far more for themselves.
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))}


def claiming(kind, side):
    """A small picture whose header says otherwise."""
    if kind == "PNG":
        return png(side, side, bytes(100))
    content = bytearray(encoded(PIXELS, kind))
    form, at = {
        "JPEG": (">2H", content.find(b"\xff\xc0") + 5),
        "WEBP": ("<2H", content.find(b"\x9d\x01\x2a") + 3),
        "BMP": ("<2I", 18),
        "GIF": ("<2H", 6),
    }[kind]
    struct.pack_into(form, content, at, side, side)
    return content


def zeros_zipped(name, size, start=b""):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, start + bytes(size))
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP", "GIF"])
def test_too_many_pixels(command, save, capped, kind):
    line = ["run", save("m.tflite", PICTURE_MODEL)]
    message = command.error(*line, save("in", claiming(kind, 16000)), **capped)
    assert "16000x16000 is over the limit of 200000000 pixels (--max-pixels" in message
    line.append(save("in", encoded(PIXELS, kind)))
    assert "limit of 34 pixels" in command.error(*line, "--max-pixels", 34)
    command(*line, "--max-pixels", 35)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP"])
def test_pixels_that_are_only_claimed_take_no_memory(command, save, capped, kind):
    line = ["run", save("m.tflite", PICTURE_MODEL), save("in", claiming(kind, 14000))]
    assert "truncated" in command.error(*line, **capped)


def test_a_png_is_not_held_whole(command, save, capped):
    content = png(6000, 6000, bytes(6000 * (1 + 6000 * 3)))
    command("run", save("m.tflite", PICTURE_MODEL), save("in", content), **capped)


def test_a_jpeg_of_endless_scans(command, save):
    content = encoded(PIXELS, "JPEG", progressive=True)
    content = content[:-2] + content[content.rindex(b"\xff\xda") : -2] * 200 + content[-2:]
    line = ["run", save("m.tflite", PICTURE_MODEL), save("in", content)]
    assert "over 100 scans" in command.error(*line)


def test_a_file_that_is_too_large(command, save, capped):
    line = ["run", save("m.tflite", identity([2])), save("in", npy(np.float32([1, 2])))]
    assert "limit of 135 bytes (--max-input-size" in command.error(*line, "--max-input-size", 135)
    command(*line, "--max-input-size", "1kB")
    endless = [*line[:2], "/dev/zero", "--max-input-size", "1MiB"]
    assert "limit of 1048576 bytes" in command.error(*endless, **capped)
    with line[2].open("r+b") as file:
        file.truncate(3 << 30)
    assert "limit of 2147483648 bytes" in command.error(*line, **capped)


def test_arrays_that_unpack_to_too_much(command, save, capped):
    line = ["run", save("m.tflite", identity([-1], "uint8"))]
    header = npy(np.zeros(1, np.uint8))[:-1].replace(b"(1,), }" + b" " * 8, b"(110000000,), }")
    assert "truncated" in command.error(*line, save("in", header), **capped)
    bomb = save("in", zeros_zipped("x.npy", 110_000_000, header))
    message = command.error(*line, bomb, "--max-input-size", "50MB", **capped)
    assert "unpacks to over the limit of 50000000 bytes" in message
    content = bytearray(zeros_zipped("x.npy", 10, header))
    for size, cause in ((4_000_000_000, "over the limit"), (2_000_000_000, "truncated")):
        struct.pack_into("<I", content, content.index(b"PK\1\2") + 24, size)
        assert cause in command.error(*line, save("in", content), **capped)


def test_a_recording_that_is_too_long(command, save, capped, tmp_path):
    line = ["run", save("m.tflite", identity([-1]))]
    second = save("in.wav", wav(np.zeros(16000), 16000))
    assert "0.9 seconds (--max-duration" in command.error(*line, second, "--max-duration", 0.9)
    command(*line, second, "--max-duration", 1)
    # These 100 seconds are 300 MB at that rate.
    write_sound(silence := tmp_path / "in.flac", np.zeros(100_000), 1000, "flac")
    options = ["--rate", 768_000, "--max-input-size", "1MB"]
    assert "samples are over the limit" in command.error(*line, silence, *options, **capped)
    content = bytearray(silence.read_bytes())
    for frames, options in ((2**32 - 1, []), (0, ["--max-duration", 10])):  # 0 states none.
        struct.pack_into(">I", content, 22, frames)
        assert "seconds (--max" in command.error(*line, save("in", content), *options, **capped)


@pytest.mark.parametrize("subcommand", ["run", "bench", "explain", "profile", "compare"])
def test_a_model_that_states_a_huge_input(command, save, capped, subcommand):
    tensors = [tensor(name, [60_000, 60_000]) for name in "xy"]
    model = save("m.tflite", build(tensors, [("ABS", [0], [1])], [0], [1]))
    assert "limit" in command.error(subcommand, model, **capped)


@pytest.mark.parametrize(
    ("name", "low", "high"), [("memory", "1kB", "1GB"), ("operations", "1e3", "inf")]
)
def test_limits_on_the_model(command, name, low, high):
    assert f"max_{name} = 1000" in command.error("run", DEMO, f"--max-{name}", low)
    command("compare", DEMO, f"--max-{name}", high)


def test_labels_that_unpack_to_too_much(command, save):
    model = save("m.tflite", with_metadata(identity([3])) + zeros_zipped("labels.txt", 70 << 20))
    assert "labels.txt: it unpacks to more than 67108864 bytes" in command("run", model).stderr
