"""Finds the cases, and gives each draw its seed."""

import importlib
import itertools
import pkgutil
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from generator import cases
from generator.graph import Graph


@dataclass
class Case:
    build: Callable
    arguments: dict
    oracle: str | None
    ignore: dict[str, str]

    @property
    def name(self):
        family = self.build.__module__.rpartition(".")[2]
        return "-".join([f"{family}.{self.build.__name__}", *map(str, self.arguments.values())])

    def draw(self, number):
        """The model, and what the case's function returned."""
        graph = Graph(np.random.RandomState([zlib.crc32(self.name.encode()), number]))
        return graph, self.build(graph, **self.arguments)


_CASES = []


def case(oracle=None, ignore=None, **choices):
    """Registers a function once for each combination of `choices`. It may be stacked.

    Veery must agree with every mode of LiteRT that runs the model: "xnnpack" (its default),
    "builtin" and "reference". Two exceptions each take a reason, which goes to the docs:

    - `ignore={"reference": reason}` leaves out a mode that is wrong.
    - `oracle=reason` lets numpy decide. The case returns a function without arguments, which gives
      the real values of the output (a tuple for several) from the tensors' `real` or `stored`. It
      is called once for each call, in order.
    """

    def register(build):
        for values in itertools.product(*choices.values()):
            arguments = dict(zip(choices, values, strict=True))
            _CASES.append(Case(build, arguments, oracle, ignore or {}))
        return build

    return register


def all_cases():
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")
    return sorted(_CASES, key=lambda each: each.name)
