"""Runs .tflite networks: `veery.load(path)(array)`, or `veery.Interpreter` as with LiteRT."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Literal

from veery import _native
from veery._native import Model, Network, Placement, Signature, StepProfile, TensorInfo, cpu_tier
from veery.errors import (
    BackendError,
    Error,
    InvalidArgumentError,
    InvalidModelError,
    LimitError,
    UnsupportedError,
)
from veery.interpreter import CustomOperator, Interpreter, OpResolverType, SignatureRunner

__version__ = _native.version()
__all__ = [
    "BackendError",
    "CustomOperator",
    "Error",
    "Interpreter",
    "InvalidArgumentError",
    "InvalidModelError",
    "LimitError",
    "Model",
    "Network",
    "OpResolverType",
    "Placement",
    "Signature",
    "SignatureRunner",
    "StepProfile",
    "TensorInfo",
    "UnsupportedError",
    "cpu_tier",
    "load",
]


def load(
    source: str | os.PathLike[str] | bytes,
    *,
    signature: str | None = None,
    threads: int = 1,
    backends: Sequence[str] = (),
    custom_operators: Mapping[str, CustomOperator] | None = None,
    precision: Literal["exact", "bfloat16"] = "exact",
) -> Network:
    """Compiles the model at a path, or in `bytes`, to something callable on numpy arrays.

    `signature` picks one by its key, in place of the main graph. `backends` is the order of
    preference; when it is empty, VEERY_BACKENDS decides, or else "cpu". `custom_operators` has a
    function `(inputs, options, state) -> outputs` for each operator that Veery does not know.
    A `precision` of "bfloat16" trades accuracy for speed in float models.
    """
    model = Model.from_bytes(source) if isinstance(source, bytes) else Model.load(source)
    network = Network(
        model, _native.Options(backends, threads, False, dict(custom_operators or {}), precision)
    )
    return network if signature is None else network.signature(signature)
