// Convolutions and matrix products. One vrmpy multiplies four bytes of a pixel, in a scalar
// register, by the weights of 32 output channels; that is the form of which a packet holds two.
#include "backends/hexagon/dsp/vectors.h"
#include "backends/hexagon/dsp/walks.h"

namespace veery::hexagon::dsp {
namespace {

using Step [[gnu::may_alias]] = uint64_t;
static_assert(sizeof(Step) == Product::kDepthStep);

template <int kPixels>
struct Tile {
  Vector totals[kPixels];  // Of each pixel's bytes, for the weights' zero points.
  const Step* pixels[kPixels];
  int32_t steps;
  int32_t output_stride;
};

template <int kPixels, int kVectors>
[[gnu::noinline]] void multiply_panel(const Tile<kPixels>& tile, const Vector* weights,
                                      const Lanes* lanes, const Rounder& rounder, uint8_t* output,
                                      int32_t channels) {
  Vector sums[kPixels][kVectors];
  for (int p = 0; p < kPixels; ++p) {
    for (int v = 0; v < kVectors; ++v) {
      sums[p][v] = Q6_Vw_vmpyieacc_VwVwVh(load_aligned(lanes[v].start), tile.totals[p],
                                          load_aligned(lanes[v].minus_weight_zero));
    }
  }
  __builtin_assume(tile.steps > 0);
#pragma clang loop unroll(disable)
  for (int32_t step = 0; step < tile.steps; ++step) {
    for (int half = 0; half < 2; ++half) {
      for (int v = 0; v < kVectors; ++v, ++weights) {
        for (int p = 0; p < kPixels; ++p) {
          const auto four = static_cast<uint32_t>(tile.pixels[p][step] >> (32 * half));
          sums[p][v] = Q6_Vuw_vrmpyacc_VuwVubRub(sums[p][v], *weights, four);
        }
      }
    }
  }
  for (int v = 0; v < kVectors; ++v) {
    const Scaler scaler(lanes[v]);
    for (int p = 0; p < kPixels; ++p) sums[p][v] = scaler(sums[p][v]);
  }
#pragma clang loop unroll(full)
  for (int p = 0; p < kPixels; ++p) {
    const Vector* row = sums[p];
    store(output + p * tile.output_stride,
          rounder.in_order(row[0], row[1 % kVectors], row[2 % kVectors], row[3 % kVectors]),
          channels);
  }
}

// The four pixels' partial sums are interleaved, so that one vector's lanes are added for all.
template <int kPixels>
void find_totals(Tile<kPixels>& tile, int32_t depth) {
  Vector sums[4]{};
  for (int32_t at = 0; at < depth; at += kVectorBytes) {
    for (int p = 0; p < kPixels; ++p) {
      const Vector bytes = load(reinterpret_cast<const uint8_t*>(tile.pixels[p]) + at);
      sums[p] = Q6_Vuw_vrmpyacc_VuwVubRub(sums[p], first_bytes(bytes, depth - at), kOnes);
    }
  }
  const auto merged = [](Vector first, Vector second, int32_t unit) {
    const VectorPair both = Q6_W_vshuff_VVR(second, first, -unit);
    return Q6_Vw_vadd_VwVw(Q6_V_lo_W(both), Q6_V_hi_W(both));
  };
  const Vector all =
      sum_of_words(merged(merged(sums[0], sums[1], 4), merged(sums[2], sums[3], 4), 8), 4);
  const auto part = [](Vector words, int32_t unit, int index) {
    const VectorPair both = Q6_W_vdeal_VVR(words, words, -unit);
    return index == 0 ? Q6_V_lo_W(both) : Q6_V_hi_W(both);
  };
  for (int p = 0; p < kPixels; ++p) tile.totals[p] = part(part(all, 8, p / 2), 4, p % 2);
}

// The pixels of one group of channels.
class Group {
 public:
  Group(const Call& call, const Product& product, int32_t index)
      : rounder_(product.rounding),
        call_(call),
        product_(product),
        taps_(call.memory.all(product.windows.taps)),
        cursor_(product.windows, call.input + index * product.group_inputs),
        depth_(product.run * product.windows.taps.count),
        steps_((depth_ + Product::kDepthStep - 1) / Product::kDepthStep),
        output_(call.output + index * product.group_outputs) {
    const int32_t vectors = (product.group_outputs + kWordLanes - 1) / kWordLanes;
    weights_ = reinterpret_cast<const Vector*>(call.second) + index * vectors * 2 * steps_;
    lanes_ = reinterpret_cast<const Lanes*>(call.table) + index * vectors;
  }

  template <int kPixels>
  void compute_next() {
    Tile<kPixels> tile;
    tile.steps = steps_;
    tile.output_stride = product_.groups * product_.group_outputs;
    const uint8_t* corners[kPixels];
#pragma clang loop unroll(full)
    for (int p = 0; p < kPixels; ++p, cursor_.advance()) corners[p] = cursor_.corner();
    if (product_.patch_stride != 0) gather(corners);
    for (int p = 0; p < kPixels; ++p) tile.pixels[p] = reinterpret_cast<const Step*>(corners[p]);
    find_totals(tile, depth_);
    static constexpr decltype(&multiply_panel<kPixels, 1>) kByVectors[]{
        multiply_panel<kPixels, 1>, multiply_panel<kPixels, 2>, multiply_panel<kPixels, 3>,
        multiply_panel<kPixels, 4>};
    for (int32_t first = 0; first < product_.group_outputs; first += Product::kPanelChannels) {
      const int32_t channels = min(product_.group_outputs - first, Product::kPanelChannels);
      const int32_t vector = first / kWordLanes;
      kByVectors[(channels - 1) / kWordLanes](tile, weights_ + vector * 2 * steps_, lanes_ + vector,
                                              rounder_, output_ + first, channels);
    }
    output_ += kPixels * tile.output_stride;
  }

 private:
  // Replaces each window by a dense copy. Whole vectors are copied: each run covers the excess of
  // the one before.
  template <int kPixels>
  void gather(const uint8_t* (&corners)[kPixels]) const {
    const int32_t run = product_.run;
    const int32_t stride = product_.patch_stride;
    uint8_t* to = call_.scratch;
    for (const int32_t tap : taps_) {
      for (int32_t at = 0; at < run; at += kVectorBytes) {
        for (int p = 0; p < kPixels; ++p) store(to + p * stride + at, load(corners[p] + tap + at));
      }
      to += run;
    }
    for (int p = 0; p < kPixels; ++p) corners[p] = call_.scratch + p * stride;
  }

  Rounder rounder_;
  const Call& call_;
  const Product& product_;
  Span<int32_t> taps_;
  WindowCursor cursor_;
  int32_t depth_;
  int32_t steps_;
  uint8_t* output_;
  const Vector* weights_;
  const Lanes* lanes_;
};

}  // namespace

void run(const Call& call, const Product& product) {
  const Windows& windows = product.windows;
  for (int32_t index = 0; index < product.groups; ++index) {
    Group group(call, product, index);
    int32_t left = windows.images * windows.rows * windows.columns;
    for (; left >= Product::kTilePixels; left -= Product::kTilePixels) {
      group.compute_next<Product::kTilePixels>();
    }
    for (; left > 0; --left) group.compute_next<1>();
  }
}

void run(const Call& call, const AddBias& bias) {
  for (int32_t at = 0; at < bias.count * int32_t{sizeof(Lanes)}; at += kVectorBytes) {
    store(call.output + at, load_aligned(call.input + at));
  }
  const auto* biases = reinterpret_cast<const int32_t*>(call.second);
  auto* lanes = reinterpret_cast<Lanes*>(call.output);
  for (const Lanes* end = lanes + bias.count; lanes != end; ++lanes) {
    for (int i = 0; i < kWordLanes; ++i) lanes->start[i] += biases[lanes->channel[i]];
  }
}

}  // namespace veery::hexagon::dsp
