"""Look-ups by key, and text features."""

import numpy as np
from ai_edge_litert.schema_py_generated import TensorType

from generator import case, options


@case(key=["int64", "string"], filled=["once", "each_run"])
def hashtable(g, key, filled):
    value, count = "string" if key == "int64" else "int64", g.integer(1, 12)
    types = {
        "key_dtype": getattr(TensorType, key.upper()),
        "value_dtype": getattr(TensorType, value.upper()),
    }

    def handle(graph):
        settings = options("Hashtable", table_id=7, **types)
        return graph.op("HASHTABLE", [], graph.tensor("resource", [1]), settings)

    filler = g.subgraph() if filled == "once" else g
    entry = filler.weights if filled == "once" else filler.input
    filler.op(
        "HASHTABLE_IMPORT", [handle(filler), entry([count], key, (0, 9)), entry([count], value)], []
    )
    if filled == "once":
        g.op("CALL_ONCE", [], [], options("CallOnce", init_subgraph_index=filler.index))
    table, wanted = handle(g), g.input(g.shape(1, 3), key, (0, 9))
    g.output(g.op("HASHTABLE_FIND", [table, wanted, g.weights([1], value)], value))
    g.output(g.op("HASHTABLE_SIZE", [table], "int64"))


@case(dtype=["float32", "qint8", "int64", "string"])
def hashtable_lookup(g, dtype):
    keys = np.unique(g.random.randint(-9, 9, g.integer(1, 12)))
    rows = g.operand([len(keys), *([] if dtype == "string" else g.shape(0, 2))], dtype)
    tensors = [g.input([g.integer(1, 9)], "int32", (-10, 10)), g.parameter(keys), rows]
    g.steps = 0
    g.output(*g.op("HASHTABLE_LOOKUP", tensors, [rows.type, "uint8"]))


# Each range of an item's bytes takes another path through the hash.
@case(item_bytes=[(1, 3), (4, 12), (13, 28), (29, 60), (61, 124), (124, 300)])
def lsh_projection(g, item_bytes):
    count = g.integer(1, 5)
    items = g.input([count, g.integer(*item_bytes)], "uint8", (0, 255))
    weights = [g.operand([count])] if g.chance() else []
    tensors = [g.weights([g.integer(1, 4), g.integer(4, 20)]), items, *weights]
    g.output(
        g.op("LSH_PROJECTION", tensors, "int32", options("LSHProjection", type=g.integer(1, 2)))
    )


@case(dtype=["int32", "string"])
def lsh_projection_of(g, dtype):
    tensors = [g.weights([3, 8]), g.input(g.shape(1, 2), dtype)]
    g.output(g.op("LSH_PROJECTION", tensors, "int32", options("LSHProjection", type=2)))


def sentence(g, count):
    spaces = [g.pick(b" ", b"  ", b"\t", b" \n") for _ in range(count)]
    return b"".join(b"w%d" % i + space for i, space in enumerate(spaces)) + g.pick(b"", b"end")


@case(shorter_too=[False, True])
def skip_gram(g, shorter_too):
    text = g.input([1], "string", values=lambda: [sentence(g, g.integer(1, 7))])
    sizes = {"ngram_size": g.integer(1, 4), "max_skip_size": g.integer(0, 2)}
    g.output(
        g.op(
            "SKIP_GRAM",
            [text],
            "string",
            options("SkipGram", include_all_ngrams=shorter_too, **sizes),
        )
    )


@case(oracle="LiteRT loses the first word of a text that starts with one space.")
def skip_gram_after_space(g):
    text = g.input([1], "string", values=lambda: [b" " + sentence(g, g.integer(1, 7))])
    g.output(g.op("SKIP_GRAM", [text], "string", options("SkipGram", ngram_size=1)))
    return lambda: text.stored[0].split()
