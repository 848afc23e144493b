// Loads and stores for every format. Values are floats, which hold a stored byte exactly. Branches
// on arguments go the same way in all work-items.

// Quantized results follow ops/numerics.h operation for operation.
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
#define PARAMETERS(Arguments)                                                      \
  global uchar *arena, global const uchar *constants, global const uchar *weights, \
      const struct Job job, const struct Arguments a
#define CONTEXT \
  { arena, constants, weights, job }
#define LANES ((int4)(0, 1, 2, 3))
#define CONSTANTS(Type, offset) ((global const Type*)(c->constants + (offset)))

typedef struct {
  global uchar* arena;
  global const uchar* constants;
  global const uchar* weights;
  struct Job job;
} Context;

typedef struct {
  global const uchar* data;
  int format;
} Tensor;

INLINE int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }

// Four numbers from `first` on, stopping at the last one before `end`.
INLINE int4 lanes_from(int first, int end) { return min(first + LANES, (int4)(end - 1)); }

INLINE Tensor tensor(const Context* c, struct Access access) {
  global const uchar* space = access.space == kConstants ? c->constants : c->weights;
  if (access.space == kArena) space = c->arena;
  const Tensor result = {space + access.offset, access.format};
  return result;
}

INLINE float load_one(Tensor from, int at) {
  if (from.format == kFloat) return ((global const float*)from.data)[at];
  if (from.format == kHalf) return vload_half(at, (global const half*)from.data);
  return from.format == kSignedByte ? (int)as_char(from.data[at]) : (int)from.data[at];
}

INLINE float4 gather(Tensor from, int4 at) {
  return (float4)(load_one(from, at.s0), load_one(from, at.s1), load_one(from, at.s2),
                  load_one(from, at.s3));
}

// Lanes past `count` repeat the last element, so nothing is read beyond a tensor.
INLINE float4 load(Tensor from, int at, int count) {
  if (count < kLanes || at % kLanes != 0) return gather(from, lanes_from(at, at + count));
  if (from.format == kFloat) return ((global const float4*)from.data)[at / kLanes];
  if (from.format == kHalf) return vloada_half4(at / kLanes, (global const half*)from.data);
  const uchar4 bytes = ((global const uchar4*)from.data)[at / kLanes];
  return from.format == kSignedByte ? convert_float4(as_char4(bytes)) : convert_float4(bytes);
}

INLINE void store(const Context* c, int at, int count, float4 value) {
  global uchar* to = c->arena + c->job.output.offset;
  const int format = c->job.output.format;
  if (count >= kLanes && at % kLanes == 0) {
    if (format == kFloat) {
      ((global float4*)to)[at / kLanes] = value;
    } else if (format == kHalf) {
      vstorea_half4_rte(value, at / kLanes, (global half*)to);
    } else {
      ((global uchar4*)to)[at / kLanes] = convert_uchar4(convert_int4(value) & 255);
    }
    return;
  }
#pragma unroll 1
  for (const int end = at + min(count, (int)kLanes); at < end; ++at, value = value.s1230) {
    if (format == kFloat) {
      ((global float*)to)[at] = value.s0;
    } else if (format == kHalf) {
      vstore_half_rte(value.s0, at, (global half*)to);
    } else {
      to[at] = (int)value.s0 & 255;
    }
  }
}

INLINE int place_of(const Context* c, struct Layout layout, int index) {
  global const struct Axis* axis = CONSTANTS(struct Axis, layout.axes);
  int place = 0;
  for (int i = 1; i < layout.rank; ++i, ++axis) {
    place += index % axis->count * axis->stride;
    index /= axis->count;
  }
  return place + index * axis->stride;
}

// The elements that broadcast to the output's, from number `index` on.
INLINE float4 load_broadcast(const Context* c, Tensor from, struct Layout layout, int index,
                             int count) {
  const struct Axis inner = *CONSTANTS(struct Axis, layout.axes);
  if (layout.rank == 1 || index % inner.count + kLanes <= inner.count) {
    const int at = place_of(c, layout, index);
    return inner.stride == 0 ? (float4)load_one(from, at) : load(from, at, count);
  }
  float4 values = 0;
#pragma unroll 1
  for (int lane = 0; lane < kLanes; ++lane) {
    const int at = place_of(c, layout, index + min(lane, count - 1));
    values = (float4)(values.s123, load_one(from, at));
  }
  return values;
}

INLINE float4 real(float4 stored, struct Affine affine) {
  return (stored - affine.zero) * affine.scale;
}

// Correctly rounded, where OpenCL allows `/` an error of 2.5 ulp: of the two floats around the
// quotient, it takes the one that leaves the smaller remainder.
INLINE float4 divide(float4 a, float4 b) {
  const float4 inverse = 1.0f / b;
  const float4 guess = a * inverse;
  const float4 near = fma(fma(-guess, b, a), inverse, guess);
  const float4 remainder = fma(-near, b, a);
  const int4 outward = (as_int4(remainder) ^ as_int4(a)) >= 0;
  const float4 other = as_float4(as_uint4(near) + select((uint4)UINT_MAX, (uint4)1, outward));
  const float4 best = fabs(fma(-other, b, a)) < fabs(remainder) ? other : near;
  return isnormal(near) && isnormal(inverse) ? best : a / b;
}

// A sum with what its roundings lost. For bytes the two together are exact.
typedef struct {
  float4 value;
  float4 lost;
} Total;

INLINE Total empty_total(int combination) {
  Total total = {(float4)0, (float4)0};
  if (combination == kProduct) total.value = 1;
  if (combination == kLargest) total.value = -INFINITY;
  if (combination == kSmallest) total.value = INFINITY;
  return total;
}

INLINE void combine(Total* total, int combination, float4 term) {
  if (combination == kSum) {
    const float4 sum = total->value + term;
    const float4 added = sum - total->value;
    total->lost += (total->value - (sum - added)) + (term - added);
    total->value = sum;
  } else if (combination == kProduct) {
    total->value *= term;
  } else {  // Like the reference, these pass over NaN.
    const int4 wins = combination == kLargest ? term > total->value : term < total->value;
    total->value = wins ? term : total->value;
  }
}

INLINE float4 value_of(Total total) {
  return isfinite(total.value) ? total.value + total.lost : total.value;
}
