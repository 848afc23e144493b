// Convolutions, transposed convolutions and matrix products, as one product that reads its windows
// in place. A work-item keeps a tile of 4 pixels by 8 channels in registers. Its neighbours take
// the next channels, so together they read whole rows of a panel of weights (panels.h) and the same
// inputs. The build defines FLOATS, HALVES or BYTES.

#ifdef BYTES
typedef uchar Element;
typedef uint Factor;  // Unsigned, because sums wrap.
typedef uint4 Factor4;
typedef uint8 Factor8;
// Signed bytes are read as unsigned ones, whose zero point is 128 higher.
#define FLIP(access) (uchar)((access).format == kSignedByte ? 128 : 0)
#define INPUT(at, zero) (uint)(short)((input[at] ^ input_flip) - zero)
#define INPUT4(at, zero) \
  convert_uint4(convert_short4(*(global const uchar4*)(input + (at)) ^ input_flip) - zero)
#define WEIGHTS(from) \
  convert_uint8(convert_short8(*(global const uchar8*)(from) ^ weight_flip) - weight_zeros)
#else
typedef float Factor;
typedef float4 Factor4;
typedef float8 Factor8;
#ifdef HALVES
typedef ushort Element;
#define INPUT(at, zero) vload_half(at, (global const half*)input)
#define INPUT4(at, zero) vloada_half4(0, (global const half*)(input + (at)))
#define WEIGHTS(from) vloada_half8(0, (global const half*)(from))
#else
typedef float Element;
#define INPUT(at, zero) input[at]
#define INPUT4(at, zero) (*(global const float4*)(input + (at)))
#define WEIGHTS(from) (*(global const float8*)(from))
#endif
#endif

typedef struct {
  struct Part part;
  int rows;  // Of the part.
  int first_row;
  int column;
} Tile;

// Tiles are numbered down a block, then along the panels, the blocks and the parts.
INLINE Tile tile_of(const Context* c, const struct ProductArguments* a, int number, int block_tiles,
                    int across) {
  const int down = number % block_tiles;
  const int panel = number / block_tiles % a->panels;
  const int block = number / block_tiles / a->panels;
  Tile tile;
  tile.part = CONSTANTS(struct Part, a->parts)[block / a->blocks];
  tile.rows = a->images * tile.part.y.outputs * tile.part.x.outputs;
  tile.first_row = (block % a->blocks * block_tiles + down) * kTileRows;
  tile.column = (panel * a->across + across) * kTileColumns;
  return tile;
}

INLINE bool is_empty(const struct ProductArguments* a, const Tile* tile) {
  return tile->first_row >= tile->rows || tile->column >= a->columns;
}

INLINE struct Affine range_of(const Context* c, const Tile* tile, int image) {
  global const struct Affine* ranges = (global const struct Affine*)tensor(c, c->job.ranges).data;
  return ranges[tile->part.first_range + image];
}

INLINE void multiply_add(Factor8* sums, Factor x0, Factor x1, Factor x2, Factor x3, Factor8 w) {
#pragma OPENCL FP_CONTRACT ON
  sums[0] = x0 * w + sums[0];
  sums[1] = x1 * w + sums[1];
  sums[2] = x2 * w + sums[2];
  sums[3] = x3 * w + sums[3];
}

// Adds up every `slices`th stretch of the depth, from number `slice` on.
INLINE void accumulate(const Context* c, const struct ProductArguments* a, const Tile* tile,
                       int slice, int slices, Factor8* sums) {
  const struct Part part = tile->part;
  const int4 row = lanes_from(tile->first_row, tile->rows);
  const int4 line = row / part.x.outputs;
  const int4 image = line / part.y.outputs;
  const int4 top = (line - image * part.y.outputs) * a->y.stride - part.y.before;
  const int4 left = (row - line * part.x.outputs) * a->x.stride - part.x.before;

  const int width = a->across * kTileColumns;
  const int in_panel = tile->column % width;
  global const Element* input = (global const Element*)tensor(c, c->job.input).data + part.input;
  global const Element* panel = (global const Element*)tensor(c, c->job.weights).data +
                                part.weights + in_panel +
                                (tile->column - in_panel) * a->y.taps * a->x.taps * a->depth;
#ifdef BYTES
  const uchar input_flip = FLIP(c->job.input);
  const uchar weight_flip = FLIP(c->job.weights);
  const short8 weight_zeros =
      vload8(0, CONSTANTS(short, a->scaling.weight_zeros) + part.first_channel + tile->column) +
      (short)weight_flip;
  short4 zero = (short)(a->scaling.input_zero + input_flip);
  if (a->scaling.arithmetic == kDynamic) {
    zero = convert_short4(
        (float4)(range_of(c, tile, image.s0).zero, range_of(c, tile, image.s1).zero,
                 range_of(c, tile, image.s2).zero, range_of(c, tile, image.s3).zero));
  }
#endif

  int4 y = top;
  for (int tap_y = part.y.first_tap; tap_y < a->y.taps; tap_y += a->y.tap_step) {
    int4 x = left;
    for (int tap_x = part.x.first_tap; tap_x < a->x.taps; tap_x += a->x.tap_step) {
      const int4 inside = y >= 0 && y < a->y.input && x >= 0 && x < a->x.input;
      const int4 at =
          ((image * a->y.input + (y & inside)) * a->x.input + (x & inside)) * a->pixel_stride;
      global const Element* tap = panel + (tap_y * a->x.taps + tap_x) * a->depth * width;
      if (a->depth % kLanes == 0) {  // Then every pixel is aligned.
        for (int k = slice * kLanes; k < a->depth; k += slices * kLanes) {
          const Factor4 x0 = inside.s0 ? INPUT4(at.s0 + k, zero.s0) : (Factor4)0;
          const Factor4 x1 = inside.s1 ? INPUT4(at.s1 + k, zero.s1) : (Factor4)0;
          const Factor4 x2 = inside.s2 ? INPUT4(at.s2 + k, zero.s2) : (Factor4)0;
          const Factor4 x3 = inside.s3 ? INPUT4(at.s3 + k, zero.s3) : (Factor4)0;
          global const Element* w = tap + k * width;
          multiply_add(sums, x0.s0, x1.s0, x2.s0, x3.s0, WEIGHTS(w));
          multiply_add(sums, x0.s1, x1.s1, x2.s1, x3.s1, WEIGHTS(w + width));
          multiply_add(sums, x0.s2, x1.s2, x2.s2, x3.s2, WEIGHTS(w + 2 * width));
          multiply_add(sums, x0.s3, x1.s3, x2.s3, x3.s3, WEIGHTS(w + 3 * width));
        }
      } else {
        for (int k = slice; k < a->depth; k += slices) {
          multiply_add(sums, inside.s0 ? INPUT(at.s0 + k, zero.s0) : 0,
                       inside.s1 ? INPUT(at.s1 + k, zero.s1) : 0,
                       inside.s2 ? INPUT(at.s2 + k, zero.s2) : 0,
                       inside.s3 ? INPUT(at.s3 + k, zero.s3) : 0, WEIGHTS(tap + k * width));
        }
      }
      x += a->x.dilation;
    }
    y += a->y.dilation;
  }
}

INLINE void finish_row(const Context* c, const struct ProductArguments* a, const Tile* tile,
                       int row, Factor8 sums) {
  const int line = row / tile->part.x.outputs;
  const int image = line / tile->part.y.outputs;
  const int pixel = tile->part.output + image * a->output_image_stride +
                    (line - image * tile->part.y.outputs) * a->y.output_stride +
                    (row - line * tile->part.x.outputs) * a->x.output_stride;
  const int end = min(tile->column + kTileColumns, a->columns);
#pragma unroll 1
  for (int column = tile->column; column < end; column += kLanes, sums.lo = sums.hi) {
    const Terms terms = terms_of(c, a->scaling, tile->part.first_channel + column, end - column);
#ifdef BYTES
    float4 result = requantized(sums.lo, terms);
    if (a->scaling.arithmetic == kDynamic) {
      const float4 scale = range_of(c, tile, image).scale * terms.multiplier;
      result = convert_float4(as_int4(sums.lo)) * scale + as_float4(terms.bias);
    }
#else
    const float4 result = sums.lo + as_float4(terms.bias);
#endif
    finish(c, pixel + column, end - column, result);
  }
}

kernel void product(PARAMETERS(ProductArguments)) {
  if (get_global_id(0) >= job.items) return;
  const Context c = CONTEXT;
  const int item = get_global_id(0);
  const Tile tile = tile_of(&c, &a, item / a.across, kBlockTiles, item % a.across);
  if (is_empty(&a, &tile)) return;
  Factor8 sums[kTileRows] = {(Factor8)0, (Factor8)0, (Factor8)0, (Factor8)0};
  accumulate(&c, &a, &tile, 0, 1, sums);
  // The rows take turns in sums[0], so they stay in registers with one copy of the epilogue.
#pragma unroll 1
  for (int row = tile.first_row; row < min(tile.first_row + kTileRows, tile.rows); ++row) {
    finish_row(&c, &a, &tile, row, sums[0]);
    sums[0] = sums[1];
    sums[1] = sums[2];
    sums[2] = sums[3];
  }
}

// For deep products with too few tiles to fill the device: a group shares one row of tiles across a
// panel, and its work-items each take a slice of the depth.
kernel void sliced_product(PARAMETERS(ProductArguments)) {
  local Factor8 partial[kTileRows][kLargestGroup];
  const Context c = CONTEXT;
  const int item = get_local_id(0);
  const int across = item % kMostAcross;
  const int slice = item / kMostAcross;
  const int slices = get_local_size(0) / kMostAcross;
  const Tile tile = tile_of(&c, &a, get_group_id(0), 1, across);
  const bool works = across < a.across && !is_empty(&a, &tile);
  Factor8 sums[kTileRows] = {(Factor8)0, (Factor8)0, (Factor8)0, (Factor8)0};
  if (works) accumulate(&c, &a, &tile, slice, slices, sums);
  partial[0][item] = sums[0];
  partial[1][item] = sums[1];
  partial[2][item] = sums[2];
  partial[3][item] = sums[3];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int rows = works ? min((int)kTileRows, tile.rows - tile.first_row) : 0;
#pragma unroll 1
  for (int row = slice; row < rows; row += slices) {
    Factor8 sum = 0;
    for (int i = 0; i < slices; ++i) sum += partial[row][i * kMostAcross + across];
    finish_row(&c, &a, &tile, tile.first_row + row, sum);
  }
}
