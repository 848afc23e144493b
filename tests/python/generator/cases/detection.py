"""The custom operator that ends SSD detectors."""

import numpy as np

from generator import Type, case, options

FORMS = ["fast", "several_classes", "per_class"]


def detector(g, dtype, form):
    """The operator's outputs, and how many places a detection takes in them."""
    boxes, classes = g.integer(8, 40), g.integer(2, 5)
    columns = classes + g.chance()
    kind = Type("uint8", 1 / 255) if dtype == "quint8" else Type(dtype)

    def distinct_scores():
        return kind.stored(g.random.permutation(255)[: boxes * columns].reshape(1, boxes, -1) / 255)

    inputs = [
        g.input([1, boxes, 4], dtype),
        g.input([1, boxes, columns], kind, values=distinct_scores),
        g.weights([boxes, 4], kind, (0.2, 0.8)),
    ]
    settings = {
        "num_classes": classes,
        "max_detections": g.integer(1, 10),
        "max_classes_per_detection": 2 if form == "several_classes" else 1,
        "use_regular_nms": form == "per_class",
        "detections_per_class": g.integer(1, 5),
        "nms_score_threshold": g.uniform(0, 0.95),
        "nms_iou_threshold": g.uniform(0.2, 0.8),
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 6.0},
    }
    outputs = g.op("TFLite_Detection_PostProcess", inputs, ["float32"] * 4, settings)
    return outputs, settings["max_classes_per_detection"]


@case(dtype=["float32", "quint8"], form=FORMS)
def post_process(g, dtype, form):
    (*found, count), each = detector(g, dtype, form)
    # LiteRT leaves the places after the last detection unwritten.
    places = g.op("CAST", [count], "int32")
    places = g.op("MUL", [places, g.constant([each])], settings=options("Mul"))
    for tensor, rest in zip(found, ([-1], [], []), strict=True):
        parts = [g.constant([1]), places, *([g.constant(rest)] if rest else [])]
        size = g.op("CONCATENATION", parts, settings=options("Concatenation"))
        g.output(g.op("SLICE", [tensor, g.constant(np.zeros(len(parts))), size]))
    g.output(count)
