"""Writes docs/operators.md: `make docs`."""

import collections

from bench import data, flatbuffer
from generator import litert, reach, registry

PATH = data.ROOT / "docs" / "operators.md"
_PAGE = """\
# Operators

`make docs` writes this page from the cases in `tests/python/generator/cases`, and a test fails if
it is stale.

## Types and backends

These are the types in which each operator is compared with LiteRT. `qint8`, `quint8` and `qint16`
have a scale; after a `+` comes the type of the weights. The reference backend runs all of them. The
CPU backend takes the types of its column, though not with every attribute: `placements()` says
where a model's own operators run, and why. What is not supported is refused, with the operator's
name and index.

| Operator | CPU backend and reference | Reference only |
|---|---|---|
{operators}

## Constants

- Any operator can read a sparse constant. It is expanded when a backend asks for it.
- int4, uint4 and int2 weights have one scale, one per channel, or one per block of the last axis.
  Blocks work in `DEQUANTIZE`, `EMBEDDING_LOOKUP`, and `FULLY_CONNECTED` and `CONV_2D` on floats.
- Data may follow the FlatBuffer, so a file may be larger than 2 GB.
- Data in another file is read only for a model loaded from its path, and only if that file is
  inside the model's folder once symbolic links and `..` are resolved.
- Signatures that multiply by the same stored matrix share its packed form.
- These are refused: the float8 types, custom quantization, the fused SIGN_BIT activation, an
  integer LSTM with 8-bit gates (12 intermediate tensors) or 16-bit inputs, and 8-bit recurrent
  weights that are computed or have a zero point.

## Where LiteRT's modes disagree or are wrong

Veery must agree with each of LiteRT's modes that runs a model: `xnnpack` (the default), `builtin`
(without delegates) and `reference`. Integers and moved elements are exact, quantized results are
within one step, and float32 is within 1e-5 of the largest element or of the size of a sum's terms.
For a real input near 188,000, LiteRT's int16 `LOGISTIC` has been seen to give 0; Veery
gives 1. The StableHLO elementwise operators use the real values of quantized inputs, where LiteRT
uses the stored ones. These are the other exceptions.

| Operators | Types | Compared with | Because |
|---|---|---|---|
{exceptions}
"""


def _listed(names):
    return ", ".join(sorted(names))


def _row(*cells):
    return "| " + " | ".join(cells) + " |"


def _operator_rows():
    for name, types in sorted(reach.backends().items()):
        fast = {dtype for dtype, backends in types.items() if "cpu" in backends}
        yield _row(f"`{name}`", _listed(fast), _listed(types.keys() - fast))


def _exception_rows():
    groups = collections.defaultdict(lambda: (set(), set()))
    for case in registry.all_cases():
        if not case.oracle and not case.ignore:
            continue
        graph, _ = case.draw(0)
        last = graph.table.operators[-1]
        modes = [f"`{mode}`" for mode in litert.MODES if mode not in case.ignore]
        reasons = collections.defaultdict(list)
        for mode, reason in case.ignore.items():
            reasons[reason].append(f"`{mode}`")
        because = [f"{_listed(wrong)}: {reason}" for reason, wrong in reasons.items()]
        judge = "numpy" if case.oracle else _listed(modes)
        names, types = groups[judge, " ".join(filter(None, [case.oracle, *because]))]
        name = flatbuffer.operator_name(flatbuffer.unpack(graph.content()), last)
        names.add(f"`{name}`")
        types.add(reach.type_of(graph, last, name))
    return sorted(_row(*map(_listed, found), *key) for key, found in groups.items())


def page():
    return _PAGE.format(
        operators="\n".join(_operator_rows()), exceptions="\n".join(_exception_rows())
    )


if __name__ == "__main__":
    PATH.write_text(page())
