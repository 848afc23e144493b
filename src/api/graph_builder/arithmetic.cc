// Operations that compute: elementwise functions, products, reductions, order and signals.
#include "api/graph_builder/request.h"
#include "ops/elementwise.h"
#include "ops/ordering.h"
#include "ops/product.h"
#include "ops/reduction.h"
#include "ops/sequence.h"
#include "ops/signals.h"
#include "ops/spectral.h"

namespace veery::builder {

const std::string_view kUnaryWords =
    "identity abs neg square sqrt rsqrt exp log sin cos tanh logistic hard_swish gelu gelu_tanh "
    "elu leaky_relu floor ceil round sign logical_not";
const std::string_view kBinaryWords =
    "add sub mul div min max squared_difference prelu pow floor_div floor_mod atan2 bitwise_and "
    "bitwise_xor shift_left shift_right equal not_equal less less_equal greater greater_equal "
    "logical_and logical_or";
const std::string_view kReduceWords =
    "reduce_sum reduce_mean reduce_max reduce_min reduce_product reduce_any reduce_all";
const std::string_view kMethodWords = "default gemm direct winograd";

namespace {

using UnaryKind = ops::Unary::Kind;
using BinaryKind = ops::Binary::Kind;

ops::Unary unary_of(Request& r, UnaryKind kind, const std::string& prefix) {
  return {kind, kind == UnaryKind::leaky_relu ? r.get(prefix + "alpha", 0.1F) : 0, r.clamp(prefix)};
}

Ids unary(Request& r, UnaryKind kind) { return r.emit(unary_of(r, kind, "")); }

Ids binary(Request& r, BinaryKind kind) {
  if (kind >= BinaryKind::equal) return r.emit(ops::Binary{kind}, {{DType::boolean}});
  return r.emit(ops::Binary{kind, r.clamp()});
}

Ids reduce(Request& r, ops::Reduce::Kind kind) {
  return r.emit(ops::Reduce{kind, r.flag("keep_dims")});
}

template <class Kind>
void add_kinds(Operations& all, std::string_view words, Ids (*operation)(Request&, Kind)) {
  int index = 0;
  for (const std::string& word : split_words(words)) {
    all[word] = [operation, kind = static_cast<Kind>(index++)](Request& r) {
      return operation(r, kind);
    };
  }
}

ops::Conv conv_of(Request& r) {
  return {
      r.window(), r.get("groups", 1), {}, r.choose("method", kMethodWords, ops::Conv::Method{})};
}

Ids conv(Request& r) {
  ops::Conv op = conv_of(r);
  op.clamp = r.clamp();
  return r.emit(op);
}

// Backends fuse these nodes as they would any others.
Ids fused_conv(Request& r) {
  r.takes_at_most(4);
  require_supported(is_float(r.type(0).dtype),
                    "post-operations are for floats: give each quantized step a call and a type");
  const Activation first = read_activation(r, "", "identity");
  const Activation last = read_activation(r, "final_", "identity");
  const ValueId addend = r.input(3);
  ops::Conv op = conv_of(r);
  if (!first.function) op.clamp = first.clamp;
  ValueId x = r.draft.compute(op, {r.input(0), r.input(1), r.inputs[2]});
  if (first.function) x = r.draft.compute(*first.function, {x});
  const ValueId sum = r.draft.compute(
      ops::Binary{BinaryKind::add, last.function ? ops::Clamp{} : last.clamp}, {x, addend});
  const std::optional<Shape> shape = r.draft.shape(sum);
  require(!shape || shape == r.draft.shape(x), "the addend widens the convolution's output");
  require_supported(r.result(r.type(0)) == r.type(0), "its output has the type of its input");
  return {last.function ? r.draft.compute(*last.function, {sum}) : sum};
}

Ids matmul(Request& r) {
  return r.emit(ops::MatMul{r.flag("transpose_a"), r.flag("transpose_b"),
                            r.choose("rows", "batched flatten keep_dims", ops::MatMul::Rows{}),
                            r.clamp()});
}

Ids range(Request& r) {
  r.takes_at_most(3);
  const ValueId length = r.draft.compute(ops::RangeLength{}, r.inputs, TensorType{DType::int32});
  r.inputs = {r.input(0), r.input(2), length};
  return r.emit(ops::Progression{});
}

auto complex_part(ops::ComplexPart::Kind kind) {
  return [kind](Request& r) {
    const bool wide = r.type(0).dtype == DType::complex128;
    return r.emit(ops::ComplexPart{kind}, {{wide ? DType::float64 : DType::float32}});
  };
}

auto softmax(bool log) {
  return [log](Request& r) { return r.emit(ops::Softmax{r.get("beta", 1.0F), log}); };
}

}  // namespace

Activation read_activation(Request& r, const std::string& prefix, std::string_view usual) {
  const std::string word = r.get(prefix + "activation", std::string(usual));
  if (word == "relu") return {std::nullopt, {.low = 0}};
  if (word == "relu6") return {std::nullopt, {0, 6}};
  const std::vector<std::string> words = split_words(kUnaryWords);
  const auto found = std::ranges::find(words, word);
  require(found != words.end(), "there is no activation '{}'", word);
  const ops::Unary op = unary_of(r, static_cast<UnaryKind>(found - words.begin()), prefix);
  return {op.kind == UnaryKind::identity ? std::nullopt : std::optional<Op>(op), op.clamp};
}

Operations arithmetic_operations() {
  Operations all{
      {"select", [](Request& r) { return r.emit(ops::Select{r.flag("by_rows")}, {r.type(1)}); }},
      {"cast", [](Request& r) { return r.emit(ops::Cast{}, {r.stated_result()}); }},

      {"conv", conv},
      {"fused_conv", fused_conv},
      {"transposed_conv",
       [](Request& r) {
         return r.emit(ops::TransposedConv{r.window(), r.clamp()});
       }},
      {"matmul", matmul},

      {"arg_max", giving(DType::int32, ops::ArgExtreme{true})},
      {"arg_min", giving(DType::int32, ops::ArgExtreme{false})},
      {"softmax", softmax(false)},
      {"log_softmax", softmax(true)},
      {"cumulative_sum",
       [](Request& r) {
         return r.emit(ops::CumulativeSum{r.flag("exclusive"), r.flag("reverse")});
       }},
      {"local_response_norm",
       [](Request& r) {
         return r.emit(ops::LocalResponseNorm{r.need<int>("radius"), r.get("bias", 1.0F),
                                              r.get("alpha", 1.0F), r.get("beta", 0.5F)});
       }},
      {"range", range},

      {"top_k",
       [](Request& r) {
         return r.emit(ops::TopK{}, {r.type(0), {DType::int32}});
       }},
      {"unique",
       [](Request& r) {
         return r.emit(ops::Unique{}, {r.type(0), {DType::int32}});
       }},
      {"bucketize",
       [](Request& r) {
         return r.emit(ops::Bucketize{r.need<std::vector<float>>("boundaries")}, {{DType::int32}});
       }},

      {"real_fft_2d", giving(DType::complex64, ops::RealFft2d{})},
      {"real", complex_part(ops::ComplexPart::Kind::real)},
      {"imaginary", complex_part(ops::ComplexPart::Kind::imaginary)},
      {"magnitude", complex_part(ops::ComplexPart::Kind::magnitude)},
      {"mel_filters",
       [](Request& r) {
         return r.emit(ops::MelFilters{r.need<int>("channels"), r.need<double>("lowest_hertz"),
                                       r.need<double>("highest_hertz")},
                       {{DType::float32}});
       }},
      {"hadamard", [](Request& r) { return r.emit(ops::Hadamard{r.need<int>("size")}); }},
      {"checked_difference",
       [](Request& r) { return r.emit(ops::CheckedDifference{r.need<float>("limit")}); }},
  };
  add_kinds(all, kUnaryWords, unary);
  add_kinds(all, kBinaryWords, binary);
  add_kinds(all, kReduceWords, reduce);
  return all;
}

}  // namespace veery::builder
