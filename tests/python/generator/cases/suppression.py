"""Non-maximum suppression."""

import numpy as np

from generator import case


@case(op=["NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"])
def suppress(g, op):
    count = g.pick(0, 1, 5, 40, 200)
    tensors = [
        g.input([count, 4], within=(0, 1)),
        g.input([count], within=(0, 1)),
        g.parameter(g.integer(0, 12)),
        g.parameter(g.pick(0, 0.3, 0.6, 1), "float32"),
        g.parameter(g.pick(-1, 0.2, 0.7), "float32"),
    ]
    soft = op.endswith("5")
    tensors += [g.parameter(g.pick(0, 0.1, 0.5), "float32")] * soft
    g.output(*g.op(op, tensors, ["int32", *["float32"] * soft, "int32"]))


@case(
    oracle="LiteRT keeps an empty box over and over, and leaves equal scores in no set order."
    " Veery keeps a box once and prefers the first, as TensorFlow does."
)
def empty_boxes_and_ties(g):
    count = g.integer(2, 20)
    scores = g.input([count], values=lambda: g.random.randint(1, 4, count))
    limits = [g.constant(count), g.constant(0.5, "float32"), g.constant(0, "float32")]
    boxes = g.input([count, 4], values=np.zeros((count, 4)))
    g.output(*g.op("NON_MAX_SUPPRESSION_V4", [boxes, scores, *limits], ["int32", "int32"]))
    return lambda: (np.argsort(-scores.real, kind="stable"), count)
