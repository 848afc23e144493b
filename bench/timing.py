"""Times runtimes in alternating bursts, so that a machine's changing speed treats all alike."""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from bench.runtimes import Runner

BURST_SECONDS = 0.05
MIN_ROUNDS = 3

Sampler = Callable[[], list[float]]


def wait_until_idle(limit: float = 1.0) -> None:
    """Workers spin for a while after a run, and would take a core from the next runtime."""
    pause, deadline = 0.01, time.perf_counter() + limit
    while time.perf_counter() < deadline:
        used = time.process_time()
        time.sleep(pause)
        if time.process_time() - used < pause / 10:
            return


def burst(run: Runner, inputs: list[list[np.ndarray]]) -> list[float]:
    wait_until_idle()
    run(inputs[-1])  # Wakes the workers and refills the caches.
    times: list[float] = []
    end = time.perf_counter() + BURST_SECONDS
    for values in itertools.cycle(inputs):
        start = time.perf_counter()
        if times and start > end:
            break
        run(values)
        times.append(time.perf_counter() - start)
    return times


def alternate(samplers: Mapping[str, Sampler], seconds: float) -> dict[str, float]:
    """The median of the times that each sampler gives, in about `seconds` for each."""
    for sample in samplers.values():
        sample()
    times: dict[str, list[float]] = {name: [] for name in samplers}
    end = time.perf_counter() + seconds * len(samplers)
    for rounds in itertools.count():
        if rounds >= MIN_ROUNDS and time.perf_counter() > end:
            break
        for name, sample in samplers.items():
            times[name] += sample()
    return {name: statistics.median(samples) for name, samples in times.items()}


def medians(
    runners: dict[str, Runner], inputs: list[list[np.ndarray]], seconds: float
) -> dict[str, float]:
    return alternate({name: partial(burst, run, inputs) for name, run in runners.items()}, seconds)
