"""The reports of `veery inspect`, `explain`, `profile`, `compare` and `devices`, as dictionaries.

They have the keys of the command's `--json`. Without inputs a model runs on fixed noise. `options`
are those of `veery.load` that say where and how it runs: `backends`, `threads`, `precision`,
`hints`, `strict`, `allow_import`, `plugins` and `custom_operators`.
"""

from __future__ import annotations

import json
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from veery import _native
from veery.errors import InvalidArgumentError, UnsupportedError
from veery.loading import FilePath, Source, model_of

Report = dict[str, Any]
_KEY_PREFIX = "tensor_"


def inspect(source: Source) -> Report:
    """What a model takes, gives and holds, even if it cannot run."""
    return dict(json.loads(_native.inspect_json(model_of(source))))


def explain(source: Source, /, *inputs: ArrayLike, signature: str = "", **options: Any) -> Report:
    """For each operator its backend, its steps, and why preferred backends refused it."""
    text = _native.explain_json(model_of(source), _native.Options(**options), inputs, signature)
    return dict(json.loads(text))


def profile(
    source: Source, /, *inputs: ArrayLike, seconds: float = 1, signature: str = "", **options: Any
) -> Report:
    """The median time of each step. "trace" and "html" hold the text of those two files."""
    title = Path(source).name if isinstance(source, str | os.PathLike) else "model"
    report, trace, html = _native.profile_texts(
        model_of(source),
        _native.Options(**options),
        inputs,
        seconds,
        os.fsencode(title).decode(errors="replace"),
        signature,
    )
    return {**json.loads(report), "trace": trace, "html": html}


def compare(
    source: Source,
    /,
    *inputs: ArrayLike,
    against: Source | Mapping[int, ArrayLike] = "reference",
    tolerance: float | None = None,
    signature: str = "",
    **options: Any,
) -> Report:
    """The error of each tensor, and the first that is over the tolerance.

    `against` is a backend's name, another version of the model, or saved tensors: a dictionary
    from `litert_tensors`, or an .npz from `save_litert_tensors`. Those hold the inputs too.
    """
    model, ours = model_of(source), _native.Options(**options)
    if isinstance(against, str | os.PathLike) and Path(against).suffix.lower() == ".npz":
        with np.load(against) as file:
            against = {int(key.removeprefix(_KEY_PREFIX)): file[key] for key in file}
    if isinstance(against, Mapping):
        if inputs:
            raise InvalidArgumentError("the saved tensors hold the inputs too; give no others")
        if signature:
            raise InvalidArgumentError(
                "saved tensors are those of the main graph, not a signature's"
            )
        return dict(json.loads(_native.compare_saved_json(model, ours, dict(against), tolerance)))
    other: _native.Options | _native.Model
    if isinstance(against, str) and against == Path(against).stem:
        shared = {
            key: options[key] for key in ("plugins", "custom_operators", "limits") if key in options
        }
        other = _native.Options(backends=[against], **shared)
    else:
        other = model_of(against)
    return dict(json.loads(_native.compare_json(model, ours, inputs, other, tolerance, signature)))


def devices(plugins: Sequence[FilePath] = ()) -> Report:
    """The processor, its tier and usable cores, and why any backend is absent."""
    return dict(json.loads(_native.devices_json(_native.Options(plugins=plugins))))


def litert_tensors(model: FilePath, /, *inputs: ArrayLike) -> dict[int, ArrayLike]:
    """The inputs and each operator's results, by index, from a run on `ai_edge_litert`."""
    from ai_edge_litert.interpreter import Interpreter

    if Interpreter.__module__.partition(".")[0] == "veery":
        raise UnsupportedError("after veery.install(), ai_edge_litert is Veery, and not LiteRT")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*intended for debugging")
        interpreter = Interpreter(os.fspath(model), experimental_preserve_all_tensors=True)
    indices = [detail["index"] for detail in interpreter.get_input_details()]
    if len(inputs) != len(indices):
        raise InvalidArgumentError(f"got {len(inputs)} inputs, but the model takes {len(indices)}")
    for index, value in zip(indices, inputs, strict=True):
        interpreter.resize_tensor_input(index, np.shape(value))
    interpreter.allocate_tensors()
    for index, value in zip(indices, inputs, strict=True):
        interpreter.set_tensor(index, value)
    interpreter.invoke()
    wanted = {int(i) for operator in interpreter._get_ops_details() for i in operator["outputs"]}
    tensors = dict(zip(indices, inputs, strict=True))
    for detail in interpreter.get_tensor_details():
        numeric = np.dtype(detail["dtype"]).kind in "biufc"
        if detail["index"] in wanted and numeric and np.prod(detail["shape"]) > 0:
            tensors[int(detail["index"])] = interpreter.get_tensor(detail["index"])
    return tensors


def save_litert_tensors(model: FilePath, path: FilePath, /, *inputs: ArrayLike) -> None:
    """Writes `litert_tensors` for `veery compare MODEL --against PATH`, whole or not at all."""
    path = Path(path)
    if path.suffix.lower() != ".npz":
        raise InvalidArgumentError(f"{path} does not end in .npz")
    tensors = litert_tensors(model, *inputs)
    arrays: Report = {f"{_KEY_PREFIX}{index}": value for index, value in tensors.items()}
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        np.savez(Path(folder, "draft.npz"), **arrays)
        Path(folder, "draft.npz").replace(path)
