// One step of a sum or an extreme.
#pragma once

#include <type_traits>

#include "backends/cpu/kernels/simd.h"

namespace veery::cpu::VEERY_TIER {

// Float sums restart this often, so that rounding errors do not pile up over long runs.
constexpr int64_t kRunLength = 256;

// How T is folded: floats as they are, byte sums in 32 bits, and byte extremes in whole vectors.
template <class T, Fold kFold>
struct Folder {
  static constexpr bool kWidens = sizeof(T) == 1 && kFold == kSum;
  using Tag = hn::ScalableTag<std::conditional_t<kWidens, int32_t, T>>;
  using Vector = hn::Vec<Tag>;
  static constexpr auto kCount = static_cast<int64_t>(hn::MaxLanes(Tag()));

  VEERY_INLINE Vector neutral() {
    if constexpr (kFold == kSum) {
      return hn::Zero(Tag());
    } else if constexpr (hwy::IsFloat<T>()) {
      return kFold == kMin ? hn::Inf(kF32) : hn::Neg(hn::Inf(kF32));
    } else {
      return hn::Set(kU8, kFold == kMin ? 255 : 0);
    }
  }
  VEERY_INLINE Vector load(const std::byte* from) {
    if constexpr (kWidens) {
      return load_widened<T>(kI32, from);
    } else {
      return hn::LoadU(Tag(), as<T>(from));
    }
  }
  // Extremes skip NaN.
  VEERY_INLINE Vector fold(Vector total, Vector next) {
    if constexpr (kFold == kSum) return total + next;
    return kFold == kMax ? hn::Max(next, total) : hn::Min(next, total);
  }
  // Leaves the fold of all lanes in the first, and for floats in all.
  VEERY_INLINE Vector across(Vector total) {
    if constexpr (kFold == kSum) {
      return hn::SumOfLanes(Tag(), total);
    } else if constexpr (hwy::IsFloat<T>()) {
      return kFold == kMax ? hn::MaxOfLanes(kF32, total) : hn::MinOfLanes(kF32, total);
    } else {
      const hn::ScalableTag<uint32_t> words;
      total = fold(total, hn::BitCast(kU8, hn::ShiftRight<16>(hn::BitCast(words, total))));
      total = fold(total, hn::BitCast(kU8, hn::ShiftRight<8>(hn::BitCast(words, total))));
      const I32 low = hn::BitCast(kI32, total) & hn::Set(kI32, 255);
      return hn::BitCast(kU8,
                         kFold == kMax ? hn::MaxOfLanes(kI32, low) : hn::MinOfLanes(kI32, low));
    }
  }
  VEERY_INLINE void store(Vector total, const FoldResult& result, int64_t count, std::byte* to) {
    if constexpr (kWidens) {
      const F32 real =
          hn::ConvertTo(kF32, total - hn::Set(kI32, result.bias)) * splat(result.multiplier);
      Writer<T>(result.range)
          .template store<1>({real * splat(result.output_multiplier)}, count, to);
    } else if constexpr (hwy::IsFloat<T>()) {
      if (kFold == kSum) total = total * splat(result.multiplier);
      Writer<T>(result.range).template store<1>({total}, count, to);
    } else {
      const U8 low = hn::Set(kU8, static_cast<uint8_t>(result.range.low));
      const U8 high = hn::Set(kU8, static_cast<uint8_t>(result.range.high));
      store_up_to(hn::Min(hn::Max(total, low), high), count, to);
    }
  }
};

}  // namespace veery::cpu::VEERY_TIER
