#include "ops/greedy.h"

namespace veery::ops {

void KeptBoxes::add(const Box& box) {
  const auto lane = size_++ % kLanes;
  Block& block = lane == 0 ? blocks_.emplace_back() : blocks_.back();
  // Unused lanes repeat the last box, so that every block is whole.
  for (int i = 0; i < 4; ++i) {
    std::fill(block.corners[i].begin() + lane, block.corners[i].end(), box[i]);
  }
  std::fill(block.areas.begin() + lane, block.areas.end(), area(box));
}

bool KeptBoxes::hide(const Box& box, float limit, float least_side) const {
  const auto [x1, y1, x2, y2] = box;
  const float own_area = area(box);
  // By value and without a branch, so that the lanes become vectors.
  const auto larger = [](float a, float b) { return a > b ? a : b; };
  const auto smaller = [](float a, float b) { return a < b ? a : b; };
  for (const Block& block : blocks_) {
    int hidden = 0;
    for (int i = 0; i < kLanes; ++i) {
      const float width =
          smaller(block.corners[2][i], x2) - larger(block.corners[0][i], x1) + extra_;
      const float height =
          smaller(block.corners[3][i], y2) - larger(block.corners[1][i], y1) + extra_;
      const float side = smaller(width, height);
      const float shared = width * height;
      const float overlap = shared / (block.areas[i] + own_area - shared);
      hidden |= (static_cast<int>(side > 0) & static_cast<int>(overlap > limit)) |
                (static_cast<int>(least_side > 0) & static_cast<int>(side < least_side)) |
                static_cast<int>(limit < 0);
    }
    if (hidden != 0) return true;
  }
  return false;
}

}  // namespace veery::ops
