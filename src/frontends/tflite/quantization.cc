#include "frontends/tflite/quantization.h"

#include <cmath>

#include "graph/types.h"
#include "ops/checks.h"

namespace veery::tflite {
namespace {

// One zero point, or none, serves all scales.
template <class Number>
void set_quantization(Quantization quantization, const std::vector<Number>& zero_points,
                      Value& value) {
  // Blocks may have negative scales, by which some quantizers use their lowest value.
  const bool usable = std::ranges::all_of(quantization.scales, [&](float scale) {
    return std::isfinite(scale) && (scale >= 0 || quantization.block_size > 0);
  });
  require(usable, "a scale is negative or not finite");
  const IntegerRange range = range_of(value.type.dtype);
  quantization.zero_points.reserve(quantization.scales.size());
  for (const Number zero_point : zero_points) {
    const auto real = static_cast<double>(zero_point);
    require(real >= std::max<double>(static_cast<double>(range.lowest), INT32_MIN) &&
                real <= std::min<double>(static_cast<double>(range.highest), INT32_MAX),
            "zero point {} is outside {}", zero_point, value.type.dtype);
    require_supported(real == std::trunc(real), "zero point {} is not a whole number", zero_point);
    quantization.zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  if (zero_points.size() <= 1) {
    const int32_t shared = zero_points.empty() ? 0 : quantization.zero_points[0];
    quantization.zero_points.resize(quantization.scales.size(), shared);
  }
  value.type.quantization = std::move(quantization);
  ops::check_quantization({&value.type, value.shape});
}

Quantization blocks_along_rows(int64_t size, const Shape& shape) {
  require(size > 0, "the block size {} is not positive", size);
  require_supported(shape.rank() > 0 && shape[shape.rank() - 1] % size == 0,
                    "blocks of {} do not divide the last axis of shape {}", size, shape);
  return {.block_size = static_cast<int>(size)};
}

Quantization layout_of(const schema::BlockwiseQuantization& table, const Shape& shape) {
  if (count(table.block_shape()) == 0) return blocks_along_rows(table.block_size(), shape);
  require(count(table.block_shape()) == shape.rank(), "its blocks do not fit shape {}", shape);
  const std::vector<int32_t> block = numbers(table.block_shape());
  require_supported(std::count(block.begin(), block.end() - 1, 1) == shape.rank() - 1,
                    "blocks must run along the last axis only");
  return blocks_along_rows(block.back(), shape);
}

Quantization layout_of(const schema::MultiAxisQuantization& table, const Shape& shape) {
  const int listed = count(table.quantized_dimensions());
  require(listed > 0 && listed <= shape.rank(), "its quantized axes do not fit shape {}", shape);
  const std::vector<int32_t> axes = numbers(table.quantized_dimensions());
  if (table.block_size() == 0 && listed == 1) return {.axis = axes[0]};
  for (int i = 0; i < listed; ++i) {
    require_supported(axes[i] == i, "scales along several axes must run along the leading ones");
  }
  if (table.block_size() != 0) return blocks_along_rows(table.block_size(), shape);
  const int64_t run = shape.product(listed, shape.rank());
  require_supported(run > 0 && run <= INT32_MAX, "a scale cannot serve {} elements", run);
  return {.block_size = static_cast<int>(run)};
}

template <class Details>
void read_details(const Details& table, const ReadNumbers& read_numbers, Value& value) {
  Quantization quantization = layout_of(table, value.shape);
  quantization.scales = read_numbers(table.scales());
  set_quantization(
      std::move(quantization),
      table.zero_points() == -1 ? std::vector<float>() : read_numbers(table.zero_points()), value);
}

}  // namespace

void read_quantization(const schema::QuantizationParameters& table, bool has_data,
                       const ReadNumbers& read_numbers, Value& value) {
  if (const auto* blockwise = table.details_as_BlockwiseQuantization()) {
    return read_details(*blockwise, read_numbers, value);
  }
  if (const auto* multi_axis = table.details_as_MultiAxisQuantization()) {
    return read_details(*multi_axis, read_numbers, value);
  }
  require_supported(table.details_type() == schema::QuantizationDetails::NONE,
                    "custom quantization is not supported");
  Quantization quantization{.scales = numbers(table.scale())};
  const size_t scales = quantization.scales.size();
  // Old converters wrote a scale of zero for none.
  if (scales == 0 || (scales == 1 && quantization.scales[0] == 0 && !has_data)) return;
  // Some biases carry the axis of their weights.
  if (scales > 1 && value.shape.rank() > 1) quantization.axis = table.quantized_dimension();
  set_quantization(std::move(quantization), numbers(table.zero_point()), value);
}

}  // namespace veery::tflite
