#include "ops/keypoints.h"

#include <cmath>

#include "ops/checks.h"

namespace veery::ops {
namespace {

struct Peak {
  float score = 0;
  std::array<float, 2> offset{};  // x, then y.
};

// One Newton step from the middle of at(-1..1, -1..1).
template <class At>
Peak refined(const At& at) {
  constexpr float kFlat = 1e-5F;
  constexpr float kFarthest = 1.5F;
  const float middle = at(0, 0);
  const float dx = (at(1, 0) - at(-1, 0)) / 2;
  const float dy = (at(0, 1) - at(0, -1)) / 2;
  const float dxx = at(-1, 0) - 2 * middle + at(1, 0);
  const float dyy = at(0, -1) - 2 * middle + at(0, 1);
  const float dxy = (at(1, 1) - at(-1, 1) - at(1, -1) + at(-1, -1)) / 4;
  const float determinant = dxx * dyy - dxy * dxy;
  if (std::abs(determinant) < kFlat + kFlat * dxx * dyy) return {middle};
  float x = (dxy * dy - dyy * dx) / determinant;
  float y = (dxy * dx - dxx * dy) / determinant;
  const float shrink = std::min(kFarthest / std::max(std::abs(x), std::abs(y)), 1.0F);
  x *= shrink;
  y *= shrink;
  return {middle + dx * x + dy * y + (dxx * x * x + 2 * dxy * x * y + dyy * y * y) / 2, {x, y}};
}

}  // namespace

void HeatmapPeaks::check(const Operands& operands) const {
  require_counts(operands, 2, 0, 2);
  require_types(operands, std::ranges::all_of(operands.inputs, is_real) &&
                              std::ranges::all_of(operands.outputs, is_real));
}

void HeatmapPeaks::infer(const Operands& operands) const {
  const Shape& maps = operands.in(0).shape;
  require(maps.rank() == 4 && maps[1] == maps[2] && maps[1] >= 2,
          "the heat maps must be square and at least 2 by 2, not of shape {}", maps);
  require(operands.in(1).shape == Shape{maps[0], 4}, "boxes of shape {} do not fit {} heat maps",
          operands.in(1).shape, maps[0]);
  operands.out(0).shape = {maps[0], maps[3]};
  operands.out(1).shape = {maps[0], maps[3], 2};
}

void HeatmapPeaks::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const int64_t side = shape[1];
  const int64_t count = shape[3];
  const std::vector<float> maps = real_values(operands.in(0));
  const std::vector<float> boxes = real_values(operands.in(1));
  const auto mirrored = [&](int64_t i) { return i < 0 ? 1 : (i == side ? side - 2 : i); };
  std::vector<float> scores;
  std::vector<float> positions;
  for (int64_t index = 0; index < shape[0] * count; ++index) {
    const float* box = &boxes[index / count * 4];
    if (!(box[0] <= box[2] && box[1] <= box[3])) {
      fail(ErrorKind::invalid_argument, "box {} ends before it starts", index / count);
    }
    const float* map = &maps[index / count * side * side * count + index % count];
    int64_t best = 0;
    for (int64_t pixel = 1; pixel < side * side; ++pixel) {
      if (map[pixel * count] > map[best * count]) best = pixel;
    }
    const std::array place{best % side, best / side};
    const Peak peak = refined([&](int x, int y) {
      return map[(mirrored(place[1] + y) * side + mirrored(place[0] + x)) * count];
    });
    scores.push_back(peak.score);
    for (const int axis : {0, 1}) {
      const float share =
          (static_cast<float>(place[axis]) + peak.offset[axis] + 0.5F) / static_cast<float>(side);
      positions.push_back(share * (box[2 + axis] - box[axis]) + box[axis]);
    }
  }
  assign_real_values(operands.out(0), scores);
  assign_real_values(operands.out(1), positions);
}

}  // namespace veery::ops
