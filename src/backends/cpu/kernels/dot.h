// The three ways to multiply and accumulate (Dot in kernel_table.h). Products and depthwise
// convolutions are each written once, over these.
#pragma once

#include "backends/cpu/kernels/simd.h"

#if defined(__AVX512VNNI__)
#define VEERY_VNNI(name) _mm512_##name##_epi32
#elif defined(__AVXVNNI__)
#define VEERY_VNNI(name) _mm256_##name##_avx_epi32
#endif

#if defined(VEERY_VNNI) || HWY_ARCH_ARM_A64
#define VEERY_BYTE_DOT
#endif

namespace veery::cpu::VEERY_TIER {

VEERY_INLINE I32 broadcast_word(const std::byte* from) {
  int32_t word = 0;
  __builtin_memcpy(&word, from, sizeof(word));
  return hn::Set(kI32, word);
}

struct FloatDot {
  using Vector = F32;
  using Sums = F32;
  using Input = float;  // Of a depthwise convolution.
  static constexpr int kDepth = 1;
  static constexpr int kWeightBytes = kVectorBytes;  // Of a vector in a product's panel.

  VEERY_INLINE F32 load(const void* from) { return load_floats(from); }
  VEERY_INLINE F32 load_sums(const void* from) { return load_floats(from); }
  VEERY_INLINE F32 load_panel(const std::byte* from) { return load_floats(from); }
  VEERY_INLINE F32 broadcast(const std::byte* from) { return splat(*as<float>(from)); }
  VEERY_INLINE F32 load_column(const std::byte* const* rows, ptrdiff_t offset) {
    return load_floats(rows[0] + offset);
  }
  VEERY_INLINE F32 add(F32 sums, F32 inputs, F32 weights) {
    return hn::MulAdd(inputs, weights, sums);
  }
};

struct IntegerDot {
  using Vector = I32;
  // I32 holds 64-bit lanes that each operation casts. GCC then carries both forms through a loop,
  // and spills them; so sums have a type of their own.
  using Sums = int32_t __attribute__((vector_size(kVectorBytes)));
  static constexpr int kInputOffset = 0;  // What `shifted` subtracts from each activation.

  VEERY_INLINE I32 load(const void* from) { return load_words(from); }
  VEERY_INLINE Sums load_sums(const void* from) {
    Sums sums;
    __builtin_memcpy(&sums, from, sizeof(sums));
    return sums;
  }
  VEERY_INLINE I32 words(Sums sums) { return I32{reinterpret_cast<decltype(I32::raw)>(sums)}; }
  VEERY_INLINE F32 floats(Sums sums) { return hn::ConvertTo(kF32, words(sums)); }
  VEERY_INLINE I32 broadcast(const std::byte* from) { return broadcast_word(from); }
  VEERY_INLINE I32 shifted(I32 inputs) { return inputs; }
};

#if HWY_ARCH_ARM_A64
// Products do not use `add`: they multiply by lane (arm_tile.h).
struct PairDot : IntegerDot {
  static constexpr int kDepth = 2;
  static constexpr int kWeightBytes = kVectorBytes / 2;
};

// For depthwise convolution of int16. Each half of a vector has one of the two rows.
struct ShortPairDot : PairDot {
  using Input = int16_t;

  VEERY_INLINE I32 load(const void* from) {
    const int16x4x2_t rows = vld2_s16(as<int16_t>(from));
    return I32{vreinterpretq_s32_s16(vcombine_s16(rows.val[0], rows.val[1]))};
  }
  VEERY_INLINE I32 load_column(const std::byte* const* rows, ptrdiff_t offset) {
    return I32{vcombine_s32(vld1_s32(as<int32_t>(rows[0] + offset)),
                            vld1_s32(as<int32_t>(rows[1] + offset)))};
  }
  VEERY_INLINE Sums add(Sums sums, I32 inputs, I32 weights) {
    const int16x8_t a = vreinterpretq_s16_s32(inputs.raw);
    const int16x8_t w = vreinterpretq_s16_s32(weights.raw);
    return vmlal_high_s16(vmlal_s16(sums, vget_low_s16(a), vget_low_s16(w)), a, w);
  }
};

// Before i8mm, both factors must have the same sign. Flipping a bit of the activations costs one
// instruction for a whole row of a tile, and what it takes off a sum is known from the weights.
struct ByteDot : IntegerDot {
  static constexpr int kDepth = 4;
  static constexpr int kWeightBytes = kVectorBytes;

  VEERY_INLINE I32 load_panel(const std::byte* from) { return load_words(from); }
  VEERY_INLINE int8x16_t bytes(I32 words) { return vreinterpretq_s8_s32(words.raw); }
#ifdef __ARM_FEATURE_MATMUL_INT8
  VEERY_INLINE Sums add(Sums sums, I32 inputs, I32 weights) {
    return vusdotq_s32(sums, hn::BitCast(kU8, inputs).raw, bytes(weights));
  }
#else
  static constexpr int kInputOffset = 128;
  VEERY_INLINE I32 shifted(I32 inputs) { return inputs ^ hn::BitCast(kI32, hn::Set(kU8, 0x80)); }
  VEERY_INLINE I32 broadcast(const std::byte* from) { return shifted(broadcast_word(from)); }
#ifdef __ARM_FEATURE_DOTPROD
  VEERY_INLINE Sums add(Sums sums, I32 inputs, I32 weights) {
    return vdotq_s32(sums, bytes(inputs), bytes(weights));
  }
#endif
#endif
};
#else
// Panels keep their weights in 8 bits, to halve the memory, and widen them as they are loaded.
struct PairDot : IntegerDot {
  static constexpr int kDepth = 2;
  static constexpr int kWeightBytes = kVectorBytes / 2;

  VEERY_INLINE I32 load_panel(const std::byte* from) {
    return hn::BitCast(kI32, load_widened<int8_t>(kI16, from));
  }
  VEERY_INLINE I32 ones() { return hn::Set(kI32, 0x00010001); }
  VEERY_INLINE Sums add(Sums sums, I32 inputs, I32 weights) {
#ifdef VEERY_VNNI
    return reinterpret_cast<Sums>(VEERY_VNNI(dpwssd)(words(sums).raw, inputs.raw, weights.raw));
#else
    return sums + reinterpret_cast<Sums>(VEERY_X86(madd_epi16)(inputs.raw, weights.raw));
#endif
  }
};

// For depthwise convolution of int16, whose zero point is zero.
struct ShortPairDot : PairDot {
  using Input = int16_t;

  VEERY_INLINE I32 load_column(const std::byte* const* rows, ptrdiff_t offset) {
    return load_widened<uint16_t>(kI32, rows[0] + offset) |
           hn::ShiftLeft<16>(load_widened<uint16_t>(kI32, rows[1] + offset));
  }
};

#ifdef VEERY_VNNI
struct ByteDot : IntegerDot {
  static constexpr int kDepth = 4;
  static constexpr int kWeightBytes = kVectorBytes;

  VEERY_INLINE I32 load_panel(const std::byte* from) { return load_words(from); }
  VEERY_INLINE I32 ones() { return hn::Set(kI32, 0x01010101); }
  VEERY_INLINE Sums add(Sums sums, I32 inputs, I32 weights) {
    return reinterpret_cast<Sums>(VEERY_VNNI(dpbusd)(words(sums).raw, inputs.raw, weights.raw));
  }
};
#endif
#endif

}  // namespace veery::cpu::VEERY_TIER
