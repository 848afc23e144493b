"""Compute Library's operations that TFLite lacks, each against its definition written in numpy."""

import itertools
import math

import numpy as np
import pytest

import veery
from veery import GraphBuilder, Quantized

BYTES, SIGNED = Quantized(np.uint8, 1 / 32, 120), Quantized(np.int8, 1 / 40, -7)
CORNERS = Quantized(np.uint16, 0.125)
TYPES = pytest.mark.parametrize(
    "kind", [np.float32, np.float16, BYTES, SIGNED], ids=["f32", "f16", "u8", "i8"]
)
LAYOUTS = pytest.mark.parametrize("layout", ["nhwc", "nchw"])


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


@pytest.fixture(params=["cpu", "reference"])
def run(request):
    def run(operation, *operands, **attributes):
        """Each operand is its stored values and its type."""
        g = GraphBuilder()
        inputs = [g.input(f"x{i}", x.shape, kind) for i, (x, kind) in enumerate(operands)]
        model = g.build(g.apply_all(operation, *inputs, **attributes))
        return veery.load(model, backends=[request.param], threads=2)(*(x for x, _ in operands))

    return run


def store(real, kind):
    if not isinstance(kind, Quantized):
        return np.asarray(real).astype(kind)
    limits = np.iinfo(kind.dtype)
    steps = np.trunc(real / kind.scale + np.copysign(0.5, real)) + kind.zero_point
    return np.clip(steps, limits.min, limits.max).astype(kind.dtype)


def operand(real, kind=np.float32):
    """The operand, and the real values that it holds."""
    stored = store(real, kind)
    held = stored.astype(float)
    return (stored, kind), (held - kind.zero_point) * kind.scale if isinstance(
        kind, Quantized
    ) else held


def check(result, real, kind=np.float32):
    assert result.shape == real.shape
    if isinstance(kind, Quantized):
        # Only a value at a tie, to float32's precision, may round either way.
        assert result.dtype == kind.dtype
        assert np.all(result >= store(real - 2e-3 * kind.scale, kind))
        assert np.all(result <= store(real + 2e-3 * kind.scale, kind))
    else:
        np.testing.assert_allclose(
            result, real, rtol=1e-3 if kind == np.float16 else 1e-5, atol=2e-5
        )


def laid_out(nchw, layout):
    return nchw.transpose(0, 2, 3, 1) if layout == "nhwc" else nchw


def image_operand(real, kind, layout):
    (stored, _), held = operand(real, kind)
    return (laid_out(stored, layout), kind), held


def random_boxes(random, count, width, height):
    corners = np.sort(random.uniform(0, [width, height], (count, 2, 2)), axis=1)
    return corners.reshape(count, 4)


def overlap(a, b, extra=0):
    sides = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]) + extra, 0)
    union = sum(np.prod(box[2:] - box[:2] + extra) for box in (a, b)) - sides.prod()
    return (sides.prod() / union if sides.prod() > 0 else 0), sides.min()


@TYPES
@LAYOUTS
def test_channel_shuffle(run, random, kind, layout):
    groups, members = int(random.choice([2, 3, 4, 8])), int(random.integers(2, 70))
    x, real = image_operand(random.normal(size=(2, groups * members, 5, 7)), kind, layout)
    expected = np.empty_like(real)
    for g, k in itertools.product(range(groups), range(members)):
        expected[:, k * groups + g] = real[:, g * members + k]
    check(run("channel_shuffle", x, groups=groups, layout=layout), laid_out(expected, layout), kind)


@TYPES
@LAYOUTS
def test_reorg(run, random, kind, layout):
    s, channels = map(int, random.integers(1, [4, 20]))
    x, real = image_operand(random.normal(size=(2, channels, 3 * s, 5 * s)), kind, layout)
    expected = np.concatenate([real[:, :, i::s, j::s] for i in range(s) for j in range(s)], 1)
    check(run("reorg", x, stride=s, layout=layout), laid_out(expected, layout), kind)


@TYPES
@LAYOUTS
@pytest.mark.parametrize("channels", [3, 19])
def test_normalize_planar_yuv(run, random, kind, layout, channels):
    height, width = random.integers(1, 20, 2)
    x, real = image_operand(random.normal(size=(2, channels, height, width)), kind, layout)
    mean, real_mean = operand(random.normal(size=channels), kind)
    deviation, real_deviation = operand(random.uniform(0.5, 2, channels), kind)
    expected = (real - real_mean[:, None, None]) / real_deviation[:, None, None]
    result = run("normalize_planar_yuv", x, mean, deviation, layout=layout)
    check(result, laid_out(expected, layout), kind)


@TYPES
@LAYOUTS
@pytest.mark.parametrize("activation", [None, "relu"])
def test_yolo(run, random, kind, layout, activation):
    classes = int(random.integers(1, 30))
    x, real = image_operand(random.normal(size=(2, 3 * (classes + 5), 4, 5)), kind, layout)
    expected = np.maximum(real, 0) if activation else 1 / (1 + np.exp(-real))
    for size in (2, 3):
        expected[:, size :: classes + 5] = real[:, size :: classes + 5]
    result = run("yolo", x, classes=classes, activation=activation, layout=layout)
    check(result, laid_out(expected, layout), kind)


@LAYOUTS
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"max_sizes": [40, 55], "clip": True, "variances": [0.1, 0.1, 0.2, 0.2]},
        {"flip": False, "steps": (8, 6), "offset": 0.25},
        {"image_size": (50, 70), "steps": (0, 6)},
    ],
)
def test_priorbox(run, layout, given):
    image_height, image_width = given.get("image_size", (60, 90))
    steps = given.get("steps", (0, 0))
    step_y, step_x = steps if all(steps) else (image_height / 3, image_width / 4)
    ratios = [2, 0.5, 3, 1 / 3] if given.get("flip", True) else [2, 3, 0.5]
    boxes = []
    for y, x, (i, side) in itertools.product(range(3), range(4), enumerate([20, 31])):
        center = (np.array([x, y]) + given.get("offset", 0.5)) * [step_x, step_y]
        sizes = [[side, side]]
        sizes += [[math.sqrt(side * most)] * 2 for most in given.get("max_sizes", [])[i : i + 1]]
        sizes += [[side * ratio**0.5, side / ratio**0.5] for ratio in ratios]
        boxes += [[center - size / 2, center + size / 2] for size in np.array(sizes)]
    boxes = (np.array(boxes) / [image_width, image_height]).ravel()
    boxes = np.clip(boxes, 0, 1) if given.get("clip") else boxes
    inputs = [
        image_operand(np.zeros(s), np.float32, layout)[0] for s in [(1, 8, 3, 4), (1, 3, 60, 90)]
    ]
    result = run(
        "priorbox",
        *inputs,
        min_sizes=[20, 31],
        aspect_ratios=[2, 1, 2, 3, 0.5],
        layout=layout,
        **given,
    )
    check(result, np.stack([boxes, np.resize(given.get("variances", 0.1), boxes.size)]))


def detection_output(locations, confidences, priors, classes, keep_top_k, nms_threshold, **given):
    boxes, variances = priors.reshape(2, -1, 1, 4)
    sizes, rows = boxes[..., 2:] - boxes[..., :2], []
    for image, scores in enumerate(confidences.reshape(len(locations), -1, classes)):
        d = locations[image].reshape(len(boxes), -1, 4)
        d = d if given.get("variance_encoded_in_target") else d * variances
        center, half = boxes[..., :2] + sizes * (0.5 + d[..., :2]), sizes * np.exp(d[..., 2:]) / 2
        decoded = {
            "corner": boxes + d,
            "corner_size": boxes + d * np.tile(sizes, 2),
            "center_size": np.concatenate([center - half, center + half], -1),
        }[given["code_type"]]
        found = []
        for label in set(range(classes)) - {given.get("background_label_id")}:
            order = np.argsort(-scores[:, label], kind="stable")
            order = order[scores[order, label] > given.get("confidence_threshold", -np.inf)]
            limit, kept = nms_threshold, []
            for prior in order[: given.get("top_k")]:
                box = decoded[prior, label % decoded.shape[1]]
                if all(overlap(box, other)[0] <= limit for other in kept):
                    kept.append(box)
                    found.append([image, label, scores[prior, label], *box])
                    limit *= given.get("eta", 1) if limit > 0.5 else 1
        best = sorted(found, key=lambda row: (-row[2], row[1]))[:keep_top_k]
        rows += sorted(best, key=lambda row: row[1])
    return np.array(rows + [[-1, 0, 0, 0, 0, 0, 0]] * (len(locations) * keep_top_k - len(rows)))


@pytest.mark.parametrize("code_type", ["corner", "corner_size", "center_size"])
@pytest.mark.parametrize(
    "given",
    [
        {"keep_top_k": 25, "nms_threshold": 0.2},
        {
            "keep_top_k": 90,
            "nms_threshold": 0.3,
            "background_label_id": 0,
            "top_k": 12,
            "share_location": False,
        },
        {
            "keep_top_k": 60,
            "nms_threshold": 0.7,
            "eta": 0.8,
            "confidence_threshold": 0.5,
            "variance_encoded_in_target": True,
        },
    ],
)
def test_detection_output(run, random, code_type, given):
    count, classes = 30, 4
    per_prior = 4 if given.get("share_location", True) else 4 * classes
    priors = [random_boxes(random, count, 1, 1).ravel(), random.uniform(0.1, 0.9, 4 * count)]
    operands, reals = zip(
        operand(random.normal(0, 0.1, (2, count * per_prior))),
        operand(random.integers(0, 32, (2, count * classes)) / 32),  # With ties.
        operand(np.array(priors)),
        strict=True,
    )
    given = {"classes": classes, "code_type": code_type, **given}
    check(run("detection_output", *operands, **given), detection_output(*reals, **given))


def transform_boxes(boxes, deltas, image_size, scale=1, weights=1, **given):
    boxes = boxes[:, None] / scale
    d = deltas.reshape(len(boxes), -1, 4) / weights
    size = boxes[..., 2:] - boxes[..., :2] + 1
    center = boxes[..., :2] + size / 2 + d[..., :2] * size
    size = size * np.exp(np.minimum(d[..., 2:], given.get("clip", math.log(1000 / 16))))
    ends = center + size / 2 - given.get("correct_transform_coords", 0)
    last = np.tile(np.floor(np.array(image_size[::-1]) / scale + 0.5) - 1, 2)
    result = np.clip(np.concatenate([center - size / 2, ends], -1), 0, last)
    return result.reshape(deltas.shape) * (scale if given.get("apply_scale") else 1)


@pytest.mark.parametrize("kinds", [(np.float32,) * 2, (np.float16,) * 2, (CORNERS, BYTES)])
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"scale": 1.7, "weights": (10, 10, 5, 4), "correct_transform_coords": True},
        {"scale": 2, "apply_scale": True, "clip": 0.3},
    ],
)
def test_bounding_box_transform(run, random, kinds, given):
    boxes, real_boxes = operand(random_boxes(random, 20, 60, 45), kinds[0])
    deltas, real_deltas = operand(random.normal(0, 0.5, (20, 12)), kinds[1])
    result = run("bounding_box_transform", boxes, deltas, image_size=(45, 60), **given)
    check(result, transform_boxes(real_boxes, real_deltas, (45, 60), **given), kinds[0])


def roi_align(x, images, boxes, size, scale, ratio):
    def samples(start, end, cells, cell, extent):
        step = max(end - start, 1) / cells
        first, last = np.clip([start + cell * step, start + (cell + 1) * step], 0, extent)
        count = ratio or math.ceil(step)
        return [
            min(first + (i + 0.5) * step / count, extent - 1) for i in range(count) if last > first
        ]

    def bilinear(image, y, x):
        near = image[:, int(y) : int(y) + 2, int(x) : int(x) + 2]
        return near @ [1 - x % 1, x % 1] @ [1 - y % 1, y % 1]

    padded = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)], "edge")
    result = np.zeros((len(boxes), x.shape[1], *size))
    for n, (x1, y1, x2, y2) in enumerate(boxes * scale):
        for i, j in np.ndindex(size):
            ys, xs = (
                samples(y1, y2, size[0], i, x.shape[2]),
                samples(x1, x2, size[1], j, x.shape[3]),
            )
            if points := [bilinear(padded[images[n]], *at) for at in itertools.product(ys, xs)]:
                result[n, :, i, j] = np.mean(points, 0)
    return result


@TYPES
@LAYOUTS
@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align(run, random, kind, layout, ratio):
    x, real = image_operand(random.normal(size=(2, random.integers(1, 80), 9, 12)), kind, layout)
    box_kind = CORNERS if isinstance(kind, Quantized) else kind
    boxes = np.vstack([random_boxes(random, 4, 40, 30) - 5, [[3, 3, 3, 3], [0, 0, 24, 18]]])
    (boxes, _), real_boxes = operand(boxes, box_kind)
    images = random.integers(0, 2, len(boxes))
    rois = np.column_stack([images, boxes]).astype(boxes.dtype), box_kind
    result = run(
        "roi_align", x, rois, size=(2, 3), spatial_scale=0.5, sampling_ratio=ratio, layout=layout
    )
    check(result, laid_out(roi_align(real, images, real_boxes, (2, 3), 0.5, ratio), layout), kind)


def test_roi_align_survives_any_box(run):
    x, _ = operand(np.ones((1, 4, 4, 2)))
    rois, _ = operand([[0, -1e30, 0, 1e30, 3e38], [0, np.nan, 0, 2, 2], [0, 0, -np.inf, np.inf, 2]])
    np.testing.assert_allclose(run("roi_align", x, rois, size=1).mean((1, 2, 3)), [1, 0, 0])
    for image in (-1, 1, np.nan):
        with pytest.raises(veery.InvalidArgumentError, match=r"roi_align.*box 0 is of image"):
            run("roi_align", x, operand([[image, 0, 0, 1, 1]])[0], size=1)
    assert run("roi_align", x, operand(np.zeros((0, 5)))[0], size=3).shape == (0, 3, 3, 2)


@pytest.mark.parametrize("kinds", [(np.float32,) * 3, (BYTES, SIGNED, Quantized(np.int16, 0.125))])
@pytest.mark.parametrize(
    ("most", "min_size", "of_intersections"), [(10, 0, False), (300, 4, False), (300, 1, True)]
)
def test_generate_proposals(run, random, kinds, most, min_size, of_intersections):
    scores, real_scores = operand(random.normal(size=(5, 6, 3)), kinds[0])
    deltas, real_deltas = operand(random.normal(0, 0.3, (5, 6, 12)), kinds[1])
    anchors, real_anchors = operand(
        np.array([[-4, -2, 4, 2], [-9, -8, 9, 8], [-3, -7, 3, 7]]), kinds[2]
    )
    shifted = [
        anchor + 4 * np.array([x, y, x, y]) for y, x in np.ndindex(5, 6) for anchor in real_anchors
    ]
    boxes = transform_boxes(np.array(shifted), real_deltas.reshape(-1, 4), (20, 24))
    real_scores, kept = real_scores.ravel(), []
    for i in np.argsort(-real_scores, kind="stable")[: np.sum(real_scores > 0)]:
        shared = [overlap(boxes[i], boxes[other], 1) for other in kept]
        sides = (
            [side for _, side in shared] if of_intersections else boxes[i, 2:] - boxes[i, :2] + 1
        )
        if all(share <= 0.4 for share, _ in shared) and all(side >= 2 * min_size for side in sides):
            kept.append(i)
    kept, places = kept[:most], min(most, 80)
    found, found_scores, count = run(
        "generate_proposals", scores, deltas, anchors, image_size=(20, 24), spatial_scale=0.25,
        pre_nms_top_n=80, post_nms_top_n=most, nms_threshold=0.4, min_size=min_size, image_scale=2,
        min_size_of_intersections=of_intersections,
    )  # fmt: skip
    assert (count.dtype, list(count)) == (np.uint32, [len(kept)])
    spare = (0, places - len(kept))
    check(found, np.pad(boxes[kept], [spare, (1, 0)]), CORNERS if kinds[0] == BYTES else np.float32)
    check(found_scores, np.pad(real_scores[kept], spare), kinds[0])


def convolve(x, weights, stride=1, dilation=1, padding=(0, 0, 0, 0), groups=1):
    x = np.pad(x, [(0, 0), padding[:2], padding[2:], (0, 0)])
    reach = [(taps - 1) * dilation + 1 for taps in weights.shape[1:3]]
    windows = np.lib.stride_tricks.sliding_window_view(x, reach, (1, 2))
    windows = windows[:, ::stride, ::stride, :, ::dilation, ::dilation]
    parts = zip(np.split(windows, groups, 3), np.split(weights, groups), strict=True)
    return np.concatenate([np.einsum("nyxcij,oijc->nyxo", *part) for part in parts], 3)


def kernels(network, *inputs):
    return [step.kernel for step in network.profile(*inputs) if step.operators]


ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "tanh": np.tanh,
    "leaky_relu": lambda x: np.where(x < 0, 0.1 * x, x),
}


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("last", ACTIVATIONS)
@pytest.mark.parametrize("first", ACTIVATIONS)
def test_post_operations_join_the_convolution(size, first, last):
    random = np.random.default_rng(0)
    shapes = [(1, 9, 8, 10), (24, size, size, 10), (24,), (1, 10 - size, 9 - size, 24)]
    x, weights, bias, addend = (random.normal(size=shape).astype(np.float32) for shape in shapes)
    g = GraphBuilder()
    inputs = g.input("x", x.shape), weights, bias, g.input("addend", addend.shape)
    y = g.apply("fused_conv", *inputs, activation=first, final_activation=last, method="direct")
    network = veery.load(g.build(y), backends=["cpu"])
    check(
        network(x, addend),
        ACTIVATIONS[last](ACTIVATIONS[first](convolve(x, weights.astype(float)) + bias) + addend),
    )
    (kernel,) = kernels(network, x, addend)
    assert "add" in kernel
    assert ">" not in kernel, "it is a chain of stages"


@pytest.mark.parametrize("method", ["default", "gemm", "direct", "winograd"])
@pytest.mark.parametrize("kind", [np.float32, BYTES, SIGNED, Quantized(np.int16, 1 / 4096)])
@pytest.mark.parametrize(
    ("taps", "window"),
    [
        ((3, 3), {"padding": (1, 1, 1, 1)}),
        ((3, 3), {"stride": 2, "padding": (0, 4, 5, 1)}),
        ((2, 4), {"dilation": 2, "groups": 2, "padding": (1, 0, 2, 3)}),
    ],
)
def test_methods_agree(random, method, kind, taps, window):
    channels, outputs = 2 * random.integers(2, 20, 2)
    x, real = operand(random.normal(size=(2, *random.integers(7, 30, 2), channels)), kind)
    weight_kind = Quantized(np.int8, 1 / 512) if isinstance(kind, Quantized) else kind
    shape = (outputs, *taps, channels // window.get("groups", 1))
    weights, real_weights = operand(random.normal(0, 0.05, shape), weight_kind)
    g = GraphBuilder()
    y = g.conv(g.input("x", x[0].shape, kind), g.constant(*weights), method=method, **window)
    network = veery.load(g.build(y), backends=["cpu"], threads=2)
    check(network(x[0]), convolve(real, real_weights, **window), kind)
    names = " ".join(kernels(network, x[0]))
    assert ("patches" in names) == (method == "gemm")
    if method in ("gemm", "direct"):
        assert "winograd" not in names
    if method == "winograd" and kind == np.float32:
        assert ("winograd" in names) == (list(window) == ["padding"])


@pytest.mark.parametrize(("side", "channels", "usual"), [(56, 64, "winograd"), (2, 256, "conv")])
def test_a_hint_overrules_the_cost_model(side, channels, usual):
    def kernel(method, stride=1):
        g = GraphBuilder()
        weights = np.ones((channels, 3, 3, channels), np.float32)
        y = g.conv(g.input("x", x.shape), weights, padding="same", stride=stride, method=method)
        return " > ".join(kernels(veery.load(g.build(y), backends=["cpu"]), x))

    x = np.ones((1, side, side, channels), np.float32)
    assert kernel("default").startswith(usual)
    assert kernel("winograd").startswith("winograd")
    assert (kernel("direct"), kernel("gemm")) == ("conv", "patches > gemm")
    assert kernel("winograd", stride=2) == kernel("default", stride=2) == "conv"
