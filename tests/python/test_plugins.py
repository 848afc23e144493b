"""Backends in shared libraries, built outside the tree against the one public header."""

import shutil
import subprocess

import numpy as np
import pytest

import veery
from bench import data
from generator import Graph, Type, options

HEADER = data.ROOT / "include/veery/plugin.h"
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.normal(size=(4, 5)).astype(np.float32)
BIAS = RANDOM.normal(size=4).astype(np.float32)
X = RANDOM.normal(size=(3, 5)).astype(np.float32)

# Takes `neg`. Each test replaces some of its members.
SKELETON = """
#include <stdio.h>
#include <string.h>
#include "veery/plugin.h"
typedef const struct VeeryNode* Nodes;
const char* refusal(void* b, Nodes n) { return strcmp(n->operation, "neg") ? "no" : NULL; }
const char* compile(void* b, Nodes n, size_t count, size_t* taken, void** step) { return NULL; }
void release(void* step) {}
const char* run(const void* step, Nodes n, size_t count) {
  const float* x = n->inputs->data;
  if (x[0] < 0) return "too cold";
  for (int i = 0; i < n->outputs->shape[0]; ++i) ((float*)n->outputs->data)[i] = -x[i];
  return NULL;
}
const char* no_device(void** b) { return "no device"; }
const char* no_room(void* b, Nodes n, size_t c, size_t* taken, void** s) { return "no room"; }
const char* greedy(void* b, Nodes n, size_t c, size_t* taken, void** s) { *taken = 9; return NULL; }
const char* echo(void* b, Nodes n) {
  static char text[999];
  char* end = text + sprintf(text, "%s", n->operation);
  for (size_t i = 0; i < n->input_count; ++i) {
    const struct VeeryTensor* t = &n->inputs[i];
    if (t->type) end += sprintf(end, " %s/%zu/%d", t->type, t->rank, t->is_constant);
    if (t->scale_count) end += sprintf(end, "*%g+%d", t->scales[0], t->zero_points[0]);
  }
  for (size_t k = 0; k < n->attribute_count; ++k) {
    const struct VeeryAttribute* a = &n->attributes[k];
    end += sprintf(end, " %s", a->name);
    for (size_t i = 0; i < a->count; ++i) end += sprintf(end, ",%g", a->values[i]);
  }
  return text;
}
const struct VeeryPlugin* ENTRY(void) {
  static const struct VeeryPlugin plugin = {.version = VEERY_PLUGIN_VERSION, .name = "mine",
      .refusal = refusal, .compile = compile, .release = release, .run = run, MEMBERS};
  return &plugin;
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    (folder / "include/veery").mkdir(parents=True)
    shutil.copy(HEADER, folder / "include/veery")
    return folder


@pytest.fixture(scope="module")
def dense(prefix):
    source = shutil.copytree(data.ROOT / "examples/plugin", prefix / "source")
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Wpedantic -Werror"]
    subprocess.run(["cmake", "-S", source, "-B", prefix / "build", *settings], check=True)
    subprocess.run(["cmake", "--build", prefix / "build"], check=True)
    return prefix / "build/libdense.so"


@pytest.fixture
def plugin(prefix, tmp_path):
    def build(members="", entry="veery_plugin"):
        flags = [f"-I{prefix}/include", f"-DMEMBERS={members}", f"-DENTRY={entry}"]
        line = ["cc", "-shared", "-fPIC", *flags, "-o", tmp_path / "mine.so", "-xc", "-"]
        subprocess.run(line, input=SKELETON, text=True, check=True)
        return tmp_path / "mine.so"

    return build


def layer(gives_product=False):
    g = Graph(np.random.RandomState(0))
    operands = [
        g.op("ABS", [g.input([1, 5])]),
        *(g.constant(c, "float32") for c in (WEIGHTS, BIAS)),
    ]
    relu = options("FullyConnected", fused_activation_function=1)
    product = g.op("FULLY_CONNECTED", operands, None, relu)
    g.output(g.op("NEG", [g.op("TANH", [product])]), *[product] * gives_product)
    return g.content()


def negation():
    g = Graph(np.random.RandomState(0))
    square = g.op("SQUARE", [g.input([2])])
    g.output(g.op("NEG", [g.op("SUB", [square, g.constant([2], "float32")])]))
    return g.content()


def backends(network):
    return [placement.backend for placement in network.placements()]


def test_the_example_fuses_its_nodes_and_imports_tensors(dense):
    network = veery.load(layer(), plugins=[dense])
    assert backends(network) == ["cpu", "dense", "dense", "cpu"]
    assert network.placements()[0].reason == "dense: only matmul and tanh"
    for x in (X, X[:1], X[:0], X):
        expected = -np.tanh(np.maximum(abs(x) @ WEIGHTS.T + BIAS, 0))
        np.testing.assert_allclose(network(x), expected, atol=1e-6)
    steps = [
        (step.backend, step.transfer) for step in network.profile(X) if step.backend != "caller"
    ]
    assert steps == [
        ("cpu", None),
        ("dense", "import"),
        ("dense", None),
        ("cpu", "import"),
        ("cpu", None),
    ]


def test_a_fused_step_also_writes_what_others_need(dense):
    result, product = veery.load(layer(gives_product=True), plugins=[dense])(X)
    np.testing.assert_allclose(product, np.maximum(abs(X) @ WEIGHTS.T + BIAS, 0), atol=1e-5)
    np.testing.assert_allclose(result, -np.tanh(product), atol=1e-6)


def test_a_plugin_that_needs_padding_gets_copies(plugin):
    network = veery.load(negation(), plugins=[plugin(".flags = VEERY_PLUGIN_NEEDS_PADDING")])
    x = np.float32([2, 3])
    assert network(x).tolist() == [-2, -7]
    assert [step.transfer for step in network.profile(x) if step.backend == "mine"] == [
        "copy",
        None,
    ]


def test_a_failed_run_leaves_the_network_usable(plugin):
    network = veery.load(negation(), plugins=[plugin()])
    with pytest.raises(veery.BackendError, match="mine failed: too cold"):
        network(np.float32([1, 1]))
    assert network(np.float32([2, 3])).tolist() == [-2, -7]


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        (".open = no_device", "absent: no device"),
        (".compile = no_room", "failed to compile: no room"),
        (".compile = greedy", "failed to compile: it took 9 of 1 nodes"),
    ],
)
def test_a_plugin_that_cannot_work_falls_back_visibly(plugin, members, reason):
    path = plugin(members)
    network = veery.load(negation(), plugins=[path])
    assert backends(network) == ["cpu"] * 3
    assert network.placements()[2].reason == f"mine: {reason}"
    assert network(np.float32([2, 3])).tolist() == [-2, -7]
    assert veery.list_backends([path])["mine"] == ("no device" if "absent" in reason else None)
    with pytest.raises(veery.BackendError, match=reason.split(": ")[1]):
        veery.load(negation(), plugins=[path], strict=True)


def test_a_plugin_is_told_of_types_and_attributes(plugin):
    g = Graph(np.random.RandomState(0))
    stored = g.input([1, 8, 8, 2], Type("int8", 0.5, 3))
    x = g.op("DEQUANTIZE", [stored], g.tensor("float32", stored.shape))
    settings = options("Conv2D", stride_h=2, stride_w=1, fused_activation_function=3)
    y = g.op("CONV_2D", [x, g.weights([4, 3, 3, 2]), g.weights([4])], None, settings)
    g.output(g.op("SIGN", [y]))
    answers = veery.support(g.content(), plugins=[plugin(".refusal = echo")])
    assert [answer.refusals["mine"] for answer in answers] == [
        "identity int8/4/0*0.5+3 alpha,0 clamp,-inf,inf",
        "conv float32/4/0 float32/4/1 float32/1/1 groups,1 clamp,0,6 stride,2,1 dilation,1,1"
        " same_padding,1,1 padding,0,0,0,0",
        "plugins are not offered this unary",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": ".version = 7"}, "built for version 7 .* this Veery has version 1"),
        ({"entry": "other"}, "does not export veery_plugin"),
        ({"members": ".run = NULL"}, "lacks one of"),
        ({"members": ".name = NULL"}, "its name must be"),
        ({"members": '.name = "cpu"'}, "the name 'cpu' is taken"),
    ],
)
def test_a_wrong_plugin_is_refused(plugin, settings, message):
    with pytest.raises(veery.Error, match=f"cannot load plugin '.*mine.so': .*{message}"):
        veery.load(negation(), plugins=[plugin(**settings)])


def test_only_the_given_path_is_tried(plugin, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "mine" in veery.list_backends([plugin().name])
    for path, message in [
        ("libm.so.6", "No such file"),  # The system has one of that name.
        (tmp_path, "not a file"),
        (save("text.so", b"hello" * 99), "invalid ELF header"),
    ]:
        with pytest.raises(veery.InvalidArgumentError, match=f"cannot load plugin .*{message}"):
            veery.load(negation(), plugins=[path])
