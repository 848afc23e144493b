"""libtensorflowlite_c.so, through the C client in tests/c.

If VEERY_LITERT_C is the folder of LiteRT's own library, the same program runs on that too.
"""

import os
import re
import subprocess

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tiny_models
import veery
from bench import data
from generator import Graph, options
from generator.graph import encode
from tiny_models import arithmetic, build, tensor

LIBRARIES = data.ROOT / "build/release/lib"
HEADERS = data.ROOT / "src/compat/tflite/include"
SOURCES = sorted((data.ROOT / "tests/c").glob("*.c"))


def graph():
    return Graph(np.random.RandomState(0))


def running_sum():
    g = graph()
    one, zero = g.constant([[1]], "float32"), g.constant([0], "float32")
    operands = [g.input([1, 1]), one, one, zero, g.variable([1, 1])]
    g.output(g.op("RNN", operands, g.tensor("float32", [1, 1]), options("RNN")))
    return g.content()


def where():
    tensors = [tensor("flags", [4], "bool"), tensor("found", [-1, 1], "int64")]
    return build(tensors, [("WHERE", [0], [1])], [0], [1])


def endless_loop():
    g = graph()
    for part in (g.subgraph(), g.subgraph()):
        negated = part.op("LOGICAL_NOT", [part.input([], "bool")], part.tensor("bool", []))
        part.output(part.op("LOGICAL_NOT", [negated], part.tensor("bool", [])))
    loop = options("While", cond_subgraph_index=1, body_subgraph_index=2)
    g.output(g.op("WHILE", [g.input([], "bool")], g.tensor("bool", []), loop))
    return g.content()


def store_and_fetch():
    def handle(g):
        return g.op(
            "VAR_HANDLE",
            [],
            g.tensor("resource", []),
            options("VarHandle", container="", shared_name="v"),
        )

    store = graph()
    fetch, x = store.subgraph(), store.input([2])
    store.op("ASSIGN_VARIABLE", [handle(store), x], [])
    fetch.output(y := fetch.op("READ_VARIABLE", [handle(fetch)], fetch.tensor("float32", [2])))
    store.model.signatureDefs = [
        schema.SignatureDefT([schema.TensorMapT("x", x.index)], [], "store", 0),
        schema.SignatureDefT([], [schema.TensorMapT("y", y.index)], "fetch", 1),
    ]
    return store.content()


def swap_strings():
    g = graph()
    operands = [g.input([2], "string"), g.constant([1, 0])]
    g.output(g.op("GATHER", operands, g.tensor("string", [2]), options("Gather")))
    return g.content()


def custom():
    operators = [("NEG", [0], [1]), ("Mine", [1, -1], [2], b"\3"), ("NEG", [2], [3])]
    return build([tensor(name, [-1]) for name in "wxyz"], operators, [0], [3])


def custom_on_strings():
    return build([tensor(name, [-1], "string") for name in "xy"], [("Mine", [0], [1])], [0], [1])


def hadamard():
    g = graph()
    settings = {"hadamard_size": 4, "random_binary_vector": [1, 1, 1, 1]}
    g.output(
        g.op("aeq.hadamard_rotation", [g.input([1, 4])], g.tensor("float32", [1, 4]), settings)
    )
    return g.content()


def add_ones():
    ones = tensor("ones", [2000], buffer=1)
    tensors = [tensor("x", [2000]), ones, tensor("y", [2000])]
    return build(tensors, [("ADD", [0, 1], [2])], [0], [2], [np.ones(2000, np.float32)])


AS_LITERT = {
    "details_before_allocation": arithmetic,
    "pointers_last_across_runs": arithmetic,
    "resize_after_allocation": arithmetic,
    "model_from_memory_serves_two": arithmetic,
    "xnnpack_threads_and_nnapi": arithmetic,
    "xnnpack_options_of_an_older_release": arithmetic,
    "signature_runner": arithmetic,
    "signatures_share_variables": store_and_fetch,
    "custom_allocations": arithmetic,
    "reset_variable_tensors": running_sum,
    "output_size_depends_on_data": where,
    "cancel": endless_loop,
    "strings_by_realloc": swap_strings,
    "strings_by_replacing_fields": swap_strings,
    "strings_by_opaque_functions": swap_strings,
    "custom_operator": custom,
    "custom_operator_sizes_outputs_on_allocation": custom,
    "custom_operator_is_missing": custom,
    "opaque_operator_with_dynamic_output": custom,
    "operator_on_strings": custom_on_strings,
}
BEYOND_LITERT = {
    "intermediates": arithmetic,
    "misuse_names_the_cause": arithmetic,
    "nothing_is_ignored_in_silence": arithmetic,
    "damaged_strings_are_refused": swap_strings,
    "own_operator_stays": hadamard,
    "faulty_registrations": custom,
    "file_is_truncated_after_creation": add_ones,
}
on_both = pytest.mark.parametrize(
    "library", ["veery", "litert"][: 1 + ("VEERY_LITERT_C" in os.environ)]
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """AddressSanitizer in the client also finds the library's leaks and wrong calls of free."""
    path = tmp_path_factory.mktemp("c") / "client"
    flags = ["-std=gnu11", "-Wall", "-Werror", "-g", "-fsanitize=address", "-rdynamic"]
    paths = [f"-I{HEADERS}", f"-L{LIBRARIES}", "-ltensorflowlite_c"]
    subprocess.run(["cc", *flags, *SOURCES, *paths, "-o", path], check=True)
    return path


@pytest.fixture
def client(program, save):
    def run(scenario, model, library="veery", given=b""):
        folder = LIBRARIES if library == "veery" else os.environ["VEERY_LITERT_C"]
        with save("given", given).open("rb") as stdin:
            result = subprocess.run(
                [program, scenario, save("model.tflite", model)],
                stdin=stdin,
                capture_output=True,
                env=os.environ | {"LD_LIBRARY_PATH": str(folder)},
                timeout=60,
            )
        assert result.returncode == 0, result.stderr.decode(errors="replace")
        return result.stdout

    return run


def test_every_scenario_is_run():
    defined = re.findall(r"^SCENARIO\((\w+)", "".join(path.read_text() for path in SOURCES), re.M)
    assert set(defined) == {*AS_LITERT, *BEYOND_LITERT, "stream", "describe"}


@on_both
@pytest.mark.parametrize("scenario", AS_LITERT)
def test_behaves_as_litert(client, scenario, library):
    client(scenario, AS_LITERT[scenario](), library)


@pytest.mark.parametrize("scenario", BEYOND_LITERT)
def test_beyond_litert(client, scenario):
    client(scenario, BEYOND_LITERT[scenario]())


@on_both
@pytest.mark.parametrize("dtype", tiny_models.NUMERIC_TYPES)
def test_types(client, dtype, library):
    described = client("describe", tiny_models.identity([3], dtype), library).decode()
    assert described == f"{dtype.upper()} {3 * np.dtype(dtype).itemsize} 0 0"


@on_both
@pytest.mark.parametrize(
    ("scales", "expected"),
    [([0.5], "INT8 6 0.5 7 axis 0: 0.5/7"), ([0.5, 2], "INT8 6 0 0 axis 1: 0.5/7 2/7")],
)
def test_quantization(client, scales, expected, library):
    fields = schema.QuantizationParametersT(
        scale=scales, zeroPoint=[7] * len(scales), quantizedDimension=len(scales) - 1
    )
    model = tiny_models.identity([3, 2], "int8", quantization=fields)
    assert client("describe", model, library).decode() == expected


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("int4", -8, 8), ("uint4", 0, 16), ("int2", -2, 2)]
)
def test_small_types_are_packed(client, dtype, low, high):
    values = np.int8([*range(low, high), low + 1])
    packed, real = encode(values, dtype), np.float32(values).tobytes()
    for operator, result, expected in ("CAST", "float32", real), ("RESHAPE", dtype, packed):
        g = graph()
        shape = [g.constant(values.shape)] if operator == "RESHAPE" else []
        g.output(
            g.op(operator, [g.input(values.shape, dtype), *shape], g.tensor(result, values.shape))
        )
        assert client("stream", g.content(), given=packed) == 2 * expected


@pytest.mark.parametrize("name", ["wakeword_okay_nabu_i8", "mobilenet_v2_224_u8"])
def test_published_model_gives_what_python_does(client, name):
    network = veery.load(path := data.model(name))
    (x,) = network.inputs
    frames = (
        np.random.default_rng(0)
        .integers(0, 256, (200 if "wake" in name else 2, *x.shape))
        .astype(x.dtype)
    )
    expected = np.array([network(frame) for frame in frames])
    assert len(np.unique(expected)) > 1
    assert client("stream", path.read_bytes(), given=frames.tobytes()) == 2 * expected.tobytes()


def test_library_exports_what_its_headers_declare_and_nothing_else():
    def declared(*headers):
        code = re.sub(r"//.*", "", "".join(header.read_text() for header in headers))
        return set(re.findall(r"[ *](TfLite\w+)\((?!\*)", code))

    line = ["nm", "--dynamic", "--defined-only", "-j", LIBRARIES / "libtensorflowlite_c.so"]
    assert set(subprocess.check_output(line, text=True).split()) == declared(*HEADERS.rglob("*.h"))
    assert len(declared(HEADERS / "tflite/c/c_api.h")) == 51
