// Each converter's spelling of a normalization becomes one stage, and near misses keep their
// meaning.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/cpu/compare.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reduction.h"

namespace veery::testing {
namespace {

using enum ops::Binary::Kind;
using Unary = ops::Unary::Kind;
using Reduce = ops::Reduce::Kind;

class Spelling {
 public:
  Spelling(RandomGraph& graph, const Shape& shape, int axis = -1)
      : g_(graph), shape_(shape), axis_(axis), x_(graph.input(shape)) {}

  void keras2() {
    const ValueId mean = reduce(x_);
    const ValueId gain =
        binary(mul, inverse(reduce(binary(squared_difference, x_, mean))), weights());
    binary(add, binary(mul, x_, gain), binary(sub, weights(), binary(mul, mean, gain)));
  }
  void keras3() {
    const ValueId mean = reduce(x_);
    const ValueId centered = binary(sub, x_, mean);
    const ValueId variance = g_.add(
        ops::Binary{sub, {.low = 0}},
        {reduce(binary(squared_difference, x_, mean)), unary(Unary::square, reduce(centered))});
    binary(mul, centered, binary(mul, inverse(variance), weights()));
  }
  // A `share` other than one centres on something else than the mean.
  void torch(float share = 1) {
    const float each = 1.0F / static_cast<float>(length());
    const ValueId centered = binary(sub, x_, binary(mul, flat_sum(x_), scalar(share * each)));
    const ValueId variance = binary(mul, flat_sum(binary(mul, centered, centered)), scalar(each));
    const ValueId deviation = unary(Unary::sqrt, binary(add, variance, scalar(1e-3F)));
    binary(add, binary(mul, binary(div, centered, deviation), weights()), weights());
  }
  void rms() {
    const ValueId squares =
        binary(div, flat_sum(binary(mul, x_, x_)), scalar(static_cast<float>(length())));
    binary(mul, binary(mul, x_, inverse(squares)), weights());
  }
  void scaled_but_not_centered() {
    binary(mul, x_, inverse(reduce(binary(squared_difference, x_, reduce(x_)))));
  }
  void scaled_along_the_other_axis() {
    const ValueId squares =
        g_.add(ops::Reduce{Reduce::mean}, {unary(Unary::square, x_), g_.integers({-1})});
    binary(mul, x_, inverse(squares));
  }

 private:
  int64_t length() const { return shape_[shape_.rank() - 1]; }
  ValueId binary(ops::Binary::Kind kind, ValueId a, ValueId b) {
    return g_.add(ops::Binary{kind}, {a, b});
  }
  ValueId unary(Unary kind, ValueId a) { return g_.add(ops::Unary{kind}, {a}); }
  ValueId reduce(ValueId a) {
    return g_.add(ops::Reduce{Reduce::mean, true}, {a, g_.integers({axis_})});
  }
  ValueId flat_sum(ValueId a) {
    std::vector<int32_t> dims(shape_.begin(), shape_.end());
    dims.back() = 1;
    return g_.move(ops::Reshape{},
                   {g_.add(ops::Reduce{Reduce::sum}, {a, g_.integers({-1})}), g_.integers(dims)});
  }
  ValueId inverse(ValueId variance) {
    return unary(Unary::rsqrt, binary(add, variance, scalar(1e-3F)));
  }
  ValueId weights() { return g_.constant({}, {length()}); }
  ValueId scalar(float value) {
    const Tensor tensor({}, {});
    tensor.view().as<float>()[0] = value;
    return g_.constant(tensor);
  }

  RandomGraph& g_;
  Shape shape_;
  int axis_;
  ValueId x_;
};

using CpuNormalization = CpuStages;

TEST_F(CpuNormalization, EverySpellingIsOneStage) {
  const auto spelled = [](const Shape& shape, const auto& spell) {
    RandomGraph graph(static_cast<uint32_t>(shape[2]), Numerics::float32);
    Spelling spelling(graph, shape);
    spell(spelling);
    return stages(graph);
  };
  for (const Shape& shape : {Shape{1, 1, 7}, {2, 5, 16}, {1, 9, 49}, {3, 2, 1100}}) {
    EXPECT_EQ(spelled(shape, [](Spelling& s) { s.keras2(); }), "layer_norm");
    EXPECT_EQ(spelled(shape, [](Spelling& s) { s.keras3(); }), "layer_norm");
    EXPECT_EQ(spelled(shape, [](Spelling& s) { s.torch(); }), "layer_norm");
    EXPECT_EQ(spelled(shape, [](Spelling& s) { s.rms(); }), "rms_norm");
  }
}

TEST_F(CpuNormalization, NearMissesKeepTheirMeaning) {
  Spelling(floats_, {6, 6}).torch(0.9F);
  floats_.output(floats_.graph().nodes.back().outputs[0]);
  Spelling(floats_, {6, 6}, 0).keras2();
  floats_.output(floats_.graph().nodes.back().outputs[0]);
  Spelling(floats_, {6, 6}).scaled_but_not_centered();
  floats_.output(floats_.graph().nodes.back().outputs[0]);
  Spelling(floats_, {6, 6}).scaled_along_the_other_axis();
  EXPECT_THAT(stages(floats_), ::testing::Not(::testing::HasSubstr("norm")));
}

}  // namespace
}  // namespace veery::testing
