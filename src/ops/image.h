// Pooling and resizing of [N, H, W, C] images.
#pragma once

#include "graph/op.h"
#include "ops/numerics.h"
#include "ops/window.h"

namespace veery::ops {

// Padding is not counted in an average.
struct Pool {
  static constexpr std::string_view kName = "pool";
  enum class Kind : uint8_t { max, average };
  Kind kind = Kind::max;
  std::array<int, 2> size{1, 1};
  Window window{};
  Clamp clamp{};

  // Between equal 8-bit types, LiteRT averages the stored values and rounds halves away from zero.
  // That is the nearest whole number to float(sum) times this, whose excess only breaks the ties in
  // windows of up to 3000 pixels.
  static bool averages_stored_values(const TensorType& from, const TensorType& to) {
    return from == to && from.quantized() && size_of(from.dtype) == 1;
  }
  static float stored_multiplier(int64_t count) {
    return static_cast<float>((1 + 0x1p-21) / static_cast<double>(count));
  }

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input, new height and width [2].
struct Resize {
  static constexpr std::string_view kName = "resize";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  bool bilinear = false;  // Otherwise nearest neighbour.
  bool align_corners = false;
  bool half_pixel_centers = false;

  // An output position along one axis is input[low] + (input[high] - input[low]) * weight.
  struct Sample {
    int64_t low = 0;
    int64_t high = 0;
    float weight = 0;
  };
  Sample sample(int64_t index, int64_t input_size, int64_t output_size) const;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
