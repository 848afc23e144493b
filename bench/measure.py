"""Everything that the table says about one model at one thread count."""

from __future__ import annotations

import os
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ai_edge_litert.interpreter import Interpreter

import veery
from bench import agreement, flatbuffer, runtimes, startup, timing

INPUT_SETS = 3
PROFILES = 5


@dataclass
class Result:
    """One runtime's. It has a refusal, or else a time."""

    refusal: str | None = None
    excess: float = float("inf")
    seconds: float | None = None
    start: startup.Startup | None = None

    @property
    def agrees(self) -> bool:
        return self.excess <= 1


@dataclass
class Row:
    name: str
    threads: int
    allowance: float
    weight_bytes: int
    multiply_adds: int = 0
    reference_share: float | None = None
    results: dict[str, Result] = field(default_factory=dict)


@dataclass
class Trial:
    """Veery alone, with some settings, after its first call."""

    network: veery.Network
    inputs: list[agreement.Arrays]
    outputs: agreement.Arrays
    agrees: bool

    def burst(self) -> list[float]:
        return timing.burst(lambda values: self.network(*values), self.inputs)

    def profile(self) -> list[veery.StepProfile]:
        return self.network.profile(*self.inputs[0])


class Subject:
    """A model with its inputs and LiteRT's answer, which all thread counts share."""

    def __init__(self, path: Path, shape: list[int] | None = None) -> None:
        self.path = path
        self.oracle = agreement.Oracle.of(path, shape)
        litert = agreement.prepare(Interpreter(str(path)), shape)
        details, self.outputs = litert.get_input_details(), litert.get_output_details()
        self.inputs = [agreement.sample_inputs(path, details, seed) for seed in range(INPUT_SETS)]
        self.shapes = {detail["name"]: detail["shape"].tolist() for detail in details}
        buffers = flatbuffer.unpack(path.read_bytes()).buffers
        self.weight_bytes = sum(len(b.data) for b in buffers if b.data is not None)

    def trial(self, environment: Mapping[str, str] | None = None, **options: Any) -> Trial:
        with patch.dict(os.environ, environment or {}):  # Read while loading and planning.
            network = veery.load(self.path, **options)
            results = network(*self.oracle.inputs)
        stored = results if isinstance(results, tuple) else [results]
        outputs = list(map(agreement.real_values, stored, self.outputs))
        return Trial(network, self.inputs, outputs, self.oracle.excess(outputs) <= 1)

    def measure(self, names: list[str], threads: int, seconds: float, cold: bool) -> Row:
        job = runtimes.Job(str(self.path), threads, self.shapes, [d["name"] for d in self.outputs])
        row = Row(self.path.stem, threads, max(self.oracle.allowed), self.weight_bytes)
        runners = {}
        for name in names:
            result = row.results[name] = Result()
            load = runtimes.loader(name)
            try:
                if cold:
                    timing.wait_until_idle()
                    result.start = startup.measure(name, job, self.oracle.inputs)
                run = load(job)
                outputs = list(map(agreement.real_values, run(self.oracle.inputs), self.outputs))
            except Exception as error:  # Each runtime refuses with types of its own.
                result.refusal = (str(error).strip() or repr(error)).splitlines()[-1].strip()
                continue
            result.excess, runners[name] = self.oracle.excess(outputs), run
        for name, median in timing.medians(runners, self.inputs, seconds).items():
            row.results[name].seconds = median
        if runtimes.VEERY in runners:
            self._profile(row)
        return row

    def _profile(self, row: Row) -> None:
        timing.wait_until_idle()
        network = veery.load(self.path, threads=row.threads)
        shares = []
        for _ in range(PROFILES):
            steps = network.profile(*self.oracle.inputs)
            on_reference = sum(step.seconds for step in steps if step.backend == "reference")
            shares.append(on_reference / (sum(step.seconds for step in steps) or 1))
        row.multiply_adds = sum(step.multiply_adds for step in steps)
        row.reference_share = statistics.median(shares)
