// What follows every kernel's own work: rounding, the elementwise nodes that were fused into it,
// and the store. Each node keeps its own rounding, so fusion changes no 8-bit result.

// NaN passes a clamp, and quantizes to the lowest value.
INLINE float4 rounded(float4 value, struct Rounding rounding) {
  value = value < rounding.low ? rounding.low : value > rounding.high ? rounding.high : value;
  if (!rounding.quantizes) return value;
  value = rint(value * rounding.multiplier) + rounding.zero;
  return value > rounding.highest  ? rounding.highest
         : value > rounding.lowest ? value
                                   : rounding.lowest;
}

// Rounded once, as the reference's is.
INLINE float4 squared_difference(float4 x, float4 y) {
  Total difference = {x, (float4)0};
  combine(&difference, kSum, -y);
  const float4 square = difference.value * difference.value;
  const float4 correction = 2.0f * difference.value * difference.lost;
  return isfinite(square) ? fma(difference.value, difference.value, correction) : square;
}

INLINE float4 apply(int function, float4 x, float4 y, float alpha) {
  switch (function) {
    case kAbs:
      return fabs(x);
    case kNegate:
      return -x;
    case kSquare:
      return x * x;
    case kSqrt:
      return sqrt(x);
    case kRsqrt:
      return rsqrt(x);
    case kExp:
      return exp(x);
    case kTanh:
      return tanh(x);
    case kLogistic:
      return 1.0f / (1.0f + exp(-x));
    case kHardSwish:
      return x * (clamp(x + 3.0f, 0.0f, 6.0f) / 6.0f);
    case kGelu:
      return 0.5f * x * erfc(-M_SQRT1_2_F * x);
    case kGeluTanh:  // (1 + tanh(u)) / 2 is the logistic of 2u, which does not cancel.
      return x / (1.0f + exp(-M_SQRT2_F * M_2_SQRTPI_F * (x + 0.044715f * x * x * x)));
    case kLeakyRelu:
      return x < 0.0f ? x * alpha : x;
    case kAdd:
      return x + y;
    case kSubtract:
      return x - y;
    case kMultiply:
      return x * y;
    case kDivide:
      return divide(x, y);
    case kMin:
      return x < y ? x : y;
    case kMax:
      return x > y ? x : y;
    case kSquaredDifference:
      return squared_difference(x, y);
    case kPrelu:
      return x < 0.0f ? x * y : x;
#ifdef RARE_FUNCTIONS
    case kLog:
      return log(x);
    case kSin:
      return sin(x);
    case kCos:
      return cos(x);
    case kElu:
      return x < 0.0f ? expm1(x) : x;
    case kFloor:
      return floor(x);
    case kCeil:
      return ceil(x);
    case kRound:
      return rint(x);
    case kSign:
      return x > 0.0f ? (float4)1 : x < 0.0f ? (float4)-1 : (float4)0;
    case kPow:
      return pow(x, y);
    case kAtan2:
      return atan2(x, y);
#endif
    default:
      return x;
  }
}

// Takes the kernel's real results for the output's elements from number `index` on. Only the
// first `count` lanes are stored.
INLINE void finish(const Context* c, int index, int count, float4 result) {
  const float4 first = rounded(result, c->job.rounding);
  float4 value = first;
  global const struct Operation* operation = CONSTANTS(struct Operation, c->job.operations);
#pragma unroll 1
  for (int left = c->job.operation_count; left > 0; --left, ++operation) {
    const Tensor operand = tensor(c, operation->operand);
    if (operation->function == kLookUp) {
      const Tensor table = {operand.data, kFloat};
      value = gather(table, convert_int4(value) & 255);
      continue;
    }
    float4 other = operation->source == kFirstValue ? first : value;
    if (operation->source == kTensor) {
      other = load_broadcast(c, operand, operation->layout, index, count);
    }
    other = real(other, operation->operand_affine);
    value = real(value, operation->affine);
    const bool swapped = operation->operand_comes_first;
    value = apply(operation->function, swapped ? other : value, swapped ? value : other,
                  operation->alpha);
    value = rounded(value, operation->rounding);
  }
  store(c, index, count, value);
}

// For convolutions and products: what the sums of four output channels need to become results.
typedef struct {
  uint4 bias;  // An integer, or a float's bits.
  float4 multiplier;
} Terms;

INLINE Terms terms_of(const Context* c, struct Scaling scaling, int channel, int count) {
  const Tensor bias = tensor(c, c->job.bias);
  Terms terms = {(uint4)0, (float4)1};
  if (scaling.arithmetic == kQuantized) {
    global const uint* words = (global const uint*)bias.data + channel;
    const int4 at = lanes_from(0, count);
    terms.bias = (uint4)(words[at.s0], words[at.s1], words[at.s2], words[at.s3]);
  } else {
    terms.bias = as_uint4(load(bias, channel, count));
  }
  if (scaling.arithmetic != kFloating) {
    const Tensor multipliers = {c->constants + scaling.multipliers, kFloat};
    terms.multiplier = load(multipliers, channel, count);
  }
  return terms;
}

// In steps of the output. The sum wraps at 32 bits.
INLINE float4 requantized(uint4 sum, Terms terms) {
  return convert_float4(as_int4(sum + terms.bias)) * terms.multiplier;
}
