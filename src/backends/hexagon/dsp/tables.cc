// The kernels that look bytes up: functions of one tensor, dequantization and softmax.
#include "backends/hexagon/dsp/kernels.h"
#include "backends/hexagon/dsp/vectors.h"

namespace veery::hexagon::dsp {
namespace {

constexpr int32_t kEntries = 256;

class ByteTable {
 public:
  // vlut32 wants entries i and 64 + i side by side.
  explicit ByteTable(const uint8_t* entries)
      : halves_{Q6_Vb_vshuff_Vb(load_aligned(entries)),
                Q6_Vb_vshuff_Vb(load_aligned(entries + kVectorBytes))} {}

  Vector operator()(Vector indices) const {
    Vector found = Q6_Vb_vlut32_VbVbR(indices, halves_[0], 0);
    for (int eighth = 1; eighth < 8; ++eighth) {
      found = Q6_Vb_vlut32or_VbVbVbR(found, indices, halves_[eighth / 4], eighth);
    }
    return found;
  }

 private:
  Vector halves_[2];
};

struct WordTable {
  explicit WordTable(const uint8_t* entries)
      : bytes{ByteTable(entries), ByteTable(entries + kEntries), ByteTable(entries + 2 * kEntries),
              ByteTable(entries + 3 * kEntries)} {}

  Words operator()(Vector indices) const {
    const VectorPair low = Q6_Wb_vshuffoe_VbVb(bytes[1](indices), bytes[0](indices));
    const VectorPair high = Q6_Wb_vshuffoe_VbVb(bytes[3](indices), bytes[2](indices));
    return Words::of(Q6_Wh_vshuffoe_VhVh(Q6_V_lo_W(high), Q6_V_lo_W(low)),
                     Q6_Wh_vshuffoe_VhVh(Q6_V_hi_W(high), Q6_V_hi_W(low)));
  }

  ByteTable bytes[4];
};

// In every lane.
Vector largest_byte(const uint8_t* row, int32_t length, Vector flip) {
  Vector largest = Q6_V_vzero();
  for (int32_t at = 0; at < length; at += kVectorBytes) {
    const Vector bytes = Q6_V_vxor_VV(load(row + at), flip);
    largest = Q6_Vub_vmax_VubVub(largest, first_bytes(bytes, length - at));
  }
  for (int32_t distance = 1; distance < kVectorBytes; distance *= 2) {
    largest = Q6_Vub_vmax_VubVub(largest, Q6_V_vror_VR(largest, distance));
  }
  return largest;
}

// For a result below 2^31. The processor has no division.
int32_t quotient(uint64_t dividend, uint64_t divisor) {
  int32_t result = 0;
  for (int bit = 30; bit >= 0; --bit) {
    if ((dividend >> bit) < divisor) continue;
    dividend -= divisor << bit;
    result |= 1 << bit;
  }
  return result;
}

}  // namespace

void run(const Call& call, const LookUp& look_up) {
  const ByteTable table(call.table);
  for (int32_t at = 0; at < look_up.count; at += kVectorBytes) {
    store(call.output + at, table(load_aligned(call.input + at)), look_up.count - at);
  }
}

void run(const Call& call, const Dequantize& dequantize) {
  const WordTable table(call.table);
  for (int32_t at = 0; at < dequantize.count; at += kVectorBytes) {
    // Two shuffles transpose the bytes as a matrix of 4 by 32, which undoes the order of Words.
    const Vector indices = Q6_Vb_vshuff_Vb(Q6_Vb_vshuff_Vb(load_aligned(call.input + at)));
    int32_t first = at;
    for (const Vector& words : table(indices).parts) {
      if (first >= dequantize.count) return;
      store(call.output + 4 * first, words, 4 * (dequantize.count - first));
      first += kWordLanes;
    }
  }
}

void run(const Call& call, const Softmax& softmax) {
  const WordTable exponentials(call.table);
  const Rounder rounder(softmax.rounding);
  const Vector flip = Q6_Vb_vsplat_R(softmax.flip);
  const int32_t length = softmax.length;
  for (int32_t first = 0; first < softmax.rows * length; first += length) {
    const uint8_t* row = call.input + first;
    const Vector largest = largest_byte(row, length, flip);
    const auto distances = [&](int32_t at) {
      return Q6_Vb_vsub_VbVb(largest, Q6_V_vxor_VV(load(row + at), flip));
    };
    // The exponentials' bytes are added separately, so that the total can outgrow a word.
    uint64_t total = 0;
    for (int byte = 0; byte < 4; ++byte) {
      Vector sums = Q6_V_vzero();
      for (int32_t at = 0; at < length; at += kVectorBytes) {
        const Vector bytes = first_bytes(exponentials.bytes[byte](distances(at)), length - at);
        sums = Q6_Vuw_vrmpyacc_VuwVubRub(sums, bytes, kOnes);
      }
      total += uint64_t{static_cast<uint32_t>(Q6_R_vextract_VR(sum_of_words(sums), 0))}
               << (8 * byte);
    }
    const uint64_t whole = static_cast<uint64_t>(softmax.mantissa) << Softmax::kFractionBits;
    const Scaler scaler(Scale{INT32_MAX, 0, quotient(whole, total)});
    for (int32_t at = 0; at < length; at += kVectorBytes) {
      store(call.output + first + at, rounder(scaler(exponentials(distances(at)))), length - at);
    }
  }
}

}  // namespace veery::hexagon::dsp
