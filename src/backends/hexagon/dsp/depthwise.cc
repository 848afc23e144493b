// Depthwise convolution. Here each lane has its own factors, and vrmpy would first have to
// interleave four taps and then sum them again for the weights' zero point. 16-bit multiplies need
// neither, and no empty taps.
#include "backends/hexagon/dsp/vectors.h"
#include "backends/hexagon/dsp/walks.h"

namespace veery::hexagon::dsp {
namespace {

constexpr int kTileWindows = 4;

struct Tile {
  const uint8_t* corners[kTileWindows];
  uint8_t* outputs[kTileWindows];
  int32_t counts[kTileWindows];
};

[[gnu::noinline]] void multiply_taps(const Tile& tile, Span<int32_t> taps, const Vector* weights,
                                     const Lanes* lanes, const Rounder& rounder) {
  VectorPair even[kTileWindows];
  VectorPair odd[kTileWindows];
  for (int w = 0; w < kTileWindows; ++w) {
    even[w] = Q6_W_vcombine_VV(load_aligned(lanes[2].start), load_aligned(lanes[0].start));
    odd[w] = Q6_W_vcombine_VV(load_aligned(lanes[3].start), load_aligned(lanes[1].start));
  }
  const Vector zero = Q6_V_vzero();
#pragma clang loop unroll(disable)
  for (int32_t tap = 0; tap < taps.count; ++tap, weights += 2) {
    for (int w = 0; w < kTileWindows; ++w) {
      const Vector bytes = load(tile.corners[w] + taps.first[tap]);
      even[w] = Q6_Ww_vmpyacc_WwVhVh(even[w], Q6_Vb_vshuffe_VbVb(zero, bytes), weights[0]);
      odd[w] = Q6_Ww_vmpyacc_WwVhVh(odd[w], Q6_Vb_vshuffo_VbVb(zero, bytes), weights[1]);
    }
  }
  Words sums[kTileWindows];
  for (int w = 0; w < kTileWindows; ++w) sums[w] = Words::of(even[w], odd[w]);
#pragma clang loop unroll(full)
  for (int part = 0; part < 4; ++part) {
    const Scaler scaler(lanes[part]);
    for (Words& words : sums) words.parts[part] = scaler(words.parts[part]);
  }
#pragma clang loop unroll(full)
  for (int w = 0; w < kTileWindows; ++w) store(tile.outputs[w], rounder(sums[w]), tile.counts[w]);
}

}  // namespace

void run(const Call& call, const Depthwise& depthwise) {
  const Windows& windows = depthwise.windows;
  const Span<int32_t> taps = call.memory.all(windows.taps);
  const Rounder rounder(depthwise.rounding);
  const auto* weights = reinterpret_cast<const Vector*>(call.second);
  const auto* lanes = reinterpret_cast<const Lanes*>(call.table);
  for (int32_t first = 0; first < depthwise.width; first += kVectorBytes) {
    WindowCursor cursor(windows, call.input + first);
    uint8_t* output = call.output + first;
    for (int32_t left = windows.images * windows.rows * windows.columns; left > 0;) {
      Tile tile;
      for (int w = 0; w < kTileWindows; ++w) {
        const int32_t width =
            min(depthwise.width, depthwise.output_row - cursor.column() * depthwise.width);
        tile.corners[w] = cursor.corner();
        tile.outputs[w] = output;
        tile.counts[w] = width - first;
        if (--left <= 0) continue;  // The last window fills the tile.
        cursor.advance();
        output += width;
      }
      multiply_taps(tile, taps, weights, lanes, rounder);
    }
    weights += 2 * taps.count;
    lanes += 4;
  }
}

}  // namespace veery::hexagon::dsp
