"""Work and memory that a model's tensors do not show still count towards its limits."""

import numpy as np
import pytest

import veery
from generator import Graph, compare, options

LIMITS = veery.Limits(max_memory=2e7, max_operations=2e8)
MANY = 20_000


def repeated(g, value, shape, dtype="float32"):
    """A large tensor from a small file."""
    return g.op("BROADCAST_TO", [g.input([], dtype, values=value), g.constant(shape)])


def long_strings(g):
    return repeated(g, b"x" * MANY, [MANY], "string")


def separate_boxes(g):
    corners = np.arange(MANY).repeat(4).reshape(-1, 4) + np.float32([0, 0, 0.5, 0.5])
    return g.input(corners.shape, values=corners)


def wide_normalization(g):
    settings = options("LocalResponseNormalization", radius=MANY, bias=1)
    return g.op("LOCAL_RESPONSE_NORMALIZATION", [repeated(g, 1, [1, 1, 1, MANY])], None, settings)


def suppression_that_keeps_all(g):
    thresholds = (g.constant(value, "float32") for value in (0.5, 0))
    inputs = [separate_boxes(g), repeated(g, 1, [MANY]), g.constant(MANY), *thresholds]
    return g.op("NON_MAX_SUPPRESSION_V4", inputs, ["int32", "int32"])[0]


def detection(g, boxes, anchors, classes):
    settings = {"max_detections": MANY, "max_classes_per_detection": 1, "num_classes": classes}
    settings |= {"nms_score_threshold": 0.0, "nms_iou_threshold": 0.5}
    settings |= {f"{name}_scale": 1.0 for name in "yxhw"}
    inputs = [repeated(g, 0, [1, boxes, 4]), repeated(g, 1, [1, boxes, classes]), anchors]
    return g.op("TFLite_Detection_PostProcess", inputs, ["float32"] * 4, settings)


def detection_that_keeps_all(g):
    return detection(g, MANY, repeated(g, 0, [MANY, 4]), 1)[0]


def many_hashes_of_many_items(g):
    inputs = [repeated(g, 1, [MANY // 32, 32]), repeated(g, 1, [MANY], "int32")]
    return g.op("LSH_PROJECTION", inputs, "int32", options("LSHProjection", type=2))


def comparison_of_long_strings(g):
    return g.op("EQUAL", [long_strings(g), long_strings(g)], "bool")


def scatter_of_empty_indices(g):
    indices, one = repeated(g, 0, [2**31 - 1, 0], "int32"), g.constant(1, "float32")
    return g.op("SPARSE_TO_DENSE", [indices, g.input([0], "int32"), one, one], "float32")


def padding_of_a_dilated_window(g):
    dilation = {"dilation_h_factor": 500, "dilation_w_factor": 500}
    settings = options("Conv2D", stride_h=1, stride_w=1, **dilation)
    inputs = [repeated(g, 1, [MANY, 1, 1, 1]), g.weights([1, 3, 3, 1]), g.weights([1])]
    return g.op("CONV_2D", inputs, settings=settings)


def hash_of_long_strings(g):
    inputs = [g.weights([1, 1]), long_strings(g)]
    return g.op("LSH_PROJECTION", inputs, "int32", options("LSHProjection", type=2))


def state_of_a_large_batch(g):
    inputs = [repeated(g, 1, [MANY, 1]), g.weights([1, 1]), g.weights([1, 500]), g.weights([1])]
    return g.op("SVDF", [*inputs, g.variable([1, 500])], settings=options("SVDF", rank=1))


def table_of_a_long_resize(g):
    inputs = [g.input([1, 1, 1, 1], "quint8"), g.constant([5_000_000, 1])]
    return g.op("RESIZE_NEAREST_NEIGHBOR", inputs)


def unique_among_distinct_values(g):
    return g.op("UNIQUE", [repeated(g, np.nan, [500_000])], ["float32", "int32"])[0]


def plane_of_a_long_transform(g):
    return g.op("RFFT2D", [g.input([2, 1]), g.constant([2, 2**20])], "complex64")


def run(build, backend="cpu"):
    g = Graph(np.random.RandomState(0))
    g.output(build(g))
    return compare.run_veery(g.content(), g.draw_calls()[:1], backend, limits=LIMITS)[0][0]


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (wide_normalization, "max_operations"),
        (suppression_that_keeps_all, "max_operations"),
        (detection_that_keeps_all, "max_operations"),
        (many_hashes_of_many_items, "max_operations"),
        (comparison_of_long_strings, "max_operations"),
        (scatter_of_empty_indices, "max_operations"),
        (padding_of_a_dilated_window, "max_operations"),
        (hash_of_long_strings, "max_memory"),
        (state_of_a_large_batch, "max_memory"),
        (table_of_a_long_resize, "max_memory"),
        (unique_among_distinct_values, "max_memory"),
        (plane_of_a_long_transform, "max_memory"),
    ],
)
def test_it_is_refused(build, limit):
    if build is padding_of_a_dilated_window and veery.cpu_tier() == "none":
        pytest.skip("only the CPU backend copies the padding")
    with pytest.raises(RuntimeError, match=f"past the limit {limit}"):
        run(build)


def test_classes_without_boxes_take_no_memory():
    found = run(lambda g: detection(g, 0, g.input([0, 4]), 2**30)[3])
    assert found.tolist() == [0]


def test_a_transposed_convolution_visits_only_the_taps_that_reach_a_pixel():
    """Trying each tap for each pixel would be 6e10 steps."""

    def build(g):
        inputs = [g.constant([1, 500, 500, 1]), repeated(g, 2, [1, 500, 500, 1])]
        settings = options("TransposeConv", padding=1, stride_h=500, stride_w=500)
        return g.op("TRANSPOSE_CONV", [*inputs, repeated(g, 3, [1, 1, 1, 1])], "float32", settings)

    np.testing.assert_array_equal(run(build, "reference"), np.full((1, 500, 500, 1), 6))
