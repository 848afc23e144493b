// The inner loops that are compiled once per instruction-set tier (kernels/), and their arguments.
// Everything that plans or packs lives outside them and is compiled once.
//
// Strides are in bytes. 8-bit activations are always uint8. A kernel may read up to Buffer::kSlack
// bytes past the end of a source, and never writes past the end of its output.
//
// This header has no functions: the linker could pick an AVX copy of one for all tiers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace veery::cpu {

struct Source {
  const std::byte* data;
  ptrdiff_t stride;
};

struct Target {
  std::byte* data;
  ptrdiff_t stride;
};

// Bounds on an output: real values for floats, and stored values for integers.
struct OutputRange {
  float low;
  float high;
  int32_t zero_point;
};

// real = (stored - zero_point) * scale. For an output, `scale` holds the reciprocal.
struct Affine {
  float scale;
  int32_t zero_point;
};

// How products are summed. Each 32-bit lane of activations, a word, meets one word of weights.
enum Dot : uint8_t {
  kFloatDot,   // One float32.
  kByteDot,    // Four uint8 activations and four int8 weights.
  kPairDot,    // Two int16 activations and two weights.
  kBfloatDot,  // Two bfloat16 of each. Products alone have it, and only on some processors.
  kHalfDot,    // Two float16 of each, summed in float16 over short runs. Likewise.
  kDotCount,
};

enum Storage : uint8_t { kFloat, kByte, kShort, kStorageCount };  // float32, uint8, int16.

// Each row of a tile takes a general register for its address.
constexpr int kMostTileRows = 8;

// Some rows of a matrix product, against one panel of packed weights.
struct GemmArgs {
  // A row is `segment_count` runs of `segment_words` words, at these offsets from its address. So
  // a convolution's window is read in place, with one segment per row of taps.
  const std::byte* const* rows;  // Then kMostTileRows more that are readable, to fill a tile.
  int64_t row_count;
  const ptrdiff_t* segments;
  int64_t segment_count;
  int64_t segment_words;

  const std::byte* weights;  // [segment][unit][column], with columns padded to whole vectors.
  int64_t columns;
  const std::byte* prefetch;  // Weights to fetch meanwhile, `prefetch_step` bytes per word.
  ptrdiff_t prefetch_step;

  const void* initial;       // Per column, in the sums' type.
  const int32_t* row_terms;  // Added to each sum of a row; optional for an 8-bit output.
  const float* multipliers;  // Per column; for integer sums.
  // Makes it dynamic range: `initial` is multiplied by each row's zero point, the sums by its
  // scale, and `bias` is added to a float output.
  const Affine* row_quantization;
  const float* bias;
  const int32_t* shortfalls;  // See GemmKernels. Without dynamic range, they are in `initial`.
  Source residual;            // Optional; added to a float output before the clamp.

  Target output;
  Storage output_storage;  // For kShort it stores the int32 sums; see WideSumArgs.
  OutputRange range;
};

struct GemmKernels {
  void (*multiply)(const GemmArgs&);
  // row_terms[r] = factor * the sum of row r. `ones` has a weight of one for each real element of
  // a segment, then zeros up to a whole vector.
  void (*row_sums)(const GemmArgs&, const std::byte* ones, int32_t factor, int32_t* row_terms);
  void (*column_sums)(const std::byte* panel, int64_t words, int64_t vectors, int32_t* sums);
  int panel_vectors;  // The widest panel.
  int unit_bytes;     // How much of a column's weights lies together: 1, 2, 4 or 8.
  // Only for a dot that moves its activations into int8. Gives what that takes off each column.
  void (*shortfalls)(const std::byte* panel, int64_t words, int64_t vectors, int32_t* sums);
};

// Dynamic-range rows, as the best dot reads them, against one panel of 4-bit weights. The panel
// holds floats per column: the bias, and the sum of its real weights. Then each block has a
// sixteenth of its scale per column, and a Dot's weights in which each byte has two: for one word
// in the low half, and for the next in the high.
struct NibbleArgs {
  Source input;
  int64_t rows;
  const Affine* row_quantization;
  const std::byte* panel;
  int64_t blocks;
  int64_t block_words;
  int64_t columns;  // May go on past the panel.
  Target output;
  OutputRange range;
};

// One output row of a float or int16 depthwise convolution. A word holds a column of taps of one
// channel, from as many consecutive `rows` as the dot takes; each such set of rows is a group.
struct DepthwiseArgs {
  const std::byte* const* rows;  // The address of pixel 0 of each.
  int64_t groups;
  ptrdiff_t pixel_stride;
  int64_t input_width;

  int64_t taps;  // Along the row, as are the next three.
  int64_t stride;
  int64_t dilation;
  int64_t before;

  const std::byte* weights;  // [vector of channels][group][tap][lane]
  ptrdiff_t weights_stride;  // Between vectors of channels.
  const void* initial;
  int64_t channels;

  Target output;
  int64_t output_width;
  OutputRange range;
};

struct ByteDepthwiseArgs;  // In byte_depthwise_args.h.

struct ByteDepthwiseKernel {
  void (*convolve)(const ByteDepthwiseArgs&);
  int group_rows;
  // What it subtracts from the inputs of even and odd taps, which the initial sums make up for.
  int input_offsets[2];
};

// One tile of an image, and its points. Bit i of `rows` or `columns` is set if that one exists.
struct WinogradTile {
  std::byte* corner;
  ptrdiff_t row_stride;
  ptrdiff_t pixel_stride;
  uint32_t rows;
  uint32_t columns;
  int64_t channels;
  Target points;    // Each is whole vectors of channels.
  uint8_t padding;  // What an 8-bit pixel that does not exist reads as.
};

struct WinogradKernels {
  int64_t tile;  // Output pixels along a side; the input has two more.
  // The integer forms are exact up to these magnitudes: of a filter's weights together, and of one.
  int64_t largest_filter;
  int32_t largest_weight;
  // From nine arrays of `count` weights to one per point.
  void (*transform_weights)(Source taps, int32_t zero_point, int64_t count, Target points);
  void (*transform_input)(const WinogradTile&);
  void (*multiply)(const GemmArgs&);  // Its weights take a whole word per column.
  void (*transform_output)(const WinogradTile&, const std::byte* initial, const float* multipliers,
                           const OutputRange&);
};

// Finishes a 16x8 product, whose sums need more than 32 bits: adds up `parts` arrays of int32 and
// the bias, then rounds to int16.
struct WideSumArgs {
  Source sums;
  int64_t parts;
  ptrdiff_t part_stride;
  int64_t rows;
  int64_t columns;
  const double* bias;
  const float* multipliers;
  Target output;
  OutputRange range;
};

// No sum of this many words of int16 times int8 overflows 32 bits.
constexpr int64_t kSafeWideWords = 255;

struct PointwiseSource {
  const std::byte* data;
  ptrdiff_t stride;
  bool repeats;  // One element serves a whole row.
};

struct PointwiseParams {
  Affine a;
  Affine b;
  float output_multiplier;
  OutputRange range;
  float alpha;
  const uint8_t* table;  // 256 entries.
};

// The output may be one of the sources.
struct PointwiseBlock {
  int64_t rows;
  int64_t columns;
  PointwiseSource a;
  PointwiseSource b;
  Target output;
};

using PointwiseKernel = void (*)(const PointwiseBlock&, const PointwiseParams&);

struct PointwiseKernels {
  PointwiseKernel identity, abs, neg, square, sqrt, rsqrt, exp, log, tanh, logistic, silu,
      hard_swish, gelu, gelu_tanh, leaky_relu, floor, ceil, round;
  PointwiseKernel add, sub, mul, div, min, max, squared_difference, prelu;
  PointwiseKernel equal, not_equal, less, less_equal;  // From floats to bytes of 0 or 1.
  PointwiseKernel keep_if, keep_unless,
      merge;  // a or zero, by whether b is not zero; a's bits or b's.
  PointwiseKernel add_bytes, sub_bytes, mul_bytes, look_up, flip_sign_bit;
  PointwiseKernel to_bfloat16;  // Only with kBfloatDot.
  PointwiseKernel to_float16;   // Only with kHalfDot.
  PointwiseKernel dequantize[kStorageCount];
  PointwiseKernel quantize[kStorageCount];
};

enum Fold : uint8_t { kSum, kMax, kMin, kFoldCount };

// What becomes of a sum: (sum - bias) * multiplier is its real value. Extremes are only clamped.
struct FoldResult {
  int32_t bias;
  float multiplier;
  float output_multiplier;
  OutputRange range;
};

// For each of `count` outputs, folds a window of pixels channel by channel.
struct WindowArgs {
  Source input;
  int64_t count;
  int64_t channels;
  int64_t height;
  ptrdiff_t row_stride;
  int64_t width;
  ptrdiff_t pixel_stride;
  Target output;
  FoldResult result;
};

// Rows that are each treated on their own.
struct RowArgs {
  Source input;
  int64_t rows;
  int64_t columns;
  Target output;
};

// (x - mean) / sqrt(factor * variance + epsilon) * scales + offsets. Unless it is `centered`, the
// mean counts as zero.
struct Normalization {
  bool centered;
  float factor;
  float epsilon;
  const float* scales;  // Per column, as are the offsets.
  const float* offsets;
};

struct ReduceKernels {
  void (*fold_windows[kFoldCount])(const WindowArgs&);
  void (*fold_rows[kFoldCount])(const RowArgs&, const FoldResult&);  // One output per row.
  // The first row with each column's largest value, or smallest for a `sign` of -1.
  void (*best_rows)(Source input, int64_t rows, int64_t columns, float sign, int32_t* best);
};

struct ResizeTap {
  ptrdiff_t low;  // Offsets of the two pixels.
  ptrdiff_t high;
  float weight;
};

struct ResizeKernels {
  // Writes `count` dense pixels of real values. `output` needs room for one vector more.
  void (*blend_pixels)(const std::byte* row, Affine input, const ResizeTap* taps, int64_t count,
                       int64_t channels, float* output);
  // a + (b - a) * alpha, from real values.
  PointwiseKernel blend_rows;
};

// One row per lane: `real` and `imaginary` are [length][lanes], and `real` holds the input in
// bit-reversed order. `twiddles` is (cos, sin) of -2 pi k / length for k below length / 2.
using FftKernel = void (*)(float* real, float* imaginary, int64_t length, const float* twiddles);

struct ActivationArgs;  // These are in recurrent_args.h.
struct LstmArgs;
struct SvdfArgs;

struct RecurrentKernels {
  // From a step's two kinds of sums, updates `cells` and writes the output before any projection.
  void (*lstm_step)(const LstmArgs&, const float* from_input, const float* from_output,
                    float* cells, float* hidden);
  void (*activate_sum)(const ActivationArgs&, const float* a, const float* b, int64_t count,
                       float* output);
  // Adds `features` to the history, and writes each filter's weighted sum of that.
  void (*svdf_step)(const SvdfArgs&, const float* features, float* history, float* sums);
};

struct PositionKernels {
  // The inner loops of ops::PoolPositions and ops::Unpool.
  void (*mark_matches)(const float*, const float*, float, int64_t, float*);
  void (*keep_matches)(const float*, const float*, float, int64_t, float*);
  // Gives each value an integer key in the same order, with NaN lowest, and lists positions that
  // include those of the k largest. Returns how many. Both outputs need room for one vector more.
  int64_t (*top_candidates)(const float* values, int64_t count, int64_t k, int32_t* keys,
                            int32_t* positions);
};

// What planning assumes about the processor.
struct Machine {
  size_t cache_bytes;       // Of one core's second level.
  double hand_out_cycles;   // To start the other threads on a step, and wait for them.
  double slowest_core = 1;  // How many times as long it takes as the fastest.
};

struct KernelTable {
  Machine machine;
  int lanes;     // Of 32 bits.
  Dot best_dot;  // For 8-bit products: kByteDot where the tier has one.
  GemmKernels gemm[kDotCount];
  ByteDepthwiseKernel byte_depthwise[kDotCount];
  void (*depthwise)(const DepthwiseArgs&);
  void (*depthwise_shorts)(const DepthwiseArgs&);  // A pair dot from int16 to int32 sums.
  void (*round_wide_sums)(const WideSumArgs&);
  WinogradKernels winograd[2][2];  // Float, and byte where the tier has no byte dot.
  void (*multiply_nibbles)(const NibbleArgs&);
  int64_t nibble_columns;  // Of a panel.

  PointwiseKernels pointwise;
  ReduceKernels reduce[kStorageCount];  // Float and byte only, as is resize.
  ResizeKernels resize[kStorageCount];
  void (*softmax)(const RowArgs&, float beta, bool log);
  void (*normalize)(const RowArgs&, const Normalization&);
  void (*extremes)(const float* values, int64_t count, float* lowest, float* highest);

  // Columns are bytes here. Each is xored with `flip`; `widen` also extends it to 16 bits.
  void (*copy)(const RowArgs&, uint8_t flip);
  void (*widen)(const RowArgs&);
  // table[i] = the address of row i. It may write up to kMostTileRows more.
  void (*list_rows)(Source rows, int64_t count, const std::byte** table);
  // By log2 of the element size. Output row c is input column c.
  void (*transpose[4])(const RowArgs&);

  PositionKernels positions;
  RecurrentKernels recurrent;
  FftKernel fft;
  void (*magnitude)(const float* pairs, int64_t count, float* output);

  // Runs `rounds` of multiplies alone, and returns the multiply-adds done: the core's peak.
  int64_t (*spin[kDotCount])(int64_t rounds);
};

}  // namespace veery::cpu
