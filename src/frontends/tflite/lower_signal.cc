// Rules for the custom operators on audio and other signals.
#include <bit>
#include <cmath>
#include <numbers>

#include "frontends/tflite/lowering.h"
#include "frontends/tflite/named_numbers.h"
#include "graph/types.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/signals.h"
#include "ops/spectral.h"
#include "ops/unfold.h"

namespace veery::tflite {
namespace {

using ops::Unary;

constexpr float kQuietestEnergy = 1e-12F;

// A float32 constant that is computed from each element's index when it is needed.
template <class Formula>
ValueId tabulated(Lowering& op, const Shape& shape, Formula formula) {
  check_shape(shape);
  const int64_t count = shape.element_count();
  return op.graph().add_value(
      {DType::float32}, shape,
      Constant::computed(count * sizeof(float), [count, formula](std::span<std::byte> whole) {
        auto* values = reinterpret_cast<float*>(whole.data());
        for (int64_t i = 0; i < count; ++i) values[i] = static_cast<float>(formula(i));
      }));
}

// [samples, channels] -> [channels, frames, bins], under a periodic Hann window.
void spectrogram(Lowering& op) {
  const NamedNumbers options(op.custom_options());
  const int size = options.integer("window_size");
  require(size >= 2 && size <= 1 << 24, "its window cannot have {} samples", size);
  const TensorType real{DType::float32};
  const ValueId channels = op.compute(ops::Transpose{}, {op.input(0), op.integers({1, 0})}, real);
  const ValueId samples =
      reshaped(op, channels, {dimensions(op, channels, 0, 2), op.integers({1, 1})});
  const ValueId frames = op.compute(ops::Unfold{{.stride = options.integer("stride")}, size},
                                    {samples, op.zero_like(samples)}, real);
  const ValueId window = tabulated(op, {size}, [size](int64_t i) {
    return 0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) / size);
  });
  const ValueId spectra = op.compute(
      ops::RealFft2d{},
      {op.compute(ops::Binary{ops::Binary::Kind::mul}, {frames, window}, real),
       op.integers({1, static_cast<int32_t>(std::bit_ceil(static_cast<uint32_t>(size)))})},
      {DType::complex64});
  ValueId result = op.compute(ops::ComplexPart{}, {spectra}, real);
  if (options.integer("magnitude_squared", 0) != 0) {
    result = op.compute(Unary{Unary::Kind::square}, {result}, real);
  }
  op.emit(ops::Squeeze{{2}}, {result});
}

// A squared spectrogram and its sample rate -> the cosine transform of its log mel energies.
void mfcc(Lowering& op) {
  const NamedNumbers options(op.custom_options());
  // LiteRT drops the fractions of the two limits.
  const ops::MelFilters filters{options.integer("filterbank_channel_count"),
                                std::trunc(options.real("lower_frequency_limit", 0)),
                                std::trunc(options.real("upper_frequency_limit"))};
  const int count = options.integer("dct_coefficient_count");
  require(count > 0 && count <= filters.channels, "{} filters cannot give {} coefficients",
          filters.channels, count);
  const TensorType real{DType::float32};
  const ops::MatMul product{.rows = ops::MatMul::Rows::keep_dims};
  const ValueId energies =
      op.compute(ops::MatMul{.clamp = {.low = kQuietestEnergy}},
                 {op.compute(Unary{Unary::Kind::sqrt}, {op.input(0)}, real),
                  op.compute(filters, {dimensions(op, op.input(0), 2, 3), op.input(1)}, real)},
                 real);
  const ValueId cosines =
      tabulated(op, {filters.channels, count}, [count, size = filters.channels](int64_t i) {
        const int64_t turns = (2 * (i / count) + 1) * (i % count);
        return std::sqrt(2.0 / size) *
               std::cos(std::numbers::pi * static_cast<double>(turns) / (2.0 * size));
      });
  op.emit(product, {op.compute(Unary{Unary::Kind::log}, {energies}, real), cosines});
}

// Its option random_binary_vector has no effect in LiteRT.
void hadamard_rotation(Lowering& op) {
  op.emit(ops::Hadamard{NamedNumbers(op.custom_options()).integer("hadamard_size")});
}

// The error of a quantized tensor against its float original. The tolerance is in steps.
void numeric_verify(Lowering& op) {
  const NamedNumbers options(op.custom_options());
  const float tolerance = options.real("tolerance", 0);
  const TensorType type = op.type(op.input(0));
  const bool strict = options.integer("log_if_failed", 0) != 0 && tolerance >= 0.1F;
  const float step = type.quantized() ? type.scale() : 0;
  op.emit(ops::CheckedDifference{strict ? tolerance * step : ops::Clamp{}.high},
          {op.compute(Unary{}, {op.input(0)}, {DType::float32}), op.input(1)});
}

}  // namespace

std::vector<Rule> signal_rules() {
  using enum schema::BuiltinOperator;
  return {
      {CUSTOM, spectrogram, "AudioSpectrogram"},
      {CUSTOM, mfcc, "Mfcc"},
      {CUSTOM, numeric_verify, "NumericVerify"},
      {CUSTOM, hadamard_rotation, "aeq.hadamard_rotation"},
  };
}

}  // namespace veery::tflite
