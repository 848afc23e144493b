"""Element types, and the seeded source of types, shapes and values."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

QUANTIZED = ["qint8", "quint8", "qint16"]
FLOATS = ["float32", "float16"]
ALL = [
    *FLOATS,
    *QUANTIZED,
    *("bfloat16", "float64", "complex64", "bool", "string"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
]
BITS = {"int4": 4, "uint4": 4, "int2": 2}
_STORAGE = {
    **{"int4": np.int8, "uint4": np.uint8, "int2": np.int8},
    **{"string": object, "resource": np.int32, "bfloat16": ml_dtypes.bfloat16},
}
_WORDS = [b"a", b"b", b"veery", b"two words", "grüß".encode(), b""]


def all_but(*names):
    return [name for name in ALL if name not in names]


@dataclass(eq=False)
class Type:
    """`scale` and `zero_point` are numbers, or arrays that run along `axis`."""

    name: str
    scale: object = None
    zero_point: object = 0
    axis: int = 0

    @property
    def dtype(self):
        return np.dtype(_STORAGE.get(self.name, self.name))

    @property
    def limits(self):
        if self.name in BITS:
            low = 0 if self.name == "uint4" else -(1 << BITS[self.name] - 1)
            return low, low + (1 << BITS[self.name]) - 1
        return np.iinfo(self.dtype).min, np.iinfo(self.dtype).max

    def _parameters(self, rank):
        along = [-1 if axis == self.axis else 1 for axis in range(rank)]
        pair = np.float32(self.scale).astype(np.float64), np.asarray(self.zero_point)
        return [part.reshape(along) if part.size > 1 else part.reshape(()) for part in pair]

    def real(self, stored):
        if self.scale is None:
            return stored.astype(np.float64) if "float" in self.name else stored
        scale, zero_point = self._parameters(stored.ndim)
        return scale * (stored.astype(np.int64) - zero_point)

    def stored(self, real):
        real = np.asarray(real, object if self.name == "string" else None)
        if self.scale is not None:
            scale, zero_point = self._parameters(real.ndim)
            real = np.clip(np.rint(real / scale) + zero_point, *self.limits)
        return np.asarray(real).astype(self.dtype)


class Random:
    def __init__(self, state):
        self.random = state  # A RandomState: numpy keeps its stream the same in every version.

    def integer(self, low, high):
        """Both ends are included, as in all ranges here."""
        return int(self.random.randint(low, high + 1))

    def uniform(self, low, high):
        return float(np.float32(self.random.uniform(low, high)))

    def chance(self, probability=0.5):
        return bool(self.random.uniform() < probability)

    def pick(self, *choices):
        return choices[self.integer(0, len(choices) - 1)]

    def axis(self, rank):
        """Negative half of the time."""
        return self.integer(-rank, rank - 1)

    def shape(self, low_rank=0, high_rank=4, largest=5):
        """Now and then the last dimension is wider than a vector."""
        dims = [self.integer(1, largest) for _ in range(self.integer(low_rank, high_rank))]
        if dims and self.chance(0.3):
            dims[-1] = self.integer(15, 70)
        return dims

    def broadcastable(self, high_rank=4, count=2):
        whole = self.shape(0, high_rank)

        def part():
            kept = whole[self.integer(0, len(whole)) :] if self.chance(0.4) else whole
            return [1 if self.chance(0.25) else dim for dim in kept]

        parts = [part() for _ in range(count)]
        # XNNPACK drops the dimensions of one element that meets a scalar.
        single = all(dim == 1 for shape in parts for dim in shape)
        return [shape or max(parts) for shape in parts] if single else parts

    def type(self, name, bound=4):
        """ "qint8", "quint8" and "qint16" get a scale that reaches to about `bound` either way."""
        if isinstance(name, Type):
            return name
        if name not in QUANTIZED:
            return Type(name)
        low, high = Type(name[1:]).limits
        zero_point = 0 if name == "qint16" else (low + high + 1) // 2 + self.integer(-40, 40)
        return Type(name[1:], self.uniform(1.5, 2.5) * bound / (high - low), zero_point)

    def values(self, shape, dtype, within=None):
        """Stored values. `within` bounds the real ones; else a quantized type spans its range."""
        dtype = self.type(dtype)
        if dtype.name == "string":
            # LiteRT cannot be given an empty string as a scalar.
            words = _WORDS if len(shape) else _WORDS[:-1]
            drawn = np.array(words, object)[self.random.randint(len(words), size=shape)]
        elif dtype.name == "bool":
            drawn = self.random.randint(2, size=shape)
        elif dtype.scale is not None and within:
            return dtype.stored(self.random.uniform(*within, shape))
        elif dtype.dtype.kind in "iu":
            low, high = dtype.limits
            if dtype.scale is None:
                low, high = max(low, (within or [-20])[0]), min(high, (within or [20])[-1])
            drawn = self.random.randint(low, high + 1, shape, dtype.dtype)
        else:
            drawn = self.random.uniform(*(within or (-4, 4)), shape)
            if dtype.dtype.kind == "c":
                drawn = drawn + 1j * self.random.uniform(*(within or (-4, 4)), shape)
        return np.asarray(drawn, object if dtype.name == "string" else None).astype(dtype.dtype)
