// Rules for operators that draw random numbers.
#include "frontends/tflite/lowering.h"
#include "ops/random.h"

namespace veery::tflite {
namespace {

// LiteRT keeps 32 bits of a seed, and extends their sign.
uint64_t narrowed(int64_t seed) { return static_cast<uint64_t>(static_cast<int32_t>(seed)); }

ops::RandomSource source_of(Lowering& op) {
  const auto& options = op.options<schema::RandomOptions>();
  return {op.scope().slot(fmt::format("random {} {}", op.graph().index, op.output())),
          narrowed(options.seed()), narrowed(options.seed2())};
}

// Only the declared shape of its second output says how many it draws.
void random_bits(Lowering& op) {
  using enum schema::RngAlgorithm;
  const auto algorithm =
      or_defaults(op.table().builtin_options_2_as_StablehloRngBitGeneratorOptions()).algorithm();
  require(algorithm == DEFAULT || algorithm == PHILOX || algorithm == THREEFRY,
          "algorithm {} does not exist", static_cast<int>(algorithm));
  require(op.outputs().size() == 2, "it has {} outputs instead of 2", op.outputs().size());
  op.emit(ops::RandomBits{algorithm == THREEFRY, op.value(op.outputs()[1]).shape});
}

}  // namespace

std::vector<Rule> random_rules() {
  using enum schema::BuiltinOperator;
  return {
      {MULTINOMIAL, [](Lowering& op) { op.emit(ops::Multinomial{source_of(op)}); }},
      {RANDOM_STANDARD_NORMAL,
       [](Lowering& op) {
         op.emit(ops::RandomFloats{source_of(op), true});
       }},
      {RANDOM_UNIFORM, [](Lowering& op) { op.emit(ops::RandomFloats{source_of(op)}); }},
      {STABLEHLO_RNG_BIT_GENERATOR, random_bits},
  };
}

}  // namespace veery::tflite
