"""Whatever values its inputs hold, every operator gives a result or an error on both backends."""

import itertools

import numpy as np
import pytest

import veery
from generator import Graph, Type, compare, litert, registry

# Sizes just under the defaults are valid, and would take gigabytes.
LIMITS = veery.Limits(max_memory=8e6, max_operations=1e8, max_loop_rounds=100)
FAMILIES = {
    family: list(cases)
    for family, cases in itertools.groupby(registry.all_cases(), lambda c: c.name.split(".")[0])
}
ERRORS = (ValueError, RuntimeError)
SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = [*SIGNED, "uint8", "uint16", "uint32", "uint64"]
on_both_backends = pytest.mark.parametrize("backend", compare.BACKENDS)


def is_integer(tensor):
    return tensor.type.dtype.kind in "iu" and tensor.type.scale is None


def extremes(tensor):
    if is_integer(tensor):
        low, high = tensor.type.limits
        return [v for v in (low, -1, 0, 1000, 2**32 + 1, high) if low <= v <= high]
    if "float" in tensor.type.name or "complex" in tensor.type.name:
        return [np.nan, np.inf, -np.inf, 0, 6e4 if tensor.type.name == "float16" else 3e38]
    return []


def extreme_calls(g):
    """The usual inputs, but that one has an extreme value in one place, or everywhere."""
    usual = g.draw_calls()[0]
    for at, tensor in enumerate(g.inputs):
        for value in extremes(tensor) if usual[at].size else []:
            for place in (g.integer(0, usual[at].size - 1), slice(None)):
                changed = usual[at].copy()
                changed.flat[place] = value
                yield tensor, value, [*usual[:at], changed, *usual[at + 1 :]]


def outcome(interpreter, values):
    """The outputs, or an error's message. The same interpreter then takes the next call."""
    interpreter.reset_all_variables()
    try:
        return litert.run(interpreter, [values])
    except ERRORS as error:
        assert "(operator " in str(error) or "past the limit" in str(error)
        return str(error)


def sweep(g, name):
    content, count = g.content(), 0
    try:
        interpreters = [
            veery.Interpreter(model_content=content, experimental_op_resolver_type=r, limits=LIMITS)
            for r in compare.BACKENDS.values()
        ]
    except ERRORS:  # Some draws are invalid.
        return 0
    for tensor, value, values in extreme_calls(g):
        where = f"{name} with {value} in tensor {tensor.index}"
        reference, cpu = (outcome(interpreter, values) for interpreter in interpreters)
        errors = [each for each in (reference, cpu) if isinstance(each, str)]
        count += 1
        if errors:  # The backends need different amounts of memory and work.
            assert len(errors) == 2 or "past the limit max_" in errors[0], where
        elif is_integer(tensor):
            assert compare.first_difference(g, cpu, reference) is None, where
        else:  # What NaN does to a maximum is left open.
            assert [each.shape for each in cpu[0]] == [each.shape for each in reference[0]], where
    return count


@pytest.mark.parametrize("family", FAMILIES)
def test_backends_agree_on_extreme_inputs(family, monkeypatch, pytestconfig):
    def as_input(g, stored, dtype="int32"):
        return g.input(np.shape(stored), dtype, values=stored)

    monkeypatch.setattr(Graph, "parameter", as_input)  # Axes, sizes and paddings.
    rounds = pytestconfig.getoption("rounds") or (5 if pytestconfig.getoption("slow") else 1)
    draws = itertools.product(FAMILIES[family], range(rounds))
    assert sum(sweep(case.draw(number)[0], f"{case.name}, draw {number}") for case, number in draws)


def apply(op, values, dtype, result, backend):
    """On enough copies to fill vectors, and leave some over."""
    g = Graph(np.random.RandomState(0))
    arrays = [np.tile(np.array(each, Type(dtype).dtype), 67) for each in values]
    g.output(g.op(op, [g.input(array.shape, dtype) for array in arrays], result))
    rows = compare.run_veery(g.content(), [arrays], backend)[0][0].reshape(67, -1)
    assert (rows == rows[0]).all()
    return rows[0].tolist()


@on_both_backends
@pytest.mark.parametrize("dtype", SIGNED)
@pytest.mark.parametrize("op", ["DIV", "FLOOR_DIV", "FLOOR_MOD"])
def test_integer_division(op, dtype, backend):
    lowest = np.iinfo(dtype).min
    wrapped = 0 if op == "FLOOR_MOD" else lowest
    assert apply(op, [[lowest], [-1]], dtype, dtype, backend) == [wrapped]
    with pytest.raises(RuntimeError, match=f"{op} .* divided by zero"):
        apply(op, [[1, 1], [1, 0]], dtype, dtype, backend)


@on_both_backends
@pytest.mark.parametrize("result", INTEGERS)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_cast_saturates_and_makes_nan_the_lowest_value(dtype, result, backend):
    low, high = Type(result).limits
    assert apply("CAST", [[np.nan, -np.inf, np.inf]], dtype, result, backend) == [low, low, high]


@on_both_backends
@pytest.mark.parametrize("result", ["qint8", "quint8", "qint16"])
def test_quantizing_saturates_and_makes_nan_the_lowest_value(result, backend):
    low, high = Type(result[1:]).limits
    values = [np.nan, -np.inf, -3e38, 3e38, np.inf]
    assert apply("QUANTIZE", [values], "float32", result, backend) == [low, low, low, high, high]
