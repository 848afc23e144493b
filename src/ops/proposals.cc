#include "ops/proposals.h"

#include <cmath>

#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/greedy.h"
#include "ops/positions.h"

namespace veery::ops {
namespace {

// Never a denormal, which would count as zero during a run.
float next_above(float value) {
  using Limits = std::numeric_limits<float>;
  return value == 0 ? Limits::min() : std::nextafter(value, Limits::infinity());
}

void check_decoding(const BoxDecoding& decoding) {
  for (const float weight : decoding.weights) {
    require(weight > 0, "the weight of a delta cannot be {}", weight);
  }
  require(!std::isnan(decoding.most_growth), "the cap on growth is not a number");
}

void check_box(const BoxDecoding& decoding, const Box& box) {
  if (!decoding.strict || (box[0] <= box[2] && box[1] <= box[3])) return;
  fail(ErrorKind::invalid_argument, "the box from ({}, {}) to ({}, {}) is reversed", box[0], box[1],
       box[2], box[3]);
}

Box decode(const BoxDecoding& decoding, const Box& box, const float* deltas, const float* image) {
  Box result{};
  for (const int axis : {0, 1}) {
    const float side = box[2 + axis] - box[axis] + decoding.extra;
    const float center = box[axis] + side / 2 + deltas[axis] / decoding.weights[axis] * side;
    const float growth =
        std::min(deltas[2 + axis] / decoding.weights[2 + axis], decoding.most_growth);
    const float half = std::exp(growth) * side / 2;
    const auto inside = [last = image[1 - axis] - decoding.extra](float position) {
      const float positive = position < 0 ? 0 : position;
      return last < positive ? last : positive;
    };
    result[axis] = inside(center - half);
    result[2 + axis] = inside(center + half - (decoding.removes_extra ? decoding.extra : 0));
  }
  return result;
}

Box four_at(const Elements& elements, int64_t row) {
  Box values{};
  for (int i = 0; i < 4; ++i) values[i] = static_cast<float>(elements.real(4 * row + i));
  return values;
}

TensorView row_of(const TensorView& matrix, int64_t row) {
  return {matrix.type,
          {matrix.shape[1]},
          matrix.bytes() + row * matrix.shape[1] * element_size(matrix)};
}

int64_t limited(int64_t count, int limit) { return limit > 0 && limit < count ? limit : count; }

}  // namespace

void BoxTransform::check(const Operands& operands) const {
  require_counts(operands, 3, 1);
  require_indices(operands, 1U << 3);
  require_types(operands,
                std::ranges::all_of(operands.inputs.first(3), is_real) && is_real(operands.out()));
  check_decoding(decoding);
  require(input_scale > 0, "the scale cannot be {}", input_scale);
}

void BoxTransform::infer(const Operands& operands) const {
  const Shape& boxes = operands.in(0).shape;
  const Shape& deltas = operands.in(1).shape;
  const Shape& sizes = operands.in(2).shape;
  require(boxes.rank() == 2 && boxes[1] == 4, "the boxes must have shape [n, 4], not {}", boxes);
  require(deltas.rank() == 2 && deltas[0] == boxes[0] && deltas[1] % 4 == 0,
          "the deltas must have shape [{}, 4 * classes], not {}", boxes[0], deltas);
  require(sizes.rank() == 2 && sizes[0] > 0 && sizes[1] == 2,
          "the image sizes must have shape [images, 2], not {}", sizes);
  require(!operands.has(3) || operands.in(3).shape == Shape{boxes[0]},
          "each of {} boxes needs the index of its image", boxes[0]);
  operands.out().shape = deltas;
}

void BoxTransform::evaluate(const Operands& operands) const {
  const Elements boxes(operands.in(0));
  const std::vector<float> sizes = real_values(operands.in(2));
  const Shape& shape = operands.out().shape;
  std::vector<float> values(shape[0] > 0 ? shape[1] : 0);
  for (int64_t row = 0; row < shape[0]; ++row) {
    const int64_t image =
        operands.has(3) ? Indices(operands.in(3)).within(row, std::ssize(sizes) / 2) : 0;
    Box box = four_at(boxes, row);
    check_box(decoding, box);
    for (float& corner : box) corner /= input_scale;
    read_real_values(row_of(operands.in(1), row), values);
    for (int64_t at = 0; at < shape[1]; at += 4) {
      const Box moved = decode(decoding, box, &values[at], &sizes[2 * image]);
      for (int i = 0; i < 4; ++i) values[at + i] = moved[i] * output_scale;
    }
    assign_real_values(row_of(operands.out(), row), values);
  }
}

void Proposals::check(const Operands& operands) const {
  require_counts(operands, 4, 0, 4);
  const DType count = operands.out(3).dtype();
  require_types(operands, std::ranges::all_of(operands.inputs, is_real) &&
                              is_real(operands.out(0)) && is_real(operands.out(1)) &&
                              operands.out(2).dtype() == DType::int32 &&
                              (count == DType::int32 || count == DType::uint32));
  check_decoding(decoding);
  require(stride[0] > 0 && stride[1] > 0 && std::isfinite(stride[0] + stride[1]),
          "the anchors cannot be {} by {} apart", stride[0], stride[1]);
  require(overlap_limit >= 0, "the overlap threshold cannot be {}", overlap_limit);
  require(least_side >= 0, "the least size cannot be {}", least_side);
}

void Proposals::infer(const Operands& operands) const {
  require_rank(operands.in(0), 4, "the scores");
  const Shape& scores = operands.in(0).shape;
  const auto require_shape = [&](size_t input, const Shape& shape, std::string_view what) {
    require(operands.in(input).shape == shape, "{} must have shape {}, not {}", what, shape,
            operands.in(input).shape);
  };
  require_shape(1, {scores[0], scores[1], scores[2], 4 * scores[3]}, "the deltas");
  require_shape(2, {scores[3], 4}, "the anchors");
  require_shape(3, {scores[0], 2}, "the image sizes");
  const int64_t places =
      scores[0] * limited(limited(scores.product(1, 4), most_candidates), most_kept);
  operands.out(0).shape = operands.out(2).shape = {places};
  operands.out(1).shape = {places, 4};
  operands.out(3).shape = {1};
}

void Proposals::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const int64_t count = shape.product(1, 4);
  const std::vector<float> scores = real_values(operands.in(0));
  const std::vector<float> sizes = real_values(operands.in(3));
  const Elements deltas(operands.in(1));
  const Elements anchors(operands.in(2));
  for (int64_t i = 0; i < shape[3]; ++i) check_box(decoding, four_at(anchors, i));
  const float overlap = drops_equal ? -next_above(-overlap_limit) : overlap_limit;
  const float least = drops_equal ? next_above(least_side) : least_side;

  const auto box_of = [&](int64_t image, int64_t index) {
    Box anchor = four_at(anchors, index % shape[3]);
    const int64_t row = index / shape[3] / shape[2];
    const int64_t column = index / shape[3] % shape[2];
    for (const int corner : {0, 2}) {
      anchor[corner] += static_cast<float>(column) * stride[1];
      anchor[corner + 1] += static_cast<float>(row) * stride[0];
    }
    return decode(decoding, anchor, four_at(deltas, image * count + index).data(),
                  &sizes[2 * image]);
  };
  const auto fits = [&](const Box& box, int64_t image, int axis) {
    const float side = box[2 + axis] - box[axis] + decoding.extra;
    return (sizes_intersections || side >= least) &&
           box[axis] + side / 2 < sizes[2 * image + 1 - axis];
  };

  const std::span images = operands.out(2).as<int32_t>();
  std::ranges::fill(images, 0);
  std::vector<float> kept_scores(images.size());
  std::vector<float> kept_boxes(4 * images.size());
  int64_t used = 0;
  for (int64_t image = 0; image < shape[0]; ++image) {
    ByScore order;
    order.add_above(score_limit, scores.data() + image * count, 1, count, 0);
    KeptBoxes kept(decoding.extra);
    while (!order.empty() && order.taken() < limited(count, most_candidates) &&
           kept.size() < limited(count, most_kept)) {
      const int64_t index = order.take();
      const Box box = box_of(image, index);
      if (!fits(box, image, 0) || !fits(box, image, 1)) continue;
      if (kept.hide(box, overlap, sizes_intersections ? least : 0)) continue;
      kept.add(box);
      kept_scores[used] = scores[image * count + index];
      std::ranges::copy(box, &kept_boxes[4 * used]);
      images[used++] = static_cast<int32_t>(image);
    }
  }
  assign_real_values(operands.out(0), kept_scores);
  assign_real_values(operands.out(1), kept_boxes);
  Elements(operands.out(3)).set_integer(0, used);
}

}  // namespace veery::ops
