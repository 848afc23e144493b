#include "ops/greedy.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "graph/checkpoint.h"
#include "graph/memory_budget.h"

namespace veery::ops {
namespace {

// Keys rise as scores fall.
uint64_t key_of(float score, int64_t index) {
  const auto bits = std::bit_cast<uint32_t>(score + 0.0F);
  const uint32_t falling = (bits >> 31) != 0 ? bits : bits ^ 0x7fffffffU;
  return uint64_t{falling} << 32 | static_cast<uint32_t>(index);
}

}  // namespace

void ByScore::add_above(float limit, const float* scores, ptrdiff_t stride, int64_t count,
                        int64_t first) {
  size_t used = keys_.size();
  MemoryBudget::require_room(2 * (used + count) * sizeof(uint64_t));  // Sorting copies them.
  keys_.resize(used + count);
  // Without a branch, which could not be predicted.
  for (int64_t i = 0; i < count; ++i) {
    keys_[used] = key_of(scores[i * stride], first + i);
    used += static_cast<size_t>(scores[i * stride] > limit);
  }
  keys_.resize(used);
}

// One pass of a counting sort, which compares nothing, leaves a few keys in each bucket.
void ByScore::spread_into_buckets() {
  uint64_t lowest = keys_[0];
  uint64_t highest = lowest;
  for (const uint64_t key : keys_) {
    lowest = std::min(lowest, key);
    highest = std::max(highest, key);
  }
  const auto bits = [](uint64_t value) { return static_cast<int>(std::bit_width(value)); };
  const int shift = std::max(bits(highest - lowest) - std::clamp(bits(keys_.size()) - 2, 1, 12), 0);
  bucket_ends_.resize(((highest - lowest) >> shift) + 1);
  for (const uint64_t key : keys_) ++bucket_ends_[(key - lowest) >> shift];
  std::exclusive_scan(bucket_ends_.begin(), bucket_ends_.end(), bucket_ends_.begin(), int64_t{0});
  std::vector<uint64_t> spread(keys_.size());
  for (const uint64_t key : keys_) spread[bucket_ends_[(key - lowest) >> shift]++] = key;
  keys_ = std::move(spread);
}

int64_t ByScore::take() {
  if (taken_ == 0) spread_into_buckets();
  if (taken_ == sorted_) {
    sorted_ = *std::ranges::upper_bound(bucket_ends_, taken_);
    std::sort(keys_.begin() + taken_, keys_.begin() + sorted_);
  }
  return static_cast<uint32_t>(keys_[taken_++]);
}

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
  checkpoint(static_cast<double>(blocks_.size()));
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
