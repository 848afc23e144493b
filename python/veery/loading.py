"""From a file to something callable, and the questions that can be asked before that."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from veery import _native
from veery._native import Model, Network, Support
from veery.errors import InvalidArgumentError
from veery.interpreter import CustomOperator
from veery.limits import Limits

FilePath = str | os.PathLike[str]
Source = FilePath | bytes | Model
Precision = Literal["exact", "bfloat16", "float16"]
ShapeCheck = Literal["exact", "ignoring_ones"] | None
# By an operator's index in the main graph, or by its subgraph and index.
Hints = Mapping[int, str] | Mapping[tuple[int, int], str]


def model_of(source: Source, check_shapes: ShapeCheck = None) -> Model:
    if isinstance(source, bytes):
        return Model.from_bytes(source, check_shapes=check_shapes)
    if not isinstance(source, Model):
        return Model.load(source, check_shapes=check_shapes)
    if check_shapes:
        raise InvalidArgumentError("check_shapes applies to a file, not to a loaded Model")
    return source


def load(
    source: Source,
    *,
    signature: str | None = None,
    threads: int = 1,
    real_values: bool = False,
    custom_operators: Mapping[str, CustomOperator] | None = None,
    precision: Precision = "exact",
    backends: Sequence[str] = (),
    hints: Hints | None = None,
    strict: bool = False,
    allow_import: bool = True,
    plugins: Sequence[FilePath] = (),
    check_shapes: ShapeCheck = None,
    limits: Limits | None = None,
) -> Network:
    """Compiles a model, from a path, `bytes` or a `Model`, to something callable on arrays.

    signature: One by its key, in place of the main graph.
    real_values: Quantized outputs come as float32, and quantized inputs may be given so.
    custom_operators: A function `(inputs, options, state) -> outputs` for each unknown operator.
    precision: All but "exact" trade accuracy for speed in float models.
    backends: The order of preference. If empty, VEERY_BACKENDS, or else the plugins and "cpu".
    hints: The backend to ask first, for single operators.
    strict: Refuses the model rather than fall back to a backend that was not chosen.
    allow_import: If false, tensors are copied between backends, and to and from bound arrays.
    plugins: Shared libraries that each hold a backend. Loading one runs its code.
    check_shapes: Refuses a file that states other output shapes than Veery infers.
    limits: On memory, work, loops and the depth of calls.
    """
    settings: dict[str, Any] = {
        "threads": threads,
        "custom_operators": dict(custom_operators or {}),
        "precision": precision,
        "backends": backends,
        "hints": dict((hints or {}).items()),
        "strict": strict,
        "allow_import": allow_import,
        "plugins": plugins,
        "limits": limits,
    }
    again = functools.partial(load, real_values=real_values, **settings)
    model = model_of(source, check_shapes)
    network = Network(model, _native.Options(**settings), real_values, again)
    return network if signature is None else network.signature(signature)


def support(
    source: Source,
    *,
    custom_operators: Mapping[str, CustomOperator] | None = None,
    precision: Precision = "exact",
    backends: Sequence[str] = (),
    plugins: Sequence[FilePath] = (),
) -> list[Support]:
    """Asks each backend about each operator. It compiles nothing, and takes unknown operators."""
    options = _native.Options(
        custom_operators=dict(custom_operators or {}),
        precision=precision,
        backends=backends,
        plugins=plugins,
    )
    return _native.support(model_of(source), options)


def list_backends(plugins: Sequence[FilePath] = ()) -> dict[str, str | None]:
    """For each backend, None if it can be used here, or else the reason."""
    return _native.list_backends(_native.Options(plugins=plugins))
