// What the host tells the kernels. It is compiled both as C++ and as OpenCL C, so every field has
// 32 bits. Shapes and types are arguments, not macros: a few programs then serve every model.
#ifdef __cplusplus
#pragma once
namespace veery::opencl {
#endif

enum {
  kLanes = 4,          // Consecutive elements that a work-item loads or stores at once.
  kTileRows = 4,       // Pixels that a work-item of a product or depthwise convolution computes.
  kTileColumns = 8,    // Channels that a work-item of a product computes.
  kMostAcross = 4,     // Tiles across a panel of weights.
  kBlockTiles = 16,    // Tiles down the rows that are computed with one panel before the next.
  kLargestGroup = 64,  // Work-items. A group's size is a power of two.
};

enum Space { kConstants, kArena, kWeights };
enum Format { kFloat, kHalf, kSignedByte, kUnsignedByte, kOpaque };

// A dense tensor. Its offset, in bytes, is a multiple of 64.
struct Access {
  int space;
  unsigned offset;
  int format;
};

struct Axis {
  int count;
  int stride;
  int output_stride;  // Only for moves.
};

// Turns an element's number into its place. At least one Axis lies at `axes` among the constants,
// innermost first.
struct Layout {
  unsigned axes;
  int rank;
};

// real = (stored - zero) * scale
struct Affine {
  float scale;
  float zero;
};

// From a real result to the stored value: a clamp, then for bytes ops::quantize.
struct Rounding {
  float low;
  float high;
  int quantizes;
  float multiplier;
  float zero;
  float lowest;
  float highest;
};

enum Function {
  kIdentity,
  kLookUp,  // In the operand's 256 floats, by the stored byte.
  kAbs,
  kNegate,
  kSquare,
  kSqrt,
  kRsqrt,
  kExp,
  kTanh,
  kLogistic,
  kHardSwish,
  kGelu,
  kGeluTanh,
  kLeakyRelu,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMin,
  kMax,
  kSquaredDifference,
  kPrelu,
  // Only the elementwise kernel has the rest. They would cost all the others registers.
  kFirstRareFunction,
  kLog = kFirstRareFunction,
  kSin,
  kCos,
  kElu,
  kFloor,
  kCeil,
  kRound,
  kSign,
  kPow,
  kAtan2,
};

enum OperandSource { kSameValue, kFirstValue, kTensor };

// One elementwise node of an epilogue. It takes the value so far and, if it is binary, an operand.
struct Operation {
  int function;
  float alpha;
  struct Affine affine;
  int source;
  int operand_comes_first;
  struct Access operand;
  struct Layout layout;
  struct Affine operand_affine;
  struct Rounding rounding;
};

// What every kernel gets, before the arguments of its own.
struct Job {
  unsigned items;  // The grid is rounded up from this to whole groups.
  struct Access input;
  struct Access weights;
  struct Access bias;
  struct Access ranges;  // An Affine for each row or image of a dynamic-range product.
  struct Access output;
  struct Rounding rounding;
  unsigned operations;  // Among the constants.
  int operation_count;
};

struct ElementwiseArguments {
  struct Layout layout;
  int elements;
};

// In units of `unit` bytes.
struct MoveArguments {
  struct Layout layout;
  int unit;
  int from;
  int to;
};

// As ops::Sweep.
struct Sweep {
  int input;
  int output;
  int taps;
  int stride;
  int dilation;
  int before;
};

enum Arithmetic { kFloating, kQuantized, kDynamic };

// How sums become results.
struct Scaling {
  int arithmetic;
  int input_zero;
  unsigned multipliers;   // A float per channel, among the constants.
  unsigned weight_zeros;  // A short per channel, and kTileColumns more.
};

struct ProductAxis {
  int input;
  int taps;
  int tap_step;
  int stride;
  int dilation;
  int output_stride;
};

struct PartAxis {
  int outputs;
  int before;
  int first_tap;
};

// One of the independent products of a launch: a group of a convolution, a matrix of a batch, or
// the pixels of a transposed convolution that meet the same taps. Offsets are in elements.
struct Part {
  int input;
  int weights;
  int output;
  int first_channel;
  int first_range;
  struct PartAxis y;
  struct PartAxis x;
};

// The rows of a matrix are images of one pixel.
struct ProductArguments {
  unsigned parts;  // Among the constants.
  int images;
  int output_image_stride;
  struct ProductAxis y;
  struct ProductAxis x;
  int pixel_stride;
  int depth;  // Of one tap.
  int columns;
  int across;  // Tiles in the width of a panel.
  int panels;
  int blocks;  // Down the rows of the largest part.
  struct Scaling scaling;
};

struct DepthwiseArguments {
  struct Sweep y;
  struct Sweep x;
  int channels;
  struct Scaling scaling;
};

enum Combination { kSum, kLargest, kSmallest, kProduct };

// The result is the combination of (stored - zero), times the scale; a sum is also divided by its
// number of terms.
struct PoolArguments {
  struct Sweep y;
  struct Sweep x;
  int channels;
  int combination;
  struct Affine affine;
  float empty_sum;  // For a window that covers only padding.
};

struct Sample {
  int low;
  int high;
  float weight;
};

struct ResizeArguments {
  unsigned samples;  // Among the constants: one per output row, then one per output column.
  int input_height;
  int input_width;
  int height;
  int width;
  int channels;
  int bilinear;
  struct Affine affine;
};

// The input's innermost `run` elements are all kept or all reduced. `slices` work-items share each
// result.
struct ReduceArguments {
  struct Layout kept;
  struct Layout reduced;
  int run;
  int keeps_run;
  int units;  // Results, or vectors of them where the run is kept.
  int loads;  // For each unit.
  int slices;
  int combination;
  struct Affine affine;
};

// `slices` work-items share each row.
struct RowArguments {
  int rows;
  int length;
  int slices;
  struct Affine affine;
  float beta;
  int logarithm;
};

#ifdef __cplusplus
}  // namespace veery::opencl
#endif
