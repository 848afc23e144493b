"""Bad attributes, shapes and indices give an error that names the operator and the cause."""

import numpy as np
import pytest

from generator import Graph, compare, options, registry

SMALL = [-9, -2, -1, 0, 1, 2, 3, 7]
ERRORS = (ValueError, RuntimeError)
ENUMS = (
    "combiner",
    "compositeAttributesFormat",
    "fusedActivationFunction",
    "idxOutType",
    "mode",
    "padding",
)
FAMILIES = ("bitwise", "branching", "indexed", "normalizing", "rearranging", "stablehlo")
ONE = np.float32(1)


def floats(*shape):
    return np.ones(shape, np.float32)


def gather(**changes):
    valid = {"offset_dims": [1], "collapsed_slice_dims": [0], "start_index_map": [0]}
    return options("StablehloGather", **valid | {"slice_sizes": [1, 3]} | changes)


def stablehlo_pad(low, high, interior):
    fields = {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": interior}
    return options("StablehloPad", **fields)


def lookup(ids, places):
    return [ids, places, [2, 2], floats(1), floats(3, 2)]


# The operator, its inputs, its options, and the message. Plain integers are int32.
FAULTS = [
    ("BATCH_TO_SPACE_ND", [floats(3, 2, 1), [2], [[0, 0]]], None, "does not divide"),
    ("BATCH_TO_SPACE_ND", [floats(2, 2, 1), [2], [[3, 2]]], None, "cannot crop"),
    ("BATCH_TO_SPACE_ND", [floats(2, 2, 1), [2], [[-1, 0]]], None, "cannot crop"),
    ("BITWISE_XOR", [floats(2), floats(2)], None, "types"),
    ("CUMSUM", [floats(2), 1], None, "axis 1 is outside"),
    ("DEPTH_TO_SPACE", [floats(1, 1, 1, 6)], options("DepthToSpace", block_size=2), "not divide"),
    ("DILATE", [floats(2), [0], ONE], None, "dilation 0"),
    ("DYNAMIC_UPDATE_SLICE", [floats(2), floats(3), [0]], None, "does not fit"),
    ("DYNAMIC_UPDATE_SLICE", [floats(2, 2), floats(1, 1), [0]], None, "start indices"),
    ("EMBEDDING_LOOKUP_SPARSE", lookup([3], [[0, 0]]), None, "index 3 is outside"),
    ("EMBEDDING_LOOKUP_SPARSE", lookup([0], [[2, 0]]), None, "index 2 is outside"),
    ("FAKE_QUANT", [floats(2)], options("FakeQuant", max=1, num_bits=40), "40 bits"),
    ("FAKE_QUANT", [floats(2)], options("FakeQuant", num_bits=8), "from 0 to 0"),
    ("IF", [np.bool_(True), ONE], options("If", else_subgraph_index=5), "5 does not exist"),
    ("IF", [np.bool_(True), ONE], options("If"), "must take the types"),
    ("MATRIX_SET_DIAG", [floats(2, 3), floats(3)], None, "do not fit"),
    ("MIRROR_PAD", [floats(2), [[2, 0]]], None, "cannot mirror"),
    ("MIRROR_PAD", [floats(2), [[0, -1]]], None, "cannot mirror"),
    ("MIRROR_PAD", [floats(2), [[0, 0]]], options("MirrorPad", mode=2), "mode 2"),
    ("ONE_HOT", [[0], -1, ONE, ONE], None, "-1 is negative"),
    ("ONE_HOT", [[0], 2, ONE, ONE], options("OneHot", axis=2), "axis 2 is outside"),
    ("RANGE", [ONE, ONE, 0 * ONE], None, "steps of 0"),
    ("RANGE", [ONE, np.float32("nan"), ONE], None, "do not lead"),
    ("RANGE", [ONE, np.float32("inf"), ONE], None, "past the limit"),
    ("REDUCE_WINDOW", [floats(2), ONE, [1], [1], [1]], None, "reduction 0"),
    (
        "REDUCE_WINDOW",
        [floats(2), ONE, [1], [0], [1]],
        options("ReduceWindow", reduce_function=1),
        "strides hold 0",
    ),
    ("REVERSE_SEQUENCE", [floats(1, 2), [3]], options("ReverseSequence", seq_dim=1), "length 3"),
    ("REVERSE_SEQUENCE", [floats(1, 2), [1]], None, "axes 0 and 0"),
    ("SCATTER_ND", [[[2]], floats(1), [2]], None, "index 2 is outside"),
    ("SCATTER_ND", [[[0, 2]], floats(1), [2, 2]], None, "index 2 is outside"),
    ("SCATTER_ND", [[[0]], floats(2), [2]], None, "updates have shape"),
    ("SEGMENT_SUM", [floats(2), [1, 0]], None, "out of order"),
    ("SPACE_TO_BATCH_ND", [floats(1, 3, 1), [2], [[0, 0]]], None, "does not divide"),
    ("SPACE_TO_BATCH_ND", [floats(1, 2, 1), [0], [[0, 0]]], None, "is empty"),
    ("SPACE_TO_DEPTH", [floats(1, 2, 2, 1)], None, "block size 0"),
    ("SPARSE_TO_DENSE", [[-1], [2], ONE, ONE], None, "index -1 is outside"),
    ("STABLEHLO_COMPOSITE", [ONE], options("StableHLOComposite"), "cycle"),
    ("STABLEHLO_GATHER", [floats(2, 3), [[0]]], gather(slice_sizes=[1, 4]), "do not fit"),
    ("STABLEHLO_GATHER", [floats(2, 3), [[0]]], gather(slice_sizes=[2, 3]), "cannot collapse"),
    ("STABLEHLO_GATHER", [floats(2, 3), [[0]]], gather(start_index_map=[2]), "axis 2 is outside"),
    ("STABLEHLO_GATHER", [floats(2, 3), [[0]]], gather(index_vector_dim=3), "no axis 3"),
    ("STABLEHLO_PAD", [floats(2), ONE], stablehlo_pad([-3], [0], [0]), "-1 is negative"),
    ("STABLEHLO_PAD", [floats(2), ONE], stablehlo_pad([0], [0], [-1]), "interior padding"),
    ("STABLEHLO_SCATTER", [floats(2), [[0]], floats(1)], None, "subgraph 0 must give"),
    ("TOPK_V2", [floats(2), 3], None, "top 3 of 2"),
    ("UNSORTED_SEGMENT_SUM", [floats(2), [0, 2], 2], None, "index 2 is outside"),
]


def one_operator(op, values, settings=None):
    g = Graph(np.random.RandomState(0))
    arrays = [v if hasattr(v, "dtype") else np.int32(v) for v in values]
    inputs = [g.input(array.shape, array.dtype.name, values=array) for array in arrays]
    g.output(*g.op(op, inputs, ["float32", "int32"] if op == "TOPK_V2" else ["float32"], settings))
    return g


def run(g, backend="cpu"):
    return compare.run_veery(g.content(), g.draw_calls(), backend)[0]


@pytest.mark.parametrize(("op", "values", "settings", "cause"), FAULTS, ids=[f[0] for f in FAULTS])
def test_fault_is_named(op, values, settings, cause):
    with pytest.raises(ERRORS, match=cause) as caught:
        run(one_operator(op, values, settings))
    assert f"{op} (operator 0)" in str(caught.value) or cause == "cycle"


@pytest.mark.parametrize(
    ("op", "values", "settings", "expected"),
    [
        ("CUMSUM", [floats(0, 2), 0], None, floats(0, 2)),
        ("DILATE", [floats(0, 2), [2, 2], ONE], None, floats(0, 3)),
        ("MIRROR_PAD", [floats(0, 2), [[0, 0], [1, 1]]], None, floats(0, 4)),
        ("ONE_HOT", [[0, 1], 0, ONE, ONE], None, floats(0, 2)),
        ("RANGE", [ONE, ONE, ONE], None, floats(0)),
        ("SCATTER_ND", [np.zeros((0, 1), np.int32), floats(0), [2]], None, [0, 0]),
        ("SEGMENT_SUM", [floats(0, 2), []], None, floats(0, 2)),
        ("SEGMENT_SUM", [floats(3), [1, 1, 3]], None, [0, 2, 0, 1]),
        ("STABLEHLO_PAD", [floats(2), 5 * ONE], stablehlo_pad([-4], [3], [1]), [5, 5]),
        ("STABLEHLO_PAD", [floats(2), 5 * ONE], stablehlo_pad([-1], [-1], [2]), [5, 5]),
        ("TOPK_V2", [floats(2, 0), 0], None, floats(2, 0)),
    ],
)
def test_nothing_to_place(op, values, settings, expected):
    got = run(one_operator(op, values, settings))[0]
    np.testing.assert_array_equal(got, np.float32(expected), strict=True)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", ["qint8", "qint16"])
def test_an_empty_operand_that_needs_converting(dtype, threads):
    g = Graph(np.random.RandomState(0))
    g.output(g.op("REDUCE_MAX", [g.input([0, 5], dtype), g.constant([0])]))
    got = compare.run_veery(g.content(), g.draw_calls(), "cpu", num_threads=threads)[0][0]
    assert got.tolist() == [np.iinfo(got.dtype).min] * 5


def test_gather_indices_need_no_vector_axis():
    table = np.arange(12, dtype=np.float32).reshape(4, 3)
    g = one_operator("STABLEHLO_GATHER", [table, [2, -1, 9]], gather(index_vector_dim=1))
    np.testing.assert_array_equal(run(g)[0], table[[2, 0, 3]])


def damage(g, calls):
    """Changes one attribute, one integer of an input, or one input's shape."""
    tables = [o.builtinOptions or o.builtinOptions2 for o in g.table.operators]
    fields = [(table, name) for table in tables if table for name in vars(table)]
    if fields and g.chance(0.4):
        table, name = g.pick(*fields)
        value, extreme = getattr(table, name), g.pick(*SMALL, -(2**31), 2**31 - 1)
        if isinstance(value, list):
            at = g.integer(0, len(value))
            setattr(table, name, [*value[:at], abs(extreme) % 8, *value[at + g.integer(0, 1) :]])
        elif isinstance(value, int | float):
            setattr(table, name, type(value)(extreme % 8 if name in ENUMS else extreme))
    elif g.inputs:
        at = g.integer(0, len(g.inputs) - 1)
        value = calls[0][at]
        if value.dtype.kind == "i" and value.size and g.chance(0.7):
            # Sizes just under the limit are valid, and would take gigabytes.
            extreme = np.int64(g.pick(*SMALL, 500, -(2**63), 2**40, 2**63 - 1))
            value.flat[g.integer(0, value.size - 1)] = extreme.astype(value.dtype)
        else:
            calls[0][at] = np.resize(value, [g.integer(0, 3) for _ in range(g.integer(0, 4))])


def test_damaged_models_fail_cleanly_or_agree(pytestconfig):
    rounds = pytestconfig.getoption("rounds") or (40 if pytestconfig.getoption("slow") else 4)
    refused = agreed = 0
    for case in (case for case in registry.all_cases() if case.name.startswith(FAMILIES)):
        for number in range(rounds):
            g, _ = case.draw(number)
            calls = g.draw_calls()[:1]
            damage(g, calls)
            try:
                results = [compare.run_veery(g.content(), calls, b) for b in compare.BACKENDS]
            except ERRORS:
                refused += 1
                continue
            assert compare.first_difference(g, *results) is None, f"{case.name}, draw {number}"
            agreed += 1
    assert refused > 100 and agreed > 100
