"""Two packages from PyPI, unchanged, on Veery and on LiteRT: `python -m bench.clients`.

It needs `pip install birdnetlib librosa audioread pymicro-wakeword ai-edge-litert`, best in an
environment of its own. Each job runs in a fresh process, on one thread. A time is the median of the
processor time of three jobs, after a first.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import io
import json
import os
import statistics
import subprocess
import sys
import time
import wave
from collections.abc import Callable

import numpy as np

from bench import data

LIBRARY = data.ROOT / "build" / "release" / "lib" / "libtensorflowlite_c.so"

Job = Callable[[], list[float]]


def speech() -> bytes:
    with wave.open(str(data.sample("sample1_16kHz.wav"))) as sound:
        return bytes(sound.readframes(sound.getnframes()))


def birdnet(on_veery: bool, embeddings: bool) -> Job:
    if not on_veery:
        # It asks for tflite_runtime, whose last release predates numpy 2. Only LiteRT needs a flag
        # for the embeddings, which are an intermediate tensor.
        litert = importlib.import_module("ai_edge_litert.interpreter")
        vars(litert)["Interpreter"] = functools.partial(
            litert.Interpreter, experimental_preserve_all_tensors=embeddings
        )
        sys.modules["tflite_runtime"] = sys.modules["ai_edge_litert"]
        sys.modules["tflite_runtime.interpreter"] = litert
    analyzer = importlib.import_module("birdnetlib.analyzer").Analyzer()
    recording_class = importlib.import_module("birdnetlib").RecordingBuffer
    signal = np.frombuffer(speech(), np.int16).repeat(3) / np.float32(32768)  # It wants 48 kHz.

    def job() -> list[float]:
        recording = recording_class(analyzer, signal, 48000, min_conf=0.01)
        if embeddings:
            recording.extract_embeddings()
            return [float(x) for chunk in recording.embeddings for x in chunk["embeddings"]]
        recording.analyze()
        found = sorted(recording.detections, key=lambda d: (d["start_time"], d["label"]))
        return [detection["confidence"] for detection in found]

    return job


def wake_word(on_veery: bool) -> Job:
    package = importlib.import_module("pymicro_wakeword")
    samples = speech()

    def job() -> list[float]:
        scores = []
        features = list(package.MicroWakeWordFeatures().process_streaming(samples))
        for model in package.Model:
            detector = package.MicroWakeWord.from_builtin(
                model, libtensorflowlite_c_path=LIBRARY if on_veery else None
            )
            scores += [detector.process_streaming_prob(frame) for frame in features]
            detector.close()
        return scores

    return job


JOBS: dict[str, Callable[[bool], Job]] = {
    "birdnetlib, species": functools.partial(birdnet, embeddings=False),
    "birdnetlib, embeddings": functools.partial(birdnet, embeddings=True),
    "pymicro-wakeword": wake_word,
}


def child(name: str, on_veery: bool) -> None:
    times = []
    with contextlib.redirect_stdout(io.StringIO()):
        job = JOBS[name](on_veery)
        values = job()
        for _ in range(3):
            start = time.process_time()
            job()
            times.append(time.process_time() - start)
    print(json.dumps([statistics.median(times), values]))


def measure(name: str, on_veery: bool) -> tuple[float, np.ndarray]:
    start = ["-m", "veery"] if on_veery else []
    line = [sys.executable, *start, "-m", "bench.clients", name, "veery" if on_veery else "litert"]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    output = subprocess.run(line, stdout=subprocess.PIPE, check=True, env=environment).stdout
    seconds, values = json.loads(output)
    return seconds, np.array(values)


def main() -> None:
    print("| Job | LiteRT, ms | Veery, ms | Values | Largest | Largest difference |")
    print("|---|---:|---:|---:|---:|---:|")
    for name in JOBS:
        (theirs, expected), (ours, actual) = measure(name, False), measure(name, True)
        sizes = f"{np.abs(expected).max():.3g} | {np.abs(actual - expected).max():.2g}"
        print(f"| {name} | {theirs * 1e3:.1f} | {ours * 1e3:.1f} | {expected.size} | {sizes} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        child(sys.argv[1], sys.argv[2] == "veery")
    else:
        main()
