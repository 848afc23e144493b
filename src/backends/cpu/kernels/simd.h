// The vector types of this tier, and the few operations that Highway 1.0.3 lacks. Each file in this
// folder is compiled once per tier, into the namespace VEERY_TIER. They use no function from a
// shared header, the standard library's included, because the linker keeps one copy of those.
#pragma once

#include <hwy/highway.h>

#include "backends/cpu/kernel_table.h"

#define VEERY_INLINE static inline __attribute__((always_inline))
#define VEERY_METHOD __attribute__((always_inline))
#define VEERY_LAMBDA VEERY_METHOD
#define VEERY_UNROLL _Pragma("GCC unroll 32")

#if HWY_ARCH_ARM_A64
#include <arm_neon.h>
#define VEERY_VECTOR_REGISTER "+w"
#else
#define VEERY_VECTOR_REGISTER "+v"
#endif

#if HWY_TARGET <= HWY_AVX3
#define VEERY_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define VEERY_X86(name) _mm256_##name
#elif HWY_ARCH_X86
#define VEERY_X86(name) _mm_##name
#endif

namespace veery::cpu::VEERY_TIER {

void add_gemm_kernels(KernelTable& table);
void add_depthwise_kernels(KernelTable& table);
void add_byte_depthwise_kernels(KernelTable& table);
void add_row_kernels(KernelTable& table);
void add_pointwise_kernels(KernelTable& table);
void add_reduce_kernels(KernelTable& table);
void add_winograd_kernels(KernelTable& table);
void add_integer_winograd_kernels(KernelTable& table);
void add_nibble_kernels(KernelTable& table);
void add_bfloat16_kernels(KernelTable& table);
void add_float16_kernels(KernelTable& table);
void add_layout_kernels(KernelTable& table);
void add_position_kernels(KernelTable& table);
void add_recurrent_kernels(KernelTable& table);
void add_spectral_kernels(KernelTable& table);

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kF32;
constexpr hn::ScalableTag<int32_t> kI32;
constexpr hn::ScalableTag<int16_t> kI16;
constexpr hn::ScalableTag<uint8_t> kU8;
using F32 = hn::Vec<hn::ScalableTag<float>>;
using I32 = hn::Vec<hn::ScalableTag<int32_t>>;
using U8 = hn::Vec<hn::ScalableTag<uint8_t>>;

constexpr int kVectorBytes = sizeof(F32);
constexpr int kLanes = kVectorBytes / 4;
constexpr int kRegisters = kVectorBytes == 64 || HWY_ARCH_ARM_A64 ? 32 : 16;

template <class T>
VEERY_INLINE const T* as(const void* address) {
  return static_cast<const T*>(address);
}
template <class T>
VEERY_INLINE T* as(void* address) {
  return static_cast<T*>(address);
}

// Calls body(0) ... body(kCount - 1). GCC unrolls nested loops too late to keep an array of vectors
// in registers, whatever the pragma.
template <int kCount, class Body>
VEERY_INLINE void repeat(const Body& body) {
  if constexpr (kCount > 0) {
    repeat<kCount - 1>(body);
    body(kCount - 1);
  }
}

VEERY_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

VEERY_INLINE F32 splat(float value) { return hn::Set(kF32, value); }
VEERY_INLINE F32 load_floats(const void* from) { return hn::LoadU(kF32, as<float>(from)); }
VEERY_INLINE I32 load_words(const void* from) { return hn::LoadU(kI32, as<int32_t>(from)); }
VEERY_INLINE U8 load_bytes(const void* from) { return hn::LoadU(kU8, as<uint8_t>(from)); }

// A vector's worth of narrow integers, each extended to the lanes of `wide`.
template <class Narrow, class D>
VEERY_INLINE hn::Vec<D> load_widened(D wide, const void* from) {
  return hn::PromoteTo(wide, hn::LoadU(hn::Rebind<Narrow, D>(), as<Narrow>(from)));
}

template <class D>
VEERY_INLINE void store_leading_bytes(D tag, hn::Vec<D> bytes, int64_t count, uint8_t* to) {
  constexpr auto kHalf = static_cast<int64_t>(hn::MaxLanes(D()) / 2);
  if constexpr (kHalf > 0) {
    const hn::Half<D> half;
    auto rest = hn::LowerHalf(half, bytes);
    if ((count & kHalf) != 0) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, bytes);
      to += kHalf;
    }
    if ((count & (kHalf - 1)) != 0) store_leading_bytes(half, rest, count, to);
  }
  (void)tag;
}

// Stores the first `count` bytes of a vector, or all of it if it has no more.
template <class V>
VEERY_INLINE void store_up_to(V vector, int64_t count, void* to) {
  const hn::Repartition<uint8_t, hn::DFromV<V>> tag;
  const auto bytes = hn::BitCast(tag, vector);
  if (HWY_LIKELY(count >= static_cast<int64_t>(hn::MaxLanes(tag)))) {
    hn::StoreU(bytes, tag, as<uint8_t>(to));
  } else if constexpr (HWY_TARGET <= HWY_AVX3) {
    hn::BlendedStore(bytes, hn::FirstN(tag, count), tag, as<uint8_t>(to));
  } else {
    store_leading_bytes(tag, bytes, count, as<uint8_t>(to));
  }
}

// Where either operand is NaN, hn::Min and hn::Max give the second on x86, and the number on Arm.
// `lesser` and `greater` give the second on both, and `clamp` lets NaN through.
#if HWY_ARCH_ARM_A64
VEERY_INLINE F32 lesser(F32 a, F32 b) { return hn::IfThenElse(a < b, a, b); }
VEERY_INLINE F32 greater(F32 a, F32 b) { return hn::IfThenElse(a > b, a, b); }
VEERY_INLINE F32 clamp(F32 value, F32 low, F32 high) {
  return F32{vminq_f32(high.raw, vmaxq_f32(low.raw, value.raw))};
}

VEERY_INLINE I32 nearest(F32 value) { return I32{vcvtnq_s32_f32(value.raw)}; }

// ops::round_steps for uint8, four vectors at a time. Adding 1.5 * 2^23 leaves the nearest integer
// in the low bits, at a quarter of the cost of a conversion on a Cortex-A76.
class ByteRounder {
 public:
  VEERY_METHOD explicit ByteRounder(const OutputRange& range)
      : low_(splat(range.low - static_cast<float>(range.zero_point))),
        high_(rounded(splat(range.high - static_cast<float>(range.zero_point)))),
        zero_point_(hn::Set(kU8, static_cast<uint8_t>(range.zero_point))) {}

  VEERY_METHOD U8 by_blocks(F32 a, F32 b, F32 c, F32 d) const {
    return U8{vuzp1q_u8(shorts(a, b), shorts(c, d))} + zero_point_;
  }
  VEERY_METHOD U8 operator()(F32 a, F32 b, F32 c, F32 d) const { return by_blocks(a, b, c, d); }

 private:
  VEERY_INLINE I32 rounded(F32 value) { return hn::BitCast(kI32, value + splat(0x1.8p23F)); }

  VEERY_METHOD uint8x16_t shorts(F32 a, F32 b) const {
    const auto steps = [&](F32 value) VEERY_LAMBDA {
      return hn::BitCast(kI16, hn::Min(rounded(hn::Max(value, low_)), high_)).raw;
    };
    return vreinterpretq_u8_s16(vuzp1q_s16(steps(a), steps(b)));
  }

  F32 low_;
  I32 high_;
  U8 zero_point_;
};
#else
VEERY_INLINE F32 lesser(F32 a, F32 b) { return hn::Min(a, b); }
VEERY_INLINE F32 greater(F32 a, F32 b) { return hn::Max(a, b); }
VEERY_INLINE F32 clamp(F32 value, F32 low, F32 high) { return hn::Min(high, hn::Max(low, value)); }

// To nearest even. Unlike Highway's, it spends nothing on overflow, which gives INT32_MIN.
VEERY_INLINE I32 nearest(F32 value) { return I32{VEERY_X86(cvtps_epi32)(value.raw)}; }

// ops::round_steps for uint8, four vectors at a time.
class ByteRounder {
 public:
  VEERY_METHOD explicit ByteRounder(const OutputRange& range)
      : high_(splat(range.high - static_cast<float>(range.zero_point))),
        zero_point_(hn::Set(kI16, static_cast<int16_t>(range.zero_point))),
        low_(hn::Set(kU8, static_cast<uint8_t>(range.low))) {}

  // Each 16-byte block of the result has that block's four values of a, then of b, c and d.
  VEERY_METHOD U8 by_blocks(F32 a, F32 b, F32 c, F32 d) const {
    return hn::Max(U8{VEERY_X86(packus_epi16)(shorts(a, b).raw, shorts(c, d).raw)}, low_);
  }

  VEERY_METHOD U8 operator()(F32 a, F32 b, F32 c, F32 d) const {
    const I32 words = hn::BitCast(kI32, by_blocks(a, b, c, d));
    if constexpr (kVectorBytes == 16) return hn::BitCast(kU8, words);
    const I32 lane = hn::Iota(kI32, 0);
    constexpr int kBlocks = kVectorBytes / 16;
    constexpr int kShift = kBlocks / 2;
    const I32 order =
        hn::ShiftLeft<2>(lane & hn::Set(kI32, kBlocks - 1)) + hn::ShiftRight<kShift>(lane);
    return hn::BitCast(kU8, hn::TableLookupLanes(words, hn::IndicesFromVec(kI32, order)));
  }

 private:
  using I16 = hn::Vec<hn::ScalableTag<int16_t>>;

  VEERY_METHOD I16 shorts(F32 a, F32 b) const {
    const I16 packed{
        VEERY_X86(packs_epi32)(nearest(hn::Min(high_, a)).raw, nearest(hn::Min(high_, b)).raw)};
    return hn::SaturatedAdd(packed, zero_point_);
  }

  F32 high_;
  I16 zero_point_;
  U8 low_;
};
#endif

// Reads a vector of stored values as floats, and the real values they stand for.
template <class T>
VEERY_INLINE F32 load_stored(const std::byte* from) {
  if constexpr (hwy::IsFloat<T>()) {
    return load_floats(from);
  } else {
    return hn::ConvertTo(kF32, load_widened<T>(kI32, from));
  }
}

template <class T>
VEERY_INLINE F32 load_real(const std::byte* from, const Affine& affine) {
  if constexpr (hwy::IsFloat<T>()) return load_floats(from);
  return (load_stored<T>(from) - splat(static_cast<float>(affine.zero_point))) *
         splat(affine.scale);
}

// Clamps and stores floats; for integer types, it first rounds them from steps of the scale.
template <class T>
class Writer {
 public:
  VEERY_METHOD explicit Writer(const OutputRange& range)
      : rounder_(range),
        low_(splat(range.low - static_cast<float>(range.zero_point))),
        high_(splat(range.high - static_cast<float>(range.zero_point))),
        zero_point_(hn::Set(kI32, range.zero_point)) {}

  VEERY_METHOD const ByteRounder& rounder() const { return rounder_; }

  // Stores the first `count` elements, which reach into the last of the kCount vectors.
  template <int kCount>
  VEERY_METHOD void store(const F32 (&values)[kCount], int64_t count, std::byte* to) const {
    if constexpr (sizeof(T) == 1) {
      static_assert(kCount <= 4);
      constexpr int kLast = kCount - 1;
      const U8 bytes =
          kCount <= 2 ? rounder_(values[0], values[kLast], values[0], values[kLast])
                      : rounder_(values[0], values[1 % kCount], values[2 % kCount], values[kLast]);
      if constexpr (kCount == 1) {
        store_up_to(hn::LowerHalf(hn::LowerHalf(bytes)), count, to);
      } else if constexpr (kCount == 2) {
        store_up_to(hn::LowerHalf(bytes), count, to);
      } else {
        store_up_to(bytes, smaller(count, kCount * kLanes), to);
      }
    } else {
      VEERY_UNROLL for (int i = 0; i < kCount; ++i) {
        const int64_t left = i + 1 < kCount ? kLanes : count - i * kLanes;
        store_up_to(convert(values[i]), left * sizeof(T), to + sizeof(T) * i * kLanes);
      }
    }
  }

 private:
  VEERY_METHOD auto convert(F32 value) const {
    if constexpr (hwy::IsFloat<T>()) {
      return clamp(value, low_, high_);
    } else {
      const I32 steps = nearest(hn::Min(hn::Max(value, low_), high_));
      return hn::DemoteTo(hn::Rebind<T, hn::ScalableTag<int32_t>>(), steps + zero_point_);
    }
  }

  ByteRounder rounder_;
  F32 low_;
  F32 high_;
  I32 zero_point_;
};

}  // namespace veery::cpu::VEERY_TIER
