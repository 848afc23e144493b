"""What the sections of one report share, so that no oracle or peak is measured twice."""

from __future__ import annotations

import fnmatch
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bench import data, machine, synthetic
from bench.measure import Subject


@dataclass
class Study:
    build: Path
    docs: Path
    scratch: Path
    seconds: float
    patterns: list[str]
    _subjects: dict[str, Subject] = field(default_factory=dict)

    def measure_peak(self) -> machine.Peak:
        return machine.peak(self.build / "bench/veery_peak")

    @cached_property
    def peak(self) -> machine.Peak:
        return self.measure_peak()

    def subject(self, name: str) -> Subject:
        if name not in self._subjects:
            if name in synthetic.MODELS:
                path = self.scratch / f"{name}.tflite"
                path.write_bytes(synthetic.MODELS[name]())
            else:
                path = data.model(name)
            self._subjects[name] = Subject(path)
        return self._subjects[name]

    def each(self, names: Iterable[str]) -> Iterator[tuple[str, Subject]]:
        """Those of the models that the user asked for."""
        for name in names:
            if any(fnmatch.fnmatch(name, pattern) for pattern in self.patterns):
                print(f"  {name}", file=sys.stderr)
                yield name, self.subject(name)
