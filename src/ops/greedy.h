// The two halves of greedy suppression over thousands of boxes: taking them by falling score, and
// testing each against all that are kept.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace veery::ops {

using Box = std::array<float, 4>;  // x1, y1, x2, y2.

// Gives indices by falling score, and the lowest of equals first. It sorts only as far as is asked.
class ByScore {
 public:
  // Adds those above `limit`, as indices first, first + 1 and so on.
  void add_above(float limit, const float* scores, ptrdiff_t stride, int64_t count, int64_t first);

  bool empty() const { return taken_ == std::ssize(keys_); }
  int64_t taken() const { return taken_; }
  int64_t take();  // Nothing may be added afterwards.

 private:
  void spread_into_buckets();

  std::vector<uint64_t> keys_;
  std::vector<int64_t> bucket_ends_;
  int64_t taken_ = 0;
  int64_t sorted_ = 0;
};

class KeptBoxes {
 public:
  // A side is x2 - x1 + `extra`.
  explicit KeptBoxes(float extra) : extra_(extra) {}

  int64_t size() const { return size_; }
  void add(const Box& box);
  // Whether the intersection over union with some kept box is above `limit`, or its intersection
  // with one has a side under `least_side`. Boxes without area overlap nothing.
  bool hide(const Box& box, float limit, float least_side = 0) const;

 private:
  static constexpr int kLanes = 8;
  struct Block {
    std::array<std::array<float, kLanes>, 4> corners;
    std::array<float, kLanes> areas;
  };
  float area(const Box& box) const {
    return (box[2] - box[0] + extra_) * (box[3] - box[1] + extra_);
  }

  float extra_;
  int64_t size_ = 0;
  std::vector<Block> blocks_;
};

}  // namespace veery::ops
