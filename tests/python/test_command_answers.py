"""`veery run` on files as people have them, and its answers for each kind of model."""

import io
import json
import struct
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import tiny_models
from bench import data
from command_files import PIXELS, SCORES, encoded, npy, png, wav, with_metadata, write_sound
from tiny_models import identity

ANY_SIZE = identity([1, -1, -1, 3], "uint8")
DAMAGE = ["its table is damaged", "the appended zip is damaged"]
GRADIENT = np.uint8(np.stack([*np.mgrid[0:240:8, 0:240:6], np.full((30, 40), 90)], -1))


@pytest.fixture
def tensor_from(command, save, tmp_path):
    def run(model, *inputs):
        files = [save(f"é {i}.TXT", x) if isinstance(x, bytes) else x for i, x in enumerate(inputs)]
        result = command("run", save("m.tflite", model), *files, "--output", tmp_path / "o.npz")
        with np.load(tmp_path / "o.npz") as arrays:
            return arrays[arrays.files[0]], result.stderr

    return run


def pillow(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("RGB", "JPEG", {"progressive": True}),
        ("CMYK", "JPEG", {}),
        ("L", "JPEG", {}),
        ("RGBA", "PNG", {}),
        ("P", "PNG", {}),
        ("LA", "PNG", {}),
        ("P", "BMP", {}),
        ("RGB", "WEBP", {}),
        ("RGBA", "WEBP", {"lossless": True}),
    ],
)
def test_pictures_decode_as_in_pillow(tensor_from, mode, kind, options):
    content = encoded(Image.fromarray(GRADIENT).convert(mode), kind, **options)
    assert_allclose(tensor_from(ANY_SIZE, content)[0][0], pillow(content), atol=1)


def test_16_bit_png(tensor_from):
    content = encoded(GRADIENT[..., 0].astype(np.uint16) * 257)
    assert_array_equal(tensor_from(ANY_SIZE, content)[0][0, ..., 1], GRADIENT[..., 0])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_exif_turns_a_photo_upright(tensor_from, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(GRADIENT, kind, exif=exif)
    assert_allclose(tensor_from(ANY_SIZE, content)[0][0], pillow(content), atol=1)


def test_an_interlaced_png_with_exif_after_its_pixels(tensor_from):
    passes = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
    rows = [row for y, dy, x, dx in [*passes, (1, 2, 0, 1)] for row in GRADIENT[y::dy, x::dx]]
    exif = Image.Exif()
    exif[0x0112] = 3
    data = b"".join(b"\0" + row.tobytes() for row in rows)
    content = png(40, 30, data, interlaced=True, eXIf=exif.tobytes()[6:])
    assert_array_equal(tensor_from(ANY_SIZE, content)[0][0], GRADIENT[::-1, ::-1])


def test_alpha_and_grey(tensor_from):
    rgba = np.dstack([GRADIENT, GRADIENT[..., 0] + 1])
    for content in (encoded(rgba), encoded(rgba, "WEBP", lossless=True)):
        assert_array_equal(tensor_from(identity([1, -1, -1, 4], "uint8"), content)[0][0], rgba)
        grey, notes = tensor_from(identity([1, -1, -1, 1], "uint8"), content)
        assert_allclose(grey[0, ..., 0], Image.fromarray(GRADIENT).convert("L"), atol=1)
        assert "without its alpha" in notes


def test_a_changed_byte_in_a_png_is_noticed(command, save):
    content = bytearray(encoded(PIXELS, compress_level=0))
    content[-40] ^= 1
    assert "damaged" in command.error("run", save("m.tflite", ANY_SIZE), save("in.png", content))


@pytest.mark.parametrize("size", [(803, 601), pytest.param((8160, 6120), marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "WEBP"])
def test_a_large_photo_shrinks_to_the_same_picture(tensor_from, kind, size):
    large = Image.fromarray(GRADIENT).resize(size, Image.Resampling.BILINEAR)
    content = encoded(large, kind, quality=95, compress_level=1, method=0)
    result, notes = tensor_from(identity([1, 30, 40, 3], "uint8"), content)
    assert_allclose(result[0], GRADIENT, atol=4)
    assert "{}x{} fitted to 40x30".format(*size) in notes


def test_normalization_from_metadata_and_flags(tensor_from):
    mean, deviation = [120, 110, 100], [58, 57, 56]
    model = with_metadata(identity([1, 3, 5, 7]), mean=mean, deviation=deviation)
    result, notes = tensor_from(model, encoded(PIXELS))
    assert_allclose(result[0].transpose(1, 2, 0), (PIXELS - np.float32(mean)) / deviation, 1e-6)
    assert "[120, 110, 100]" in notes and "metadata" in notes and "assuming" not in notes
    result, _ = tensor_from(model, encoded(PIXELS), "--mean", "5", "--std", "2")
    assert_allclose(result[0].transpose(1, 2, 0), (PIXELS - 5.0) / 2)


def test_labels_from_the_appended_zip(command, save):
    model = save("m.tflite", with_metadata(identity([1, 3]), "\ufeff0 ant\r\n2 cat\r\n1 bee\r\n"))
    scores = save("in.npy", npy(SCORES))
    assert command("run", model, scores, "--top", 1).stdout == "   0.7000  bee\n"
    assert "  y\n" in command("run", model, scores, "--labels", save("l", b"x\ny\nz")).stdout
    assert command("run", model, scores, "--labels", save("l", b"0 x\n2 z")).stdout.split() == [
        *("0.7000", "index", "1", "0.2000", "x", "0.1000", "z")
    ]


def test_labels_from_a_compressed_zip_that_was_only_concatenated(command, save):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels.txt", "ant\nbee\ncat\n")
    model = save("m.tflite", with_metadata(identity([1, 3])) + file.getvalue())
    assert command("run", model, save("in.npy", npy(SCORES)), "--top", 1).stdout.endswith("bee\n")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"labels": "a\nb"}, "2 labels"), ({"labels": "a", "table": b"no table at all"}, "damaged")],
)
def test_bad_metadata_does_not_stop_a_run(command, save, fault, cause):
    model = save("m.tflite", with_metadata(identity([1, 3]), **fault))
    result = command("run", model, save("in.npy", npy(SCORES)))
    assert cause in result.stderr and "0.7000  index 1" in result.stdout


def test_a_damaged_zip_or_table_never_crashes(command, save):
    whole = with_metadata(identity([1, 3]), "a\nb\nc", mean=[1], deviation=[2])
    table, directory = whole.index(b"M001"), whole.index(b"PK\1\2")
    errors = set()
    for position in [*range(table - 4, table + 100, 8), *range(directory, len(whole), 3)]:
        damaged = save("m.tflite", whole[:position] + b"\xff" + whole[position + 1 :])
        errors.add(json.loads(command("inspect", damaged, "--json").stdout)["metadata"]["error"])
    assert {"the model's metadata: " + cause for cause in DAMAGE} <= errors


def test_several_inputs(command, tensor_from, save, tmp_path):
    model, a, b = tiny_models.arithmetic(), np.float32([[5, 7, 9]]), np.float32([[1, 1, 1]])
    first, second = save("a=.npy", npy(a)), save("b.npy", npy(b.astype(np.float64)))
    np.savez_compressed(tmp_path / "named.npz", b=b.astype(">f4"), a=np.asfortranarray(a))
    np.savez(tmp_path / "ordered.npz", a, b)
    for inputs in (
        [first, second],
        [f"b:0={second}", first],
        ["b=1", f"a={first}"],
        [tmp_path / "named.npz"],
        [tmp_path / "ordered.npz"],
    ):
        assert tensor_from(model, *inputs)[0].tolist() == [[4, 12, 24]]
    path = tmp_path / "m.tflite"
    assert "'b:0' is missing" in command.error("run", path, first)
    assert "twice" in command.error("run", path, "a=1", "a=2")
    assert "c=1 is no file" in command.error("run", path, "c=1")
    cut = save("cut.npz", (tmp_path / "named.npz").read_bytes()[:-30])
    assert "cut.npz: the .npz file is damaged" in command.error("run", path, cut)


def tone(rate, seconds=0.25):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


def test_a_recording_goes_through_window_by_window(tensor_from):
    samples = tone(16000)
    result, notes = tensor_from(identity([1, 1500]), wav(samples, 16000))
    assert result.shape == (3, 1, 1500)
    assert_allclose(result.ravel(), np.pad(samples, (0, 500)), atol=1e-4)
    assert "assuming that rate (--rate" in notes
    result, _ = tensor_from(identity([2000], "int16"), wav(samples, 16000), "--hop", 0.0625)
    assert_array_equal(result, [np.rint(samples[i : i + 2000] * 32767) for i in (0, 1000, 2000)])


@pytest.mark.parametrize("rate", [8000, 44100])
def test_any_rate_and_channel_count(tensor_from, rate):
    stereo = np.stack([tone(rate) * 1.5, tone(rate) * 0.5], -1)
    result, notes = tensor_from(with_metadata(identity([1, -1]), rate=12000), wav(stereo, rate))
    assert result.shape == (1, 1, 3000)
    assert_allclose(result[0, 0, 200:-200], tone(12000)[200:-200], atol=1e-3)
    assert "assuming" not in notes


@pytest.mark.parametrize(("kind", "error"), [("flac", 1e-4), ("ogg", 0.05), ("mp3", 0.05)])
def test_compressed_sound(tensor_from, tmp_path, kind, error):
    write_sound(tmp_path / "tone", tone(16000), 16000, kind)
    result, _ = tensor_from(identity([-1]), tmp_path / "tone")
    assert_allclose(result[0, 500:3500], tone(16000)[500:3500], atol=error)


@pytest.mark.parametrize("lengths", [(0, 0), (36, 0), (2**32 - 1,) * 2, (0x7FFFF024, 0x7FFFF000)])
def test_a_wav_that_was_written_to_a_pipe(tensor_from, lengths):
    content = bytearray(wav(tone(16000), 16000))
    content[4:8], content[40:44] = (struct.pack("<I", length) for length in lengths)
    result, notes = tensor_from(identity([-1]), bytes(content))
    assert_allclose(result[0], tone(16000), atol=1e-4)
    assert "shorter" not in notes


def test_a_wav_that_was_cut_short_says_so(command, tensor_from, save, tmp_path):
    whole = wav(tone(16000), 16000)
    assert "shorter" not in tensor_from(identity([-1]), whole)[1]
    result, notes = tensor_from(identity([-1]), whole[:-2])
    assert result.shape == (1, 3999) and "is shorter than its header states" in notes
    (tmp_path / "in").mkdir()
    save("in/a.wav", whole)
    save("in/b.wav", whole[:1000])
    notes = command("run", tmp_path / "m.tflite", tmp_path / "in", "--threads", 1).stderr
    assert "b.wav is shorter" in notes


def test_a_hop_longer_than_the_window(tensor_from):
    samples = np.linspace(0, 1, 20_000)
    result, _ = tensor_from(identity([100]), wav(samples, 16000), "--hop", 0.5625)
    assert_allclose(result, [samples[i : i + 100] for i in (0, 9000, 18000)], atol=1e-4)


def test_bad_sound(command, save):
    model = save("m.tflite", identity([100]))
    assert "x.wav: not a .npy file, nor whole WAV" in command.error(
        "run", model, save("x.wav", b"RIFF and nothing else")
    )
    assert "no samples" in command.error("run", model, save("x.wav", wav(tone(8000), 8000)[:44]))


def test_an_image_model_writes_its_image(command, save, tmp_path):
    model, picture = save("m.tflite", identity([1, 3, 5, 7])), save("in.png", encoded(PIXELS))
    notes = command("run", model, picture, "--output", tmp_path / "OUT.PNG").stderr
    assert_array_equal(Image.open(tmp_path / "OUT.PNG"), PIXELS)
    assert "-1..1 as black to white" in notes and "outside" not in notes
    assert "outside" in command("run", model, picture, "--output-range", "5,9").stderr
    assert "overwrite" in command.error("run", model, picture, "--output", picture)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["OUT.PNG", "in.png", "m.tflite"]


def test_a_segmenter_writes_an_overlay(command, save, tmp_path):
    pixels = np.full((200, 200, 3), [200, 0, 0], np.uint8)
    pixels[:, 150:] = [0, 0, 200]
    line = ["run", save("m.tflite", identity([1, 200, 200, 3])), save("in.png", encoded(pixels))]
    labels = save("l.txt", b"red\ngreen\nblue")
    result = command(*line, "--labels", labels, "--output", tmp_path / "o.png")
    assert result.stdout.split() == ["75.0%", "red", "25.0%", "blue"]
    changed = (np.asarray(Image.open(tmp_path / "o.png")) != pixels).any(-1)[20:]
    assert changed[:, 150:].all() and not changed[:, :150].any()
    message = command.error(*line, "--labels", save("l.txt", b"a\nb\nc\nd"))
    assert "4 labels" in message and "3 classes" in message


def test_a_detector_prints_and_draws_boxes(command, save, tmp_path):
    line = ["run", data.model("ssd_mobilenet_v1_coco_u8"), data.sample("cat.bmp")]
    result = command(*line, "--json", "--output", tmp_path / "o.png")
    best = json.loads(result.stdout)["detections"][0]
    assert best["label"] == "cat"
    left, top, _, bottom = map(int, best["box"])
    before, after = (np.asarray(Image.open(path)) for path in (line[2], tmp_path / "o.png"))
    assert (before != after).any(-1)[top + 30 : bottom, left].all()
    with_background = save("l.txt", b"???\n" + data.sample("coco_labels.txt").read_bytes())
    assert command(*line, "--labels", with_background).stdout.split()[1] == "cat"
    message = command.error(*line, "--labels", data.sample("imagenet_labels.txt"))
    assert "1001 labels" in message and "90 classes" in message


def test_published_models_bring_their_labels(command):
    def answer(model, sample):
        return command("run", data.model(model), data.sample(sample)).stdout

    assert answer("mobilenet_v1_025_224_f32", "parrot.jpg").split()[1] == "macaw"
    assert "Speech" in answer("yamnet_i8", "sample1_16kHz.wav").splitlines()[-3]
