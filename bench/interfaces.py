"""What each Python interface adds to a bare run in C++: `python -m bench.interfaces [MODEL ...]`.

Each call hands over the inputs, runs and takes the outputs, on one thread. `veery bench` only runs.
They alternate in bursts. The differences are smaller than most machines' drift, so a time is the
lowest of the bursts' medians.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import veery
from bench import agreement, data, timing
from veery.compiled_model import CompiledModel

MODELS = [
    "wakeword_okay_nabu_i8",
    "selfie_segmentation_f16",
    "movenet_lightning_i8",
    "mobilenet_v2_f32",
]
COMMAND = data.ROOT / "build" / "release" / "veery"
BASE = "veery bench"
ROUNDS = 12

Call = Callable[[], object]


def calls(path: Path) -> dict[str, Call]:
    """The model must have one input and one output."""
    interpreter, network = agreement.prepare(veery.Interpreter(path)), veery.load(path)
    [source], [result] = interpreter.get_input_details(), interpreter.get_output_details()
    [value] = agreement.sample_inputs(path, [source], 0)
    first, last = source["index"], result["index"]
    output = network(value)
    size, dtype = output.size, output.dtype
    compiled = CompiledModel.from_file(path)
    inputs, outputs = compiled.create_input_buffers(0), compiled.create_output_buffers(0)

    def interpret() -> object:
        interpreter.set_tensor(first, value)
        interpreter.invoke()
        return interpreter.get_tensor(last)

    def run_compiled() -> np.ndarray:
        inputs[0].write(value)
        compiled.run_by_index(0, inputs, outputs)
        return outputs[0].read(size, dtype)

    found: dict[str, Call] = {
        "load": partial(network, value),
        "bind": veery.load(path).bind(value, output).run,
        "Interpreter": interpret,
        "CompiledModel": run_compiled,
    }
    if interpreter.get_signature_list():
        runner = veery.Interpreter(path).get_signature_runner()
        found["SignatureRunner"] = partial(
            runner, **dict.fromkeys(runner.get_input_details(), value)
        )
    return found


def burst(call: Call) -> float:
    call()
    times, end = [], time.perf_counter() + timing.BURST_SECONDS
    while (start := time.perf_counter()) < end:
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def bare(path: Path) -> float:
    line = [str(COMMAND), "bench", str(path), "--json", "--threads", "1"]
    line += ["--seconds", str(timing.BURST_SECONDS)]
    report = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    return float(report["median_ms"]) / 1e3


def one_round(path: Path) -> dict[str, float]:
    """Loads the model afresh, because where its memory falls changes its time."""
    return {BASE: bare(path)} | {name: burst(call) for name, call in calls(path).items()}


def main() -> None:
    print("| Model | Interface | Time, µs | Added, µs | Added |\n|---|---|---:|---:|---:|")
    for name in sys.argv[1:] or MODELS:
        path = data.locate(name)
        rounds = [one_round(path) for _ in range(ROUNDS)]
        best = {interface: min(times[interface] for times in rounds) for interface in rounds[0]}
        for interface, seconds in best.items():
            added = seconds - best[BASE]
            figures = f"{seconds * 1e6:.2f} | {added * 1e6:.2f} | {added / best[BASE]:.1%}"
            print(f"| {path.stem} | {interface} | {figures} |")


if __name__ == "__main__":
    main()
