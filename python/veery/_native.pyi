import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

def version() -> str: ...
def cpu_tier() -> str: ...

class TensorInfo:
    name: str
    index: int
    dtype: np.dtype[Any]
    type_name: str
    shape: tuple[int, ...]
    shape_signature: tuple[int, ...]
    scales: list[float]
    zero_points: list[int]
    quantized_axis: int
    block_size: int

class Signature:
    key: str
    subgraph: int
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]

class Placement:
    subgraph: int
    index: int
    name: str
    backend: str
    reason: str

class StepProfile:
    backend: str
    kernel: str
    operators: list[str]
    multiply_adds: int
    seconds: float

class Options:
    def __init__(
        self,
        backends: Sequence[str],
        threads: int,
        keep_all_tensors: bool,
        custom_operators: dict[str, Callable[..., Any]],
        precision: str = "exact",
    ) -> None: ...

class Model:
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    signatures: list[Signature]
    subgraph_count: int
    @staticmethod
    def load(path: str | os.PathLike[str], /) -> Model: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Model: ...
    def tensors(self, subgraph: int = 0) -> list[TensorInfo]: ...

class Network:
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    model: Model
    def __init__(self, model: Model, options: Options, /) -> None: ...
    # An array for a model with one output, else a tuple of arrays.
    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any: ...
    def profile(self, /, *inputs: ArrayLike, **named: ArrayLike) -> list[StepProfile]: ...
    def placements(self) -> list[Placement]: ...
    def signature(self, key: str) -> Network: ...
    def clone(self) -> Network: ...
    def reset_state(self) -> None: ...

class Interpreter:
    def __init__(self, model: Model, options: Options, /) -> None: ...
    def allocate_tensors(self) -> None: ...
    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None: ...
    def invoke(self) -> None: ...
    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any: ...
    def reset_all_variables(self) -> None: ...
    def _resize(self, index: int, dims: Sequence[int], strict: bool, /) -> None: ...
    def _current_shape(self, tensor: TensorInfo, /) -> tuple[int, ...]: ...
    def _network(self) -> Network: ...
