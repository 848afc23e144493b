"""Time from opening a model to its first result, and the peak memory that adds, in fresh processes.

The library is loaded and the inputs are read before the clock starts.
"""

from __future__ import annotations

import os
import pickle
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import runtimes

PROCESSES = 3


class Startup(NamedTuple):
    seconds: float
    added_bytes: float


def measure(runtime: str, job: runtimes.Job, inputs: list[np.ndarray]) -> Startup:
    command = [sys.executable, "-m", "bench.startup"]
    request = pickle.dumps((runtime, job, inputs))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    samples = []
    for _ in range(PROCESSES):
        child = subprocess.run(command, input=request, env=environment, capture_output=True)
        if child.returncode != 0:
            last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise RuntimeError(f"exit status {child.returncode}: {last_line}")
        samples.append(map(float, child.stdout.split()[-2:]))
    return Startup(*map(statistics.median, zip(*samples, strict=True)))


def peak_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def reset_peak() -> int:
    """Lowers the peak to what is resident now, and returns that."""
    Path("/proc/self/clear_refs").write_text("5")
    return peak_bytes()


def _child() -> None:
    runtime, job, inputs = pickle.load(sys.stdin.buffer)
    load = runtimes.loader(runtime)
    before, start = reset_peak(), time.perf_counter()
    run = load(job)
    run(inputs)
    print(time.perf_counter() - start, peak_bytes() - before)


if __name__ == "__main__":
    _child()
