// Kernels that find or use the positions of large values.
#include "backends/cpu/kernels/simd.h"

namespace veery::cpu::VEERY_TIER {
namespace {

void mark_matches(const float* values, const float* maxima, float position, int64_t count,
                  float* positions) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto matches = load_floats(values + at) == load_floats(maxima + at);
    store_up_to(hn::IfThenElse(matches, splat(position), load_floats(positions + at)),
                (count - at) * 4, positions + at);
  }
}

void keep_matches(const float* values, const float* positions, float position, int64_t count,
                  float* output) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto matches = load_floats(positions + at) == splat(position);
    store_up_to(hn::IfThenElseZero(matches, load_floats(values + at)), (count - at) * 4,
                output + at);
  }
}

VEERY_INLINE I32 keys_of(F32 values, int64_t count) {
  const I32 bits = hn::BitCast(kI32, values + hn::Zero(kF32));
  const I32 size = bits & hn::Set(kI32, INT32_MAX);
  const auto is_number =
      hn::And(size < hn::Set(kI32, 0x7F800001), hn::FirstN(kI32, smaller(count, kLanes)));
  return hn::IfThenElse(is_number, hn::IfThenElse(bits < hn::Zero(kI32), hn::Neg(size), size),
                        hn::Set(kI32, INT32_MIN));
}

// By bisection, since counting takes no branches.
VEERY_INLINE int32_t kth_largest(const int32_t* keys, int64_t count, int64_t k) {
  int64_t reached = INT32_MIN;
  for (int64_t step = int64_t{1} << 31; step > 0; step /= 2) {
    const I32 below = hn::Set(kI32, static_cast<int32_t>(reached + step - 1));
    int64_t above = 0;
    for (int64_t at = 0; at < count; at += kLanes) {
      above += static_cast<int64_t>(hn::CountTrue(kI32, load_words(keys + at) > below));
    }
    reached += above >= k ? step : 0;
  }
  return static_cast<int32_t>(reached);
}

// At least k keys reach the kth largest of the maxima of interleaved groups.
int64_t top_candidates(const float* values, int64_t count, int64_t k, int32_t* keys,
                       int32_t* positions) {
  const int64_t groups = (smaller(count, 3 * k + 64) + kLanes - 1) / kLanes * kLanes;
  int32_t* maxima = positions;
  for (int64_t first = 0; first < count; first += groups) {
    for (int64_t group = 0; group < smaller(groups, count - first); group += kLanes) {
      const I32 key = keys_of(load_floats(values + first + group), count - first - group);
      hn::StoreU(key, kI32, keys + first + group);
      hn::StoreU(first == 0 ? key : hn::Max(key, load_words(maxima + group)), kI32, maxima + group);
    }
  }
  const I32 least = hn::Set(kI32, kth_largest(maxima, groups, k));
  int64_t found = 0;
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto reaches =
        hn::AndNot(load_words(keys + at) < least, hn::FirstN(kI32, smaller(count - at, kLanes)));
    const I32 own = hn::Iota(kI32, 0) + hn::Set(kI32, static_cast<int32_t>(at));
    hn::StoreU(hn::Compress(own, reaches), kI32, positions + found);
    found += static_cast<int64_t>(hn::CountTrue(kI32, reaches));
  }
  return found;
}

}  // namespace

void add_position_kernels(KernelTable& table) {
  table.positions = {mark_matches, keep_matches, top_candidates};
}

}  // namespace veery::cpu::VEERY_TIER
