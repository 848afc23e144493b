"""Makes a model in code. docs/builder.md lists all operations and their attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from veery import _native
from veery._native import BuiltOperator, Model
from veery.errors import InvalidArgumentError


@dataclass(frozen=True)
class Quantized:
    """Integers that stand for `scale * (stored - zero_point)`.

    Several scales run along `axis`, or each serves `block_size` consecutive elements.
    """

    dtype: DTypeLike
    scale: float | Sequence[float]
    zero_point: int | Sequence[int] = 0
    axis: int = 0
    block_size: int = 0


def _type_name(dtype: DTypeLike) -> str:
    if isinstance(dtype, str) and dtype in ("int4", "uint4", "int2", "bfloat16", "string"):
        return dtype
    resolved = np.dtype(dtype)
    return "string" if resolved.kind in "OSUT" else resolved.name


def _native_type(dtype: DTypeLike | Quantized) -> _native.TensorType:
    if not isinstance(dtype, Quantized):
        return _native.TensorType(_type_name(dtype), [], [], 0, 0)
    scales, points = np.ravel(dtype.scale).tolist(), np.ravel(dtype.zero_point).tolist()
    points *= len(scales) if len(points) == 1 else 1
    return _native.TensorType(_type_name(dtype.dtype), scales, points, dtype.axis, dtype.block_size)


def _as_array(data: ArrayLike) -> np.ndarray[Any, Any]:
    """Arrays keep their type. Plain numbers are float32, or int32 where they fit."""
    array = np.asarray(data)
    if isinstance(data, np.ndarray | np.generic):
        return array
    if array.dtype.kind in "SU":
        return np.array(data, object)  # numpy's own strings lose their trailing zero bytes.
    if array.size == 0 or (array.dtype.kind == "i" and np.all(array == array.astype(np.int32))):
        return array.astype(np.int32)
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def _operator(name: str, *, swapped: bool = False) -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand) -> Value:
        builder, dtype = self._builder, self.dtype
        plain = type(other) in (int, float) and not isinstance(self.type, Quantized)
        if plain and (dtype.kind == "f" or type(other) is int):
            other = np.array(other, dtype)
        return builder.apply(name, other, self) if swapped else builder.apply(name, self, other)

    return method


class Value:
    """A tensor of a model under construction. It has +, -, *, / and @."""

    __array_ufunc__ = None  # So that `array + value` comes here.

    def __init__(self, builder: GraphBuilder, handle: _native.Handle) -> None:
        self._builder, self._handle = builder, handle
        self._info = builder._native.info(handle)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._info.dtype

    @property
    def type(self) -> DTypeLike | Quantized:
        """With its quantization, for the `type` of another call."""
        info = self._info
        if not info.scales:
            return info.type_name
        axis = info.quantized_axis
        return Quantized(info.type_name, info.scales, info.zero_points, axis, info.block_size)

    @property
    def shape(self) -> tuple[int, ...] | None:
        """At the inputs' declared shapes; None if it depends on data."""
        return self._info.shape if self._builder._native.has_shape(self._handle) else None

    @property
    def index(self) -> int:
        """Among the tensors of its subgraph."""
        return self._info.index

    @property
    def operator(self) -> BuiltOperator:
        """The call that made it."""
        return self._builder._native.operator_of(self._handle)

    def __repr__(self) -> str:
        return f"Value({self._info.name!r}, {self._info.type_name}, shape={self.shape})"

    def __neg__(self) -> Value:
        return self._builder.apply("neg", self)

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", swapped=True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", swapped=True)


Operand = Value | ArrayLike  # An array or a number becomes a constant.
Type = DTypeLike | Quantized
Attribute = str | float | Sequence[float] | np.ndarray[Any, Any] | None
Pair = int | tuple[int, int]  # Height, then width.
Padding = Literal["valid", "same"] | int | tuple[int, int, int, int]  # Top, bottom, left, right.
Body = Callable[..., Value | Sequence[Operand]]


class GraphBuilder:
    """Each call is checked at once, and is one operator of the model; one that fails adds none."""

    def __init__(self) -> None:
        self._native = _native.Builder()

    @staticmethod
    def operations() -> list[str]:
        """The names that `apply` takes."""
        return _native.Builder.operations()

    def operators(self) -> list[BuiltOperator]:
        return self._native.operators()

    def input(self, name: str, shape: Sequence[int], type: Type = np.float32) -> Value:
        """The model also takes other shapes than this one."""
        return Value(self, self._native.input(name, _native_type(type), list(shape)))

    def constant(self, data: ArrayLike, type: Type | None = None) -> Value:
        """Copies the data. For a quantized type, floats are real values; integers are stored."""
        array = _as_array(data)
        real = isinstance(type, Quantized) and array.dtype.kind == "f"
        if real:
            array = array.astype(np.float32)
        elif type is not None and not isinstance(data, np.ndarray | np.generic):
            name = _type_name(type.dtype if isinstance(type, Quantized) else type)
            stored = {"int4": "int8", "int2": "int8", "uint4": "uint8", "string": "O"}
            array = np.array(data, stored.get(name, name))
        native = _native_type(array.dtype if type is None else type)
        return Value(self, self._native.constant(array, native, real))

    def apply(
        self,
        operation: str,
        /,
        *inputs: Operand | None,
        type: Type | None = None,
        **attributes: Attribute,
    ) -> Value:
        """Adds any operation with one output. None leaves out an input or an attribute."""
        return self._apply(operation, inputs, attributes, [] if type is None else [type], True)[0]

    def apply_all(
        self,
        operation: str,
        /,
        *inputs: Operand | None,
        types: Sequence[Type] = (),
        **attributes: Attribute,
    ) -> list[Value]:
        """Adds an operation with any number of outputs."""
        return self._apply(operation, inputs, attributes, types, False)

    def conv(
        self,
        input: Operand,
        weights: Operand,
        bias: Operand | None = None,
        *,
        stride: Pair = 1,
        dilation: Pair = 1,
        padding: Padding = "valid",
        groups: int = 1,
        method: Literal["default", "gemm", "direct", "winograd"] = "default",
        low: float | None = None,
        high: float | None = None,
        type: Type | None = None,
    ) -> Value:
        """input [N, H, W, C], weights [O, KH, KW, C / groups], bias [O]. `low=0` adds a ReLU."""
        return self.apply(
            "conv",
            input,
            weights,
            bias,
            stride=stride,
            dilation=dilation,
            padding=padding,
            groups=groups,
            method=method,
            low=low,
            high=high,
            type=type,
        )

    def matmul(
        self,
        a: Operand,
        b: Operand,
        bias: Operand | None = None,
        *,
        low: float | None = None,
        high: float | None = None,
        type: Type | None = None,
    ) -> Value:
        """a [..., M, K], b [..., K, N], bias [N]."""
        return self.apply("matmul", a, b, bias, low=low, high=high, type=type)

    def max_pool(
        self, input: Operand, size: Pair, *, stride: Pair = 1, padding: Padding = "valid"
    ) -> Value:
        return self.apply("max_pool", input, size=size, stride=stride, padding=padding)

    def average_pool(
        self, input: Operand, size: Pair, *, stride: Pair = 1, padding: Padding = "valid"
    ) -> Value:
        return self.apply("average_pool", input, size=size, stride=stride, padding=padding)

    def softmax(self, input: Operand, *, type: Type | None = None) -> Value:
        return self.apply("softmax", input, type=type)

    def reshape(self, input: Operand, shape: Operand) -> Value:
        return self.apply("reshape", input, shape)

    def transpose(self, input: Operand, permutation: Operand) -> Value:
        return self.apply("transpose", input, permutation)

    def concat(self, inputs: Sequence[Operand], axis: int) -> Value:
        return self.apply("concat", *inputs, axis=axis)

    def variable(self, initial: ArrayLike, type: Type | None = None) -> Value:
        """A handle to state that a network keeps between calls."""
        array = _as_array(initial)
        native = _native_type(array.dtype if type is None else type)
        return Value(self, self._native.variable(array, native))

    def read(self, variable: Value) -> Value:
        return self.apply("read_variable", variable)

    def assign(self, variable: Value, value: Operand) -> None:
        self.apply_all("assign_variable", variable, value)

    def while_loop(
        self, initial: Sequence[Operand], condition: Callable[..., Value], body: Body
    ) -> list[Value]:
        """Replaces the values by `body(*values)` while `condition(*values)` holds.

        A callback is called once, and may use only its arguments, arrays and what it adds itself.
        """

        def test(handles: list[_native.Handle]) -> _native.Handle:
            return self._handle(condition(*self._values(handles)))

        return self._values(self._native.while_loop(self._handles(initial), test, self._body(body)))

    def branch(
        self, choice: Operand, arguments: Sequence[Operand], branches: Sequence[Body]
    ) -> list[Value]:
        """Runs the branch that a boolean or an integer picks; one out of range picks the last."""
        bodies = [self._body(body) for body in branches]
        return self._values(
            self._native.branch(self._handle(choice), self._handles(arguments), bodies)
        )

    def call(self, name: str, arguments: Sequence[Operand], body: Body) -> list[Value]:
        """Makes all that `body(*arguments)` adds one operator of this name."""
        return self._values(self._native.call(name, self._handles(arguments), self._body(body)))

    def custom(
        self,
        name: str,
        inputs: Sequence[Operand | None],
        outputs: Sequence[tuple[Sequence[int], Type]],
        function: Callable[..., Any],
        options: bytes = b"",
    ) -> list[Value]:
        """An operator that `function(inputs, options, state)` computes.

        Each output is a shape, which only serves to check later calls, and a type.
        """
        return self._foreign(name, inputs, outputs, options, function)

    def stand_in(
        self,
        name: str,
        inputs: Sequence[Operand | None],
        outputs: Sequence[tuple[Sequence[int], Type]],
        options: bytes = b"",
    ) -> list[Value]:
        """An unknown operator. `veery.load` refuses it, unless `custom_operators` has its name."""
        return self._foreign(name, inputs, outputs, options, None)

    def build(self, outputs: Value | Sequence[Value] | Mapping[str, Value]) -> Model:
        """The model, for `veery.load`. A mapping names the outputs."""
        if isinstance(outputs, Mapping):
            return self._native.build(self._handles(list(outputs.values())), list(outputs))
        return self._native.build(self._handles(outputs), [])

    def _handle(self, operand: Operand) -> _native.Handle:
        return (operand if isinstance(operand, Value) else self.constant(operand))._handle

    def _handles(self, operands: Value | Sequence[Operand]) -> list[_native.Handle]:
        if isinstance(operands, Value):
            return [operands._handle]
        return [self._handle(operand) for operand in operands]

    def _inputs(self, operands: Sequence[Operand | None]) -> list[_native.Handle | None]:
        return [None if operand is None else self._handle(operand) for operand in operands]

    def _values(self, handles: list[_native.Handle]) -> list[Value]:
        return [Value(self, handle) for handle in handles]

    def _body(self, body: Body) -> Callable[[list[_native.Handle]], list[_native.Handle]]:
        return lambda handles: self._handles(body(*self._values(handles)))

    def _apply(
        self,
        operation: str,
        inputs: Sequence[Operand | None],
        attributes: Mapping[str, Attribute],
        types: Sequence[Type],
        one_output: bool,
    ) -> list[Value]:
        settings: dict[str, str | list[float]] = {}
        for name, value in attributes.items():
            if isinstance(value, str):
                settings[name] = value
            elif value is not None:
                numbers = np.ravel(value)
                if numbers.dtype.kind not in "biuf":
                    message = f"{operation}: '{name}' takes numbers or a word, not {value!r}"
                    raise InvalidArgumentError(message)
                settings[name] = numbers.astype(float).tolist()
        native = [_native_type(one) for one in types]
        return self._values(
            self._native.apply(operation, self._inputs(inputs), settings, native, one_output)
        )

    def _foreign(
        self,
        name: str,
        inputs: Sequence[Operand | None],
        outputs: Sequence[tuple[Sequence[int], Type]],
        options: bytes,
        function: Callable[..., Any] | None,
    ) -> list[Value]:
        described = [(_native_type(dtype), list(shape)) for shape, dtype in outputs]
        return self._values(
            self._native.foreign(name, self._inputs(inputs), described, options, function)
        )
