// Worked values for the reference, and what it must refuse.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "ops/detection.h"
#include "ops/elements.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/reduction.h"
#include "ops/spectral.h"
#include "veery/error.h"

namespace veery::ops {
namespace {

using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Numbers = std::vector<double>;
using Tensors = std::vector<Tensor>;

const TensorType kFloat{DType::float32};
const TensorType kInt{DType::int32};

TensorType int8(float scale, int32_t zero_point) { return {DType::int8, {{scale}, {zero_point}}}; }

Tensor stored(const TensorType& type, const Shape& shape, const Numbers& values) {
  Tensor tensor(type, shape);
  for (int i = 0; i < shape.element_count(); ++i)
    Elements(tensor.view()).set_stored(i, values.at(i));
  return tensor;
}
Tensor floats(const Shape& shape, const Numbers& values) { return stored(kFloat, shape, values); }
Tensor list(const Numbers& values) { return stored(kInt, {std::ssize(values)}, values); }
Tensor counting(const Shape& shape) {
  Numbers values(shape.element_count());
  std::iota(values.begin(), values.end(), 0);
  return floats(shape, values);
}

Tensors run_all(const Op& op, const Tensors& inputs, const std::vector<TensorType>& types) {
  std::vector<TensorView> in;
  std::vector<TensorView> out;
  for (const Tensor& input : inputs) in.push_back(input.view());
  for (const TensorType& type : types) out.push_back({&type});
  op.check({in, out});
  op.infer({in, out});
  Tensors results;
  for (TensorView& view : out) {
    view = results.emplace_back(*view.type, view.shape).view();
    std::fill_n(view.bytes(), view.byte_size(), std::byte{0x55});  // Shows what is left unwritten.
  }
  op.evaluate({in, out});
  return results;
}
Tensor run(const Op& op, const Tensors& inputs, const TensorType& type = kFloat) {
  return run_all(op, inputs, {type})[0];
}

Numbers values_of(const Tensor& tensor) {
  Numbers values(tensor.view().element_count());
  for (int i = 0; i < std::ssize(values); ++i) values[i] = Elements(tensor.view()).stored(i);
  return values;
}

void expect_tensor(const Tensor& actual, const std::string& dims, const Numbers& values) {
  EXPECT_EQ(to_string(actual.view().shape), dims);
  EXPECT_THAT(values_of(actual), values);
}

#define EXPECT_TENSOR(tensor, dims, ...)                 \
  {                                                      \
    SCOPED_TRACE(#tensor);                               \
    expect_tensor(tensor, dims, Numbers({__VA_ARGS__})); \
  }
#define EXPECT_REFUSED(call, words) \
  EXPECT_THAT([&] { call; }, ThrowsMessage<Error>(HasSubstr(words)))

TEST(Elements, EveryHalfSurvivesARoundTrip) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const Tensor tensor({dtype}, {});
    uint16_t& bits = tensor.view().as<uint16_t>()[0];
    const Elements elements(tensor.view());
    for (int pattern = 0; pattern < 0x10000; ++pattern) {
      bits = pattern;
      const double value = elements.real(0);
      elements.set_real(0, value);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(elements.real(0)) : bits == pattern) << pattern;
    }
  }
}

TEST(Elements, HalvesRoundToEvenAndOverflowToInfinity) {
  const Tensor halves = stored({DType::float16}, {5}, {2049, 2051, 65519, 65520, 0x1.8p-24});
  EXPECT_TENSOR(run(Unary{}, {halves}), "[5]", 2048, 2052, 65504, INFINITY, 0x1p-23);
}

TEST(Elements, ScalesFollowAxesAndBlocks) {
  const Numbers ones{1, 1, 1, 1};
  const Tensor by_axis = stored({DType::int8, {{2, 3}, {0, -1}, 1}}, {2, 2}, ones);
  EXPECT_THAT(real_values(by_axis.view()), ElementsAreArray({2, 6, 2, 6}));
  const Tensor by_block = stored({DType::int4, {{2, 3}, {0, 0}, 0, 2}}, {1, 4}, ones);
  EXPECT_THAT(real_values(by_block.view()), ElementsAreArray({2, 2, 3, 3}));
  EXPECT_REFUSED(stored({DType::int8, {{2, 3}, {0, 0}}}, {4}, ones), "2 scales do not fit");
  EXPECT_REFUSED(assign_real_values(by_axis.view(), {}), "0 values do not fill");
}

TEST(Elementwise, QuantizingRoundsToEvenAndSaturates) {
  EXPECT_TENSOR(run(Unary{}, {floats({5}, {0.25, 0.75, 100, -100, NAN})}, int8(0.5F, 1)), "[5]", 1,
                3, 127, -128, -128);
}

TEST(Elementwise, BroadcastsAtTheLastAxesInOperandOrder) {
  EXPECT_TENSOR(
      run(Binary{Binary::Kind::sub, {.low = 8}}, {floats({2}, {10, 20}), counting({3, 1})}),
      "[3, 2]", 10, 20, 9, 19, 8, 18);
  EXPECT_REFUSED(run(Binary{}, {counting({2}), counting({3})}), "do not broadcast");
  EXPECT_REFUSED(run(Binary{}, {counting({1}), list({1})}), "(float32, int32) -> (float32)");
}

TEST(Elementwise, IntegersAreExact) {
  const Tensors operands{list({7, -7, 7, INT32_MIN}), list({2, 2, -2, -1})};
  EXPECT_TENSOR(run(Binary{Binary::Kind::div}, operands, kInt), "[4]", 3, -3, -3, INT32_MIN);
  EXPECT_TENSOR(run(Binary{Binary::Kind::floor_div}, operands, kInt), "[4]", 3, -4, -4, INT32_MIN);
  EXPECT_TENSOR(run(Binary{Binary::Kind::floor_mod}, operands, kInt), "[4]", 1, 1, -1, 0);
  EXPECT_REFUSED(run(Binary{Binary::Kind::div}, {list({1}), list({0})}, kInt), "divided by zero");
  EXPECT_TENSOR(run(Cast{}, {floats({3}, {-1.9, 1.9, 1e20})}, kInt), "[3]", -1, 1, INT32_MAX);
}

TEST(Elementwise, SelectRunsAlongRowsOnlyWhenAsked) {
  const Tensors operands{stored({DType::boolean}, {2}, {1, 0}), counting({2, 2}), floats({}, {9})};
  EXPECT_TENSOR(run(Select{}, operands), "[2, 2]", 0, 9, 2, 9);
  EXPECT_TENSOR(run(Select{.by_rows = true}, operands), "[2, 2]", 0, 1, 9, 9);
}

TEST(Products, ConvolutionPadsStridesDilatesAndGroups) {
  const Tensor ones = floats({1, 2, 2, 1}, {1, 1, 1, 1});
  const WindowAxis strided{.stride = 2, .padding = Padding::same};
  EXPECT_TENSOR(run(Conv{{strided, strided}}, {counting({1, 3, 3, 1}), ones, floats({1}, {100})}),
                "[1, 2, 2, 1]", 108, 107, 113, 108);
  EXPECT_TENSOR(run(Conv{{{{.dilation = 2}, {}}}}, {counting({1, 3, 3, 1}), ones}), "[1, 1, 2, 1]",
                14, 18);
  EXPECT_TENSOR(run(Conv{.groups = 2}, {floats({1, 1, 1, 2}, {1, 10}), counting({4, 1, 1, 1})}),
                "[1, 1, 1, 4]", 0, 1, 20, 30);
  EXPECT_TENSOR(run(Conv{}, {counting({0, 3, 3, 1}), ones}), "[0, 2, 2, 1]");
  EXPECT_REFUSED(run(Conv{{{{.stride = 0}, {}}}}, {ones, ones}), "stride 0");
  EXPECT_REFUSED(run(Conv{}, {counting({1, 3, 3, 2}), ones}), "must have 1 channels");
  EXPECT_REFUSED(run(Conv{}, {ones, ones, counting({2})}), "the bias must have 1");
}

TEST(Products, TransposedConvolutionOverlapsItsTaps) {
  const TransposedConv op{{{{}, {.stride = 2}}}};
  const Tensor input = floats({1, 1, 2, 1}, {1, 10});
  const Tensor weights = floats({1, 1, 3, 1}, {1, 2, 3});
  EXPECT_TENSOR(run(op, {input, weights}), "[1, 1, 5, 1]", 1, 2, 13, 20, 30);
  EXPECT_REFUSED(run(op, {input, weights, counting({1}), list({1, 1, 9, 1})}), "does not fit");
}

TEST(Products, MatMulTransposesAndBroadcasts) {
  EXPECT_TENSOR(run(MatMul{.transpose_a = true}, {counting({2, 3}), counting({2, 2, 1})}),
                "[2, 3, 1]", 3, 4, 5, 9, 14, 19);
  const MatMul flat{.transpose_b = true, .rows = MatMul::Rows::flatten};
  EXPECT_TENSOR(run(flat, {counting({2, 1, 3}), floats({1, 2}, {1, 10})}), "[3, 1]", 10, 32, 54);
  EXPECT_REFUSED(run(flat, {counting({5}), counting({1, 2})}), "rows of 2 elements");
}

TEST(Products, QuantizedSumsUseEachChannelsScale) {
  // The steps (2, 4) meet (1, 1) and (3, 0); with the bias the sums are 10 and 5.
  const Tensors operands{stored(int8(0.5F, 1), {1, 2}, {3, 5}),
                         stored({DType::int8, {{0.5F, 1}, {0, 2}}}, {2, 2}, {1, 1, 5, 2}),
                         list({4, -1})};
  EXPECT_TENSOR(run(MatMul{.transpose_b = true}, operands, int8(0.25F, -3)), "[1, 2]", 7, 7);
  EXPECT_TENSOR(run(MatMul{.transpose_b = true}, operands, int8(1, 0)), "[1, 2]", 2, 2);
}

TEST(Products, DynamicRangeQuantizesEachRow) {
  // The rows' steps are 1 and 2, to which 0.4 and 2.9 round.
  const Tensors operands{floats({2, 2}, {255, 0.4, 510, 2.9}), stored(int8(2, 0), {2, 1}, {1, 1})};
  EXPECT_TENSOR(run(MatMul{}, operands), "[2, 1]", 510, 1024);
}

TEST(Images, AveragesLeaveOutPadding) {
  const WindowAxis same{.padding = Padding::same};
  EXPECT_TENSOR(run(Pool{Pool::Kind::average, {2, 2}, {same, same}}, {counting({1, 2, 2, 1})}),
                "[1, 2, 2, 1]", 1.5, 2, 2.5, 3);
  EXPECT_TENSOR(
      run(Pool{Pool::Kind::max, {INT32_MAX, INT32_MAX}, {same, same}}, {counting({1, 1, 2, 1})}),
      "[1, 1, 2, 1]", 1, 1);
}

TEST(Images, ResizeConventions) {
  const Tensor row = floats({1, 1, 2, 1}, {0, 12});
  EXPECT_TENSOR(run(Resize{true}, {row, list({1, 4})}), "[1, 1, 4, 1]", 0, 6, 12, 12);
  EXPECT_TENSOR(run(Resize{true, true}, {row, list({1, 3})}), "[1, 1, 3, 1]", 0, 6, 12);
  EXPECT_TENSOR(run(Resize{true, false, true}, {row, list({1, 4})}), "[1, 1, 4, 1]", 0, 3, 9, 12);
  EXPECT_TENSOR(run(Resize{}, {row, list({1, 3})}), "[1, 1, 3, 1]", 0, 0, 12);
  EXPECT_REFUSED(run(Resize{}, {row, list({1, -3})}), "cannot resize");
}

TEST(Reductions, WorkAlongAnyAxes) {
  EXPECT_TENSOR(run(Reduce{Reduce::Kind::mean, true}, {counting({2, 2, 2}), list({0, -1, 0})}),
                "[1, 2, 1]", 2.5, 4.5);
  EXPECT_TENSOR(run(Reduce{}, {stored(int8(1, 0), {2}, {100, 100}), list({0})}, int8(1, 0)), "[]",
                127);
  EXPECT_TENSOR(run(Reduce{Reduce::Kind::product}, {counting({2, 0}), list({1})}), "[2]", 1, 1);
  EXPECT_TENSOR(run(ArgExtreme{}, {floats({3, 2}, {1, 5, 4, 5, 4, 0}), list({0})}, kInt), "[2]", 1,
                0);
  EXPECT_TENSOR(run(Softmax{}, {floats({1, 2}, {1000, 1000})}), "[1, 2]", 0.5, 0.5);
  EXPECT_REFUSED(run(Reduce{}, {counting({2}), list({1})}), "axis 1 is outside");
}

TEST(Movement, RearrangesElements) {
  const Tensor x = counting({2, 3});
  EXPECT_TENSOR(run(Reshape{}, {x, list({-1, 2})}), "[3, 2]", 0, 1, 2, 3, 4, 5);
  EXPECT_TENSOR(run(Squeeze{{-1}}, {counting({1, 2, 1})}), "[1, 2]", 0, 1);
  EXPECT_TENSOR(run(ExpandDims{}, {counting({2}), list({-1})}), "[2, 1]", 0, 1);
  EXPECT_TENSOR(run(Transpose{}, {x, list({1, 0})}), "[3, 2]", 0, 3, 1, 4, 2, 5);
  EXPECT_TENSOR(run(Reverse{}, {x, list({1})}), "[2, 3]", 2, 1, 0, 5, 4, 3);
  EXPECT_TENSOR(run(Concat{-1}, {counting({2, 1}), counting({2, 0}), x}), "[2, 4]", 0, 0, 1, 2, 1,
                3, 4, 5);
  EXPECT_TENSOR(run(Pad{}, {counting({1, 2}), stored(kInt, {2, 2}, {1, 0, 1, 1}), floats({}, {9})}),
                "[2, 4]", 9, 9, 9, 9, 9, 0, 1, 9);
  EXPECT_TENSOR(run(Tile{}, {counting({2, 1}), list({2, 2})}), "[4, 2]", 0, 0, 1, 1, 0, 0, 1, 1);
  EXPECT_TENSOR(run(BroadcastTo{}, {counting({2}), list({2, 2})}), "[2, 2]", 0, 1, 0, 1);
  EXPECT_TENSOR(run(Slice{}, {x, list({1, 1}), list({1, -1})}), "[1, 2]", 4, 5);
  EXPECT_TENSOR(run_all(Split{}, {x, list({1}), list({1, -1})}, {kFloat, kFloat})[1], "[2, 2]", 1,
                2, 4, 5);
}

TEST(Movement, StridedSliceIndexesAsNumpyDoes) {
  const auto slice = [](StridedSlice op, const Numbers& begin, const Numbers& end,
                        const Numbers& step) {
    return run(op, {counting({2, 3}), list(begin), list(end), list(step)});
  };
  EXPECT_TENSOR(slice({.shrink_axis_mask = 1}, {-1}, {0}, {1}), "[3]", 3, 4, 5);
  EXPECT_TENSOR(
      slice({.begin_mask = 2, .end_mask = 2, .ellipsis_mask = 1}, {0, 0}, {0, 0}, {1, -2}),
      "[2, 2]", 2, 0, 5, 3);
  EXPECT_TENSOR(slice({.new_axis_mask = 1}, {0, 1}, {0, 99}, {1, 1}), "[1, 1, 3]", 3, 4, 5);
  EXPECT_TENSOR(slice({.end_is_offset = true}, {0, 1}, {1, 2}, {1, 1}), "[1, 2]", 1, 2);
  EXPECT_TENSOR(slice({}, {1}, {0}, {1}), "[0, 3]");
  EXPECT_REFUSED(slice({}, {0}, {1}, {0}), "stride is zero");
  EXPECT_REFUSED(slice({.shrink_axis_mask = 1}, {2}, {3}, {1}), "index 2 is outside");
}

TEST(Movement, RefusesBadSizes) {
  const Tensor x = counting({2, 3});
  const Tensor huge = stored({DType::int64}, {2}, {0x1p62, 0x1p62});
  EXPECT_REFUSED(run(Reshape{}, {x, list({4, -1})}), "cannot reshape");
  EXPECT_REFUSED(run(Reshape{}, {x, list({-1, -1})}), "negative");
  EXPECT_REFUSED(run(Reshape{}, {x, huge}), "past the limit");
  EXPECT_REFUSED(run(Tile{}, {x, huge}), "past the limit");
  EXPECT_REFUSED(run(Slice{}, {x, huge, huge}), "outside axis 0");
  EXPECT_REFUSED(run(Transpose{}, {x, list({1, 1})}), "repeats axis 1");
  EXPECT_REFUSED(run(Concat{}, {x, counting({2})}), "do not join");
  EXPECT_REFUSED(run_all(Split{}, {x, list({1})}, {kFloat, kFloat}), "do not add up");
  EXPECT_REFUSED(run(Squeeze{}, {stored(int8(1, 0), {}, {0})}, int8(2, 0)), "not supported");
}

TEST(Indexing, GathersAndChecksIndices) {
  const Tensor x = counting({2, 3});
  EXPECT_TENSOR(run(Gather{1}, {x, stored(kInt, {}, {2})}), "[2]", 2, 5);
  EXPECT_TENSOR(run(Gather{1, 1}, {x, stored(kInt, {2, 1}, {2, 0})}), "[2, 1]", 2, 3);
  EXPECT_TENSOR(run(GatherNd{}, {x, stored(kInt, {2, 2}, {1, 2, 0, 1})}), "[2]", 5, 1);
  EXPECT_TENSOR(run(ShapeOf{}, {x}, kInt), "[2]", 2, 3);
  EXPECT_REFUSED(run(Gather{}, {x, list({2})}), "index 2 is outside");
  EXPECT_REFUSED(run(GatherNd{}, {x, list({0, -1})}), "index -1 is outside");
}

TEST(Spectral, TransformsBothAxesWithZeroPadding) {
  const Tensor spectrum =
      run(RealFft2d{}, {floats({2, 2}, {1, 2, 3, 4}), list({2, 4})}, {DType::complex64});
  EXPECT_TENSOR(run(ComplexPart{ComplexPart::Kind::real}, {spectrum}), "[2, 3]", 10, 4, -2, -4, -2,
                0);
  EXPECT_EQ(values_of(run(ComplexPart{ComplexPart::Kind::imaginary}, {spectrum}))[1], -6);
  EXPECT_REFUSED(run(RealFft2d{}, {counting({2, 2}), list({2, 3})}, {DType::complex64}),
                 "not a power of two");
}

TEST(Detection, SuppressesAmongAllBoxesOrWithinEachClass) {
  // Boxes 0 and 1 coincide. Each row of scores starts with the background.
  Tensors inputs{floats({1, 3, 4}, Numbers(12)), floats({1, 3, 3}, {9, 1, 8, 9, 7, 2, 9, 3, 0}),
                 floats({3, 4}, {1, 1, 2, 2, 1, 1, 2, 2, 5, 5, 2, 2})};
  const std::vector<TensorType> types(4, kFloat);
  const Tensors each = run_all(
      DetectionPostProcess{.classes = 2, .max_detections = 3, .per_class = true}, inputs, types);
  EXPECT_TENSOR(each[1], "[1, 3]", 1, 0, 0);
  EXPECT_TENSOR(each[2], "[1, 3]", 8, 7, 3);

  inputs.push_back(floats({1, 3}, {8, 7, 3}));
  const Tensors all =
      run_all(DetectionPostProcess{.classes = 2, .max_detections = 3}, inputs, types);
  EXPECT_TENSOR(all[0], "[1, 3, 4]", 0, 0, 2, 2, 4, 4, 6, 6, 0, 0, 0, 0);
  EXPECT_TENSOR(all[3], "[1]", 2);
  const Tensors two =
      run_all(DetectionPostProcess{.classes = 2, .max_detections = 2, .classes_per_detection = 2},
              inputs, types);
  EXPECT_TENSOR(two[1], "[1, 4]", 1, 0, 0, 1);
  EXPECT_TENSOR(two[2], "[1, 4]", 8, 1, 3, 0);
}

}  // namespace
}  // namespace veery::ops
