// A compiled partition, as the host writes it and the DSP reads it. The host has worked out all
// that needs a division or a float. Quantized tensors are dense and uint8; sizes are in bytes.
#pragma once

#include "backends/hexagon/dsp/protocol.h"

namespace veery::hexagon {

// A tensor or a table. Each starts at a multiple of kVectorBytes, and a whole vector may be loaded
// from any of its bytes.
struct Place {
  uint32_t in_arena;
  Address address;  // Or the offset in the arena.
};

struct Ref {
  uint32_t place;
  uint32_t offset;
};

template <class T>
struct List {
  Ref first;
  int32_t count;
};

enum class Kernel : uint32_t {
  product,
  depthwise,
  add_bias,
  pool,
  binary,
  look_up,
  dequantize,
  softmax,
  copy,
};

// An operand that a kernel does not use is zero.
struct Command {
  Kernel kernel;
  Ref arguments;  // The struct below that has the kernel's name.
  Ref input;
  Ref second;  // Weights, a bias or another input.
  Ref table;
  Ref scratch;
  Ref output;
};

struct Port {
  Ref tensor;
  uint32_t bytes;
};

// Its places follow it.
struct Partition {
  List<Port> inputs;
  List<Command> commands;
  List<Port> outputs;
};

// Multiplies an integer by a real number, and leaves 16 bits after the point: the integer is
// clamped to `limit`, shifted left, and multiplied by mantissa / 2^31.
struct Scale {
  int32_t limit;
  int32_t shift;
  int32_t mantissa;
};

// How a scaled value becomes a byte. Halves round up.
struct Rounding {
  int32_t zero_point;
  int32_t lowest;
  int32_t highest;
};

// What the output channels in the lanes of one vector of sums need.
struct Lanes {
  int32_t channel[kWordLanes];  // In a lane without one, any valid index.
  int32_t start[kWordLanes];    // The bias, less all that the input's zero point adds.
  int32_t minus_weight_zero[kWordLanes];
  int32_t limit[kWordLanes];  // These three are a Scale.
  int32_t shift[kWordLanes];
  int32_t mantissa[kWordLanes];
};

// Where the windows lie in an input that has been padded.
struct Windows {
  int32_t images;
  int32_t rows;
  int32_t columns;
  int32_t image_stride;
  int32_t row_stride;
  int32_t column_stride;
  List<int32_t> taps;  // Offsets from a window's corner.
};

// The table holds Lanes. For each group, the weights are in panels of up to kPanelChannels output
// channels: [depth / 4][vectors][kWordLanes][4], with the depth padded to kDepthStep by zeros.
struct Product {
  static constexpr int32_t kPanelChannels = kVectorBytes;
  static constexpr int32_t kDepthStep = 8;
  static constexpr int32_t kTilePixels = 4;
  Windows windows;
  int32_t run;  // What each tap reads.
  int32_t groups;
  int32_t group_inputs;
  int32_t group_outputs;
  // Between the kTilePixels windows that are gathered in the scratch; zero to read them in place.
  int32_t patch_stride;
  Rounding rounding;
};

// Each window gives `width` outputs: one pixel, or as many as fit a vector. For each vector of
// them, the table holds four Lanes, and the weights are int16: [taps][even, odd outputs][64].
struct Depthwise {
  Windows windows;
  int32_t width;
  int32_t output_row;
  Rounding rounding;
};

// Copies Lanes from the input, and adds to their starts a bias that a run computes.
struct AddBias {
  int32_t count;
};

// The input positions that a pool's window covers along one axis.
struct Reach {
  int32_t offset;
  int32_t count;
  int32_t divisor;  // A row's and a column's add up to an index in the table of Divisors.
};

struct Divisor {
  int32_t start;
  Scale scale;
};

struct Pool {
  enum class Kind : uint32_t { sum, max, max_unscaled };
  Kind kind;
  int32_t images;
  int32_t image_stride;
  int32_t channels;
  List<Reach> rows;
  List<Reach> columns;
  int32_t row_step;  // Between taps.
  int32_t column_step;
  Rounding rounding;
};

// One of a nest of loops, which are listed outermost first. There is at least one.
struct Loop {
  int32_t count;
  int32_t input_stride;
  int32_t second_stride;
  int32_t output_stride;
};

// In the innermost loop, an input's stride is zero or one.
struct Binary {
  enum class Kind : uint32_t {
    weighted_sum,
    product,
    table,  // Of all 256 x 256 results.
  };
  Kind kind;
  List<Loop> loops;
  int32_t zero_points[2];
  int32_t weights[2];
  Scale scale;
  Rounding rounding;
};

// The table holds 256 bytes.
struct LookUp {
  int32_t count;
};

// The table holds 256 words, as four tables of one byte of each, the lowest first.
struct Dequantize {
  int32_t count;
};

// The table is as for Dequantize: the exponential at each distance below a row's largest element.
struct Softmax {
  static constexpr int kFractionBits = 30;
  int32_t rows;
  int32_t length;
  int32_t flip;      // XORed with each element; 255 reverses their order.
  int32_t mantissa;  // Of the Scale for a row whose exponentials add up to one. It has no shift.
  Rounding rounding;
};

struct Copy {
  List<Loop> loops;
};

}  // namespace veery::hexagon
