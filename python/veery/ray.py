"""Maps a model over a Ray Data set. It needs the extra: `pip install 'veery[ray]'`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import ray
import ray.data

from veery._native import Model, TensorInfo
from veery.errors import InvalidArgumentError
from veery.loading import Source, load, model_of

Columns = str | Sequence[str] | Mapping[str, str] | None


class Predictor:
    """One in each worker, which so compiles the model once."""

    def __init__(
        self, model: Any, inputs: list[str], outputs: dict[int, str], settings: dict[str, Any]
    ) -> None:
        self._network = load(ray.get(model), **settings)
        self._inputs = inputs
        self._ranks = [len(tensor.shape) for tensor in self._network.inputs]
        self._outputs = outputs

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        if missing := [column for column in self._inputs if column not in batch]:
            raise InvalidArgumentError(f"there is no column {missing[0]!r}; there are {[*batch]}")
        if taken := [column for column in self._outputs.values() if column in batch]:
            raise InvalidArgumentError(f"column {taken[0]!r} exists; name another in `outputs`")
        columns = [batch[column] for column in self._inputs]
        rows = [self._run(values) for values in zip(*columns, strict=True)]
        results = {
            name: [row[position] for row in rows] for position, name in self._outputs.items()
        }
        return {**batch, **results}

    def _run(self, values: Sequence[Any]) -> list[Any]:
        unbatched = [np.ndim(v) + 1 == rank for v, rank in zip(values, self._ranks, strict=True)]
        inputs = [
            np.expand_dims(v, 0) if add else v for v, add in zip(values, unbatched, strict=True)
        ]
        # Which rows a worker has seen depends on timing and on retries, so it must not matter.
        self._network.reset_state()
        result = self._network(*inputs)
        outputs = result if isinstance(result, tuple) else (result,)
        return [o[0] if any(unbatched) and o.shape[:1] == (1,) else o[()] for o in outputs]


def _columns(given: Columns, tensors: list[TensorInfo], role: str) -> dict[int, str]:
    """By the tensors' positions."""
    names = [tensor.name for tensor in tensors]
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in names]:
            raise InvalidArgumentError(f"no {role} is named {unknown[0]!r}; the model has {names}")
        return {names.index(name): column for name, column in given.items()}
    columns = names if given is None else [given] if isinstance(given, str) else given
    if len(columns) != len(names):
        raise InvalidArgumentError(f"there must be one column for each {role} of {names}")
    return dict(enumerate(columns))


def _interface(model: Model, key: str | None) -> tuple[list[TensorInfo], list[TensorInfo]]:
    for signature in model.signatures:
        if signature.key == key:
            return signature.inputs, signature.outputs
    if key is not None:
        raise InvalidArgumentError(f"the model has no signature {key!r}")
    return model.inputs, model.outputs


def predict(
    dataset: ray.data.Dataset,
    model: Source,
    *,
    inputs: Columns = None,
    outputs: Columns = None,
    workers: int | None = None,
    batch_size: int = 64,
    **settings: Any,
) -> ray.data.Dataset:
    """The set with a new column for each output. Each row is one run, from fresh state.

    inputs, outputs: Columns, in the model's order or by its names. The default is those names.
        A mapping of outputs may leave some out. A row may lack an input's batch axis, and its
        outputs then lack theirs.
    workers: How many processes; by default as many as the cluster has room for.
    batch_size: How many rows a worker takes at a time.
    settings: For `veery.load`. Each worker reserves a processor for each of its `threads`.
    """
    model = model_of(model, settings.pop("check_shapes", None))
    declared_inputs, declared_outputs = _interface(model, settings.get("signature"))
    read = _columns(inputs, declared_inputs, "input")
    if not read or len(read) < len(declared_inputs):
        raise InvalidArgumentError("the model must have inputs, and `inputs` a column for each")
    written = _columns(outputs, declared_outputs, "output")
    if len(set(written.values())) < len(written):
        raise InvalidArgumentError("two outputs have the same column; name them in `outputs`")
    return dataset.map_batches(
        Predictor,
        # The weights travel once to each machine, which so needs no copy of the file.
        fn_constructor_args=(ray.put(model), [read[i] for i in sorted(read)], written, settings),
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=settings.get("threads", 1),
        batch_size=batch_size,
        batch_format="numpy",
    )
