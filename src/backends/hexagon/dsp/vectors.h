// Loads, stores and requantization on HVX vectors.
#pragma once

#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>

#include "backends/hexagon/dsp/partition.h"

namespace veery::hexagon::dsp {

using Vector = HVX_Vector;
using VectorPair = HVX_VectorPair;
static_assert(sizeof(Vector) == kVectorBytes);

constexpr int32_t kOnes = 0x01010101;

inline int32_t min(int32_t a, int32_t b) { return a < b ? a : b; }

inline Vector load(const uint8_t* from) {
  Vector value;
  __builtin_memcpy(&value, from, kVectorBytes);
  return value;
}

inline Vector load_aligned(const void* from) { return *static_cast<const Vector*>(from); }

inline void store(uint8_t* to, Vector value) { __builtin_memcpy(to, &value, kVectorBytes); }

// Writes the first `count` bytes, or all if there are fewer. A masked store is aligned, so this may
// take two.
inline void store(uint8_t* to, Vector value, int32_t count) {
  if (count >= kVectorBytes) return store(to, value);
  const auto start = static_cast<int32_t>(reinterpret_cast<uintptr_t>(to) % kVectorBytes);
  const Vector turned = Q6_V_vlalign_VVR(value, value, start);
  auto* aligned = reinterpret_cast<Vector*>(to - start);
  const HVX_VectorPred before = Q6_Q_vsetq_R(start);
  const HVX_VectorPred until_end = Q6_Q_vsetq2_R(start + count);
  if (start + count <= kVectorBytes) {
    Q6_vmem_QRIV(Q6_Q_and_QQn(until_end, before), aligned, turned);
  } else {
    Q6_vmem_QnRIV(before, aligned, turned);
    Q6_vmem_QRIV(until_end, aligned + 1, turned);
  }
}

// The first `count` bytes, which are at least one, and then zeros.
inline Vector first_bytes(Vector value, int32_t count) {
  return Q6_V_vand_QV(Q6_Q_vsetq2_R(min(count, kVectorBytes)), value);
}

// Each word becomes the sum of all that are a multiple of `period` lanes from it.
inline Vector sum_of_words(Vector words, int32_t period = 1) {
  for (int32_t distance = 4 * period; distance < kVectorBytes; distance *= 2) {
    words = Q6_Vw_vadd_VwVw(words, Q6_V_vror_VR(words, distance));
  }
  return words;
}

// A word for each byte of a vector, in the order that widening gives: byte 4i + j has lane i of
// part j.
struct Words {
  Vector parts[4];

  // From the products of the even bytes, and of the odd ones.
  static Words of(VectorPair even, VectorPair odd) {
    return {{Q6_V_lo_W(even), Q6_V_lo_W(odd), Q6_V_hi_W(even), Q6_V_hi_W(odd)}};
  }
};

class Scaler {
 public:
  explicit Scaler(const Scale& scale)
      : limit_(Q6_V_vsplat_R(scale.limit)),
        shift_(Q6_V_vsplat_R(scale.shift)),
        mantissa_(Q6_V_vsplat_R(scale.mantissa)) {}
  explicit Scaler(const Lanes& lanes)
      : limit_(load_aligned(lanes.limit)),
        shift_(load_aligned(lanes.shift)),
        mantissa_(load_aligned(lanes.mantissa)) {}

  Vector operator()(Vector words) const {
    const Vector clamped = Q6_Vw_vmax_VwVw(Q6_Vw_vmin_VwVw(words, limit_), Q6_V_vnot_V(limit_));
    const Vector shifted = Q6_Vw_vasl_VwVw(clamped, shift_);
    return Q6_Vw_vmpyoacc_VwVwVh_s1_sat_shift(Q6_Vw_vmpye_VwVuh(shifted, mantissa_), shifted,
                                              mantissa_);
  }
  Words operator()(Words words) const {
    for (Vector& part : words.parts) part = (*this)(part);
    return words;
  }

 private:
  Vector limit_;
  Vector shift_;
  Vector mantissa_;
};

// Turns a Scaler's results into bytes.
class Rounder {
 public:
  explicit Rounder(const Rounding& rounding)
      : addend_(Q6_V_vsplat_R((rounding.zero_point << 16) + 0x8000)),
        lowest_(Q6_Vb_vsplat_R(rounding.lowest)),
        highest_(Q6_Vb_vsplat_R(rounding.highest)) {}

  Vector clamp(Vector bytes) const {
    return Q6_Vub_vmin_VubVub(Q6_Vub_vmax_VubVub(bytes, lowest_), highest_);
  }
  Vector operator()(const Words& scaled) const {
    const auto& [a, b, c, d] = scaled.parts;
    return clamp(Q6_Vub_vsat_VhVh(Q6_Vh_vshuffo_VhVh(raised(d), raised(b)),
                                  Q6_Vh_vshuffo_VhVh(raised(c), raised(a))));
  }
  // For vectors whose lanes follow one another.
  Vector in_order(Vector a, Vector b, Vector c, Vector d) const {
    return clamp(Q6_Vub_vpack_VhVh_sat(Q6_Vh_vpacko_VwVw(raised(d), raised(c)),
                                       Q6_Vh_vpacko_VwVw(raised(b), raised(a))));
  }

 private:
  // The upper half of each word is then the result.
  Vector raised(Vector scaled) const { return Q6_Vw_vadd_VwVw_sat(scaled, addend_); }

  Vector addend_;
  Vector lowest_;
  Vector highest_;
};

}  // namespace veery::hexagon::dsp
