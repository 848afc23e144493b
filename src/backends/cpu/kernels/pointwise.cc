// Elementwise functions over strided blocks. They serve both as whole steps and, in place, as the
// epilogues of other kernels, which is why fusing them changes no result.
#include "backends/cpu/kernels/math.h"

namespace veery::cpu::VEERY_TIER {
namespace {

// Walks one row of a source. A repeated element is read from a vector of copies that never moves.
template <class T>
class Cursor {
 public:
  VEERY_METHOD void start(const PointwiseSource& source, int64_t row) {
    data_ = source.data + row * source.stride;
    step_ = kLanes * sizeof(T);
    if (!source.repeats) return;
    const hn::ScalableTag<T> tag;
    hn::Store(hn::Set(tag, *as<T>(data_)), tag, copies_);
    data_ = as<std::byte>(static_cast<const void*>(copies_));
    step_ = 0;
  }
  VEERY_METHOD F32 next(const Affine& affine) {
    data_ += step_;
    return load_real<T>(data_ - step_, affine);
  }
  VEERY_METHOD explicit Cursor(T* copies) : copies_(copies) {}

 private:
  T* copies_;
  const std::byte* data_ = nullptr;
  ptrdiff_t step_ = 0;
};

// kFunction takes (a, b, alpha), where b is a again unless kBinary.
template <class In, class Out, bool kBinary, auto kFunction>
void map(const PointwiseBlock& block_argument, const PointwiseParams& params_argument) {
  const PointwiseBlock block = block_argument;  // Stores cannot alias the copies.
  const PointwiseParams params = params_argument;
  const Writer<Out> writer(params.range);
  const F32 alpha = splat(params.alpha);
  alignas(kVectorBytes) In copies[2][kVectorBytes / sizeof(In)];
  Cursor<In> a(copies[0]);
  Cursor<In> b(copies[1]);
  const auto next = [&]() VEERY_LAMBDA {
    const F32 first = a.next(params.a);
    const F32 real = kFunction(first, kBinary ? b.next(params.b) : first, alpha);
    return hwy::IsFloat<Out>() ? real : real * splat(params.output_multiplier);
  };
  for (int64_t row = 0; row < block.rows; ++row) {
    a.start(block.a, row);
    if (kBinary) b.start(block.b, row);
    std::byte* output = block.output.data + row * block.output.stride;
    int64_t left = block.columns;
    constexpr int kBatch = sizeof(Out) == 1 ? 4 : 2;
    for (; left >= kBatch * kLanes; left -= kBatch * kLanes) {
      F32 values[kBatch];
      VEERY_UNROLL for (F32& value : values) value = next();
      writer.store(values, kBatch * kLanes, output);
      output += sizeof(Out) * kBatch * kLanes;
    }
    for (; left > 0; left -= kLanes, output += sizeof(Out) * kLanes) {
      writer.template store<1>({next()}, left, output);
    }
  }
}

#define VEERY_FUNCTION(name, expression)                                     \
  VEERY_INLINE F32 name##_of([[maybe_unused]] F32 a, [[maybe_unused]] F32 b, \
                             [[maybe_unused]] F32 alpha) {                   \
    return expression;                                                       \
  }

VEERY_FUNCTION(identity, a)
VEERY_FUNCTION(abs, hn::Abs(a))
VEERY_FUNCTION(neg, hn::Neg(a))
VEERY_FUNCTION(square, (a * a))
VEERY_FUNCTION(sqrt, hn::Sqrt(a))
VEERY_FUNCTION(rsqrt, splat(1.0F) / hn::Sqrt(a))
VEERY_FUNCTION(exp, exp(a))
VEERY_FUNCTION(log, log(a))
VEERY_FUNCTION(tanh, tanh(a))
VEERY_FUNCTION(logistic, gate(splat(1.0F), a))
VEERY_FUNCTION(silu, gate(a, a))
VEERY_FUNCTION(hard_swish,
               (a * clamp(hn::MulAdd(a, splat(1.0F / 6), splat(0.5F)), splat(0.0F), splat(1.0F))))
VEERY_FUNCTION(gelu, gelu(a))
// tanh(u) = 2 logistic(2u) - 1, with u = sqrt(2 / pi) (a + 0.044715 a^3).
VEERY_FUNCTION(gelu_tanh, gate(a, (a * polynomial((a * a), 1.59576912F, 0.0713548163F))))
VEERY_FUNCTION(leaky_relu, hn::IfThenElse(a < hn::Zero(kF32), (a * alpha), a))
VEERY_FUNCTION(floor, hn::Floor(a))
VEERY_FUNCTION(ceil, hn::Ceil(a))
VEERY_FUNCTION(round, hn::Round(a))
VEERY_FUNCTION(add, a + b)
VEERY_FUNCTION(sub, a - b)
VEERY_FUNCTION(mul, (a * b))
VEERY_FUNCTION(div, a / b)
VEERY_FUNCTION(min, lesser(a, b))
VEERY_FUNCTION(max, greater(a, b))
VEERY_FUNCTION(squared_difference, (a - b) * (a - b))
VEERY_FUNCTION(prelu, leaky_relu_of(a, a, b))
VEERY_FUNCTION(equal, hn::IfThenElseZero(a == b, splat(1.0F)))
VEERY_FUNCTION(not_equal, hn::IfThenZeroElse(a == b, splat(1.0F)))
VEERY_FUNCTION(less, hn::IfThenElseZero(a < b, splat(1.0F)))
VEERY_FUNCTION(less_equal, hn::IfThenElseZero(a <= b, splat(1.0F)))
VEERY_FUNCTION(keep_if, hn::IfThenZeroElse(b == hn::Zero(kF32), a))
VEERY_FUNCTION(keep_unless, hn::IfThenElseZero(b == hn::Zero(kF32), a))
VEERY_FUNCTION(merge, hn::Or(a, b))
VEERY_FUNCTION(blend, a + (b - a) * alpha)

template <auto kFunction>
constexpr PointwiseKernel kUnary = map<float, float, false, kFunction>;
template <auto kFunction, class T = float>
constexpr PointwiseKernel kBinary = map<T, T, true, kFunction>;

// A macro, as a template could not inline an expression that needs a wider instruction set.
#define VEERY_MAP_BYTES(block, expression)                                      \
  for (int64_t row = 0, rows = (block).rows; row < rows; ++row) {               \
    const std::byte* input = (block).a.data + row * (block).a.stride;           \
    std::byte* output = (block).output.data + row * (block).output.stride;      \
    for (int64_t at = 0, end = (block).columns; at < end; at += kVectorBytes) { \
      const U8 bytes = load_bytes(input + at);                                  \
      store_up_to(expression, end - at, output + at);                           \
    }                                                                           \
  }

void flip_sign_bit(const PointwiseBlock& block, const PointwiseParams& /*params*/) {
  VEERY_MAP_BYTES(block, bytes ^ hn::Set(kU8, 0x80))
}

#if HWY_ARCH_ARM_A64
// A lookup covers 64 entries, and leaves alone the lanes whose index is beyond them.
VEERY_INLINE U8 look_up_by_quarters(const uint8x16x4_t (&quarters)[4], U8 index) {
  uint8x16_t found = vqtbl4q_u8(quarters[0], index.raw);
  repeat<3>([&](int i) VEERY_LAMBDA {
    index = index - hn::Set(kU8, 64);
    found = vqtbx4q_u8(found, quarters[i + 1], index.raw);
  });
  return U8{found};
}

void look_up(const PointwiseBlock& block, const PointwiseParams& params) {
  uint8x16x4_t quarters[4];
  repeat<4>([&](int i) VEERY_LAMBDA { quarters[i] = vld1q_u8_x4(params.table + 64 * i); });
  VEERY_MAP_BYTES(block, look_up_by_quarters(quarters, bytes))
}
#else
// A byte shuffle looks up 16 entries, and gives zero for a negative index. So with the index
// falling by 16 each time, it reads each sixteenth of a half of the table up to its own. Those hold
// the xor of neighbouring sixteenths, so all but the last cancel.
VEERY_INLINE U8 look_up_by_sixteenths(const U8 (&changes)[16], U8 bytes) {
  U8 index = bytes & hn::Set(kU8, 127);
  U8 low = hn::Zero(kU8);
  U8 high = hn::Zero(kU8);
  VEERY_UNROLL for (int part = 0; part < 8; ++part) {
    low = low ^ hn::TableLookupBytesOr0(changes[part], index);
    high = high ^ hn::TableLookupBytesOr0(changes[8 + part], index);
    index = index - hn::Set(kU8, 16);
    asm(""
        : "+v"(index.raw), "+v"(low.raw),
          "+v"(high.raw));  // Keeps this order, which fits the registers.
  }
  const hn::ScalableTag<int8_t> signs;
  return hn::IfThenElse(hn::RebindMask(kU8, hn::BitCast(signs, bytes) < hn::Zero(signs)), high,
                        low);
}

void look_up(const PointwiseBlock& block, const PointwiseParams& params) {
  U8 changes[16];
  VEERY_UNROLL for (int part = 0; part < 16; ++part) {
    changes[part] = hn::LoadDup128(kU8, params.table + 16 * part);
    if (part % 8 != 0)
      changes[part] = changes[part] ^ hn::LoadDup128(kU8, params.table + 16 * (part - 1));
  }
  VEERY_MAP_BYTES(block, look_up_by_sixteenths(changes, bytes))
}
#endif

#if HWY_TARGET <= HWY_AVX3
__attribute__((target("avx512vbmi"))) void look_up_with_vbmi(const PointwiseBlock& block,
                                                             const PointwiseParams& params) {
  __m512i table[4];
  VEERY_UNROLL for (int i = 0; i < 4; ++i) table[i] = load_bytes(params.table + 64 * i).raw;
  VEERY_MAP_BYTES(
      block, U8{_mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes.raw),
                                       _mm512_permutex2var_epi8(table[0], bytes.raw, table[1]),
                                       _mm512_permutex2var_epi8(table[2], bytes.raw, table[3]))})
}
#endif

template <class T>
void blend_pixels(const std::byte* row, Affine input, const ResizeTap* taps, int64_t count,
                  int64_t channels, float* output) {
  for (const ResizeTap* tap = taps; tap != taps + count; ++tap, output += channels) {
    const ResizeTap at = *tap;
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      const std::byte* from = row + channel * sizeof(T);
      const F32 blended = blend_of(load_real<T>(from + at.low, input),
                                   load_real<T>(from + at.high, input), splat(at.weight));
      hn::StoreU(blended, kF32, output + channel);
    }
  }
}

}  // namespace

void add_pointwise_kernels(KernelTable& table) {
  table.pointwise = {
      .identity = kUnary<identity_of>,
      .abs = kUnary<abs_of>,
      .neg = kUnary<neg_of>,
      .square = kUnary<square_of>,
      .sqrt = kUnary<sqrt_of>,
      .rsqrt = kUnary<rsqrt_of>,
      .exp = kUnary<exp_of>,
      .log = kUnary<log_of>,
      .tanh = kUnary<tanh_of>,
      .logistic = kUnary<logistic_of>,
      .silu = kUnary<silu_of>,
      .hard_swish = kUnary<hard_swish_of>,
      .gelu = kUnary<gelu_of>,
      .gelu_tanh = kUnary<gelu_tanh_of>,
      .leaky_relu = kUnary<leaky_relu_of>,
      .floor = kUnary<floor_of>,
      .ceil = kUnary<ceil_of>,
      .round = kUnary<round_of>,
      .add = kBinary<add_of>,
      .sub = kBinary<sub_of>,
      .mul = kBinary<mul_of>,
      .div = kBinary<div_of>,
      .min = kBinary<min_of>,
      .max = kBinary<max_of>,
      .squared_difference = kBinary<squared_difference_of>,
      .prelu = kBinary<prelu_of>,
      .equal = map<float, uint8_t, true, equal_of>,
      .not_equal = map<float, uint8_t, true, not_equal_of>,
      .less = map<float, uint8_t, true, less_of>,
      .less_equal = map<float, uint8_t, true, less_equal_of>,
      .keep_if = kBinary<keep_if_of>,
      .keep_unless = kBinary<keep_unless_of>,
      .merge = kBinary<merge_of>,
      .add_bytes = kBinary<add_of, uint8_t>,
      .sub_bytes = kBinary<sub_of, uint8_t>,
      .mul_bytes = kBinary<mul_of, uint8_t>,
      .look_up = look_up,
      .flip_sign_bit = flip_sign_bit,
      .dequantize = {kUnary<identity_of>, map<uint8_t, float, false, identity_of>,
                     map<int16_t, float, false, identity_of>},
      .quantize = {kUnary<identity_of>, map<float, uint8_t, false, identity_of>,
                   map<float, int16_t, false, identity_of>},
  };
#if HWY_TARGET <= HWY_AVX3
  if (__builtin_cpu_supports("avx512vbmi")) table.pointwise.look_up = look_up_with_vbmi;
#endif
  table.resize[kFloat] = {blend_pixels<float>, kBinary<blend_of>};
  table.resize[kByte] = {blend_pixels<uint8_t>, map<float, uint8_t, true, blend_of>};
}

}  // namespace veery::cpu::VEERY_TIER
