// Remembers where a pool found its maxima, and puts values back there. All tensors are float32
// [N, H, W, C], and a position is row * width + column within the window.
#pragma once

#include "graph/op.h"
#include "ops/window.h"

namespace veery::ops {

// Some consecutive pixels of an output, and the loop over a pixel's channels, so that a backend can
// bring its own threads and vectors.
struct PixelBand {
  using Loop = void (*)(const float* first, const float* second, float position, int64_t channels,
                        float* output);
  Loop loop;
  Shape shape;  // Of the first input.
  std::array<const float*, 2> inputs;
  int64_t begin;
  int64_t end;
  float* output;  // Pixel `begin`.
};

// input, its maxima -> their positions. Of equals it takes the leftmost, then the topmost.
struct PoolPositions {
  static constexpr std::string_view kName = "pool_positions";
  std::array<int, 2> size{1, 1};
  Window window{};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
  void compute(const PixelBand& band) const;
};

// values, positions -> an image with a window for each pixel, zero but at that position.
struct Unpool {
  static constexpr std::string_view kName = "unpool";
  std::array<int, 2> size{1, 1};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
  void compute(const PixelBand& band) const;
};

}  // namespace veery::ops
