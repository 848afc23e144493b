// 8-bit depthwise convolution (kernels/byte_depthwise.cc). It goes through the channels in chunks
// of one vector of bytes. For each, it first interleaves the input rows into words, so that a word
// holds a column of taps of one channel; a dot then takes the whole column.
//
// Interleaving works within 16-byte blocks, and gives four planes: word i of a block of plane p has
// the block's channel 4p + i. Rounding to bytes undoes that order. A last chunk of few channels
// gets a narrower share of the vector, and neighbouring pixels fill the rest.
//
// Arm's widening multiplies (kernels/arm_depthwise.h) have groups of one row, and use the planes'
// memory for a table of addresses. A tap's weights are one vector of bytes or two of int16.
#pragma once

#include "backends/cpu/kernel_table.h"

namespace veery::cpu {

constexpr int64_t kStripPixels = 32;
constexpr int64_t kMostRunColumns = kStripPixels + 8;
constexpr int64_t kPlaneVectors = kMostRunColumns + 1;

// Input columns, a stride apart: some left of the image, some inside it, and some right of it.
struct ColumnRun {
  int64_t before;
  int64_t first_inside;
  int64_t inside;
  int64_t after;
};

// Where the first output pixel finds a tap's words.
struct TapPlace {
  int32_t run;  // Counted through all groups.
  int32_t column;
};

// At most kStripPixels of one output row, or of two.
struct ByteDepthwiseArgs {
  const std::byte* const* rows;  // Pixel 0 of each, or null outside the image.
  int64_t groups;                // Of as many rows as the dot takes.
  ptrdiff_t pixel_stride;
  int64_t stride;
  uint8_t padding;
  const ColumnRun* runs;
  int64_t run_count;
  std::byte* planes;  // [group][run][4][kPlaneVectors]

  const TapPlace* taps;
  int64_t tap_count;
  // For each chunk, in fours of vectors: the initial sums, the multipliers, then [tap][output row].
  const std::byte* weights;
  int64_t weight_rows;
  int64_t channels;
  int64_t tail_width;  // The bytes per pixel of a chunk that is not full.

  Target output;
  int64_t pixels;
  int64_t output_rows;
  ptrdiff_t output_row_stride;
  OutputRange range;
};

}  // namespace veery::cpu
