#include "ops/checks.h"

#include <string>

#include "graph/memory_budget.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

std::string describe_types(std::span<const TensorView> tensors) {
  std::string text;
  for (const TensorView& tensor : tensors) {
    if (tensor.type == nullptr) continue;
    const size_t scales = tensor.type->quantization.scales.size();
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ",
                        scales == 0 ? "" : (scales == 1 ? "quantized " : "per-channel "),
                        tensor.dtype());
  }
  return text;
}

}  // namespace

void require_counts(const Operands& operands, size_t required, size_t optional, size_t outputs) {
  require(operands.inputs.size() <= required + optional, "it has {} inputs but takes at most {}",
          operands.inputs.size(), required + optional);
  for (size_t i = 0; i < required; ++i) require(operands.has(i), "input {} is missing", i);
  require(operands.outputs.size() == outputs, "it has {} outputs instead of {}",
          operands.outputs.size(), outputs);
}

void require_types(const Operands& operands, bool supported) {
  if (supported) return;
  fail(ErrorKind::unsupported, "the types ({}) -> ({}) are not supported",
       describe_types(operands.inputs), describe_types(operands.outputs));
}

void require_indices(const Operands& operands, uint32_t inputs) {
  for (size_t i = 0; i < 32; ++i) {
    if (((inputs >> i) & 1U) == 0 || !operands.has(i)) continue;
    require_supported(is_index(operands.in(i)), "sizes and axes must be int32 or int64, not {}",
                      operands.in(i).dtype());
  }
}

void require_rank(const TensorView& tensor, int rank, std::string_view what) {
  require(tensor.shape.rank() == rank, "{} must have {} dimensions, not shape {}", what, rank,
          tensor.shape);
}

void require_scalar(const TensorView& tensor, std::string_view what) {
  require(tensor.element_count() == 1, "{} must have one element, not shape {}", what,
          tensor.shape);
}

void check_clamp(Clamp clamp) {
  require(clamp.low <= clamp.high, "the clamp from {} to {} is empty", clamp.low, clamp.high);
}

void check_quantization(const TensorView& tensor) {
  const Quantization& quantization = tensor.type->quantization;
  const auto count = static_cast<int64_t>(quantization.scales.size());
  require(quantization.zero_points.size() == quantization.scales.size(),
          "{} scales come with {} zero points", count, quantization.zero_points.size());
  if (count <= 1) return;
  if (quantization.block_size > 0) {
    require(divide_up(tensor.element_count(), quantization.block_size) == count,
            "{} scales do not fit shape {} in blocks of {}", count, tensor.shape,
            quantization.block_size);
    return;
  }
  const int axis = quantization.axis;
  require(axis >= 0 && axis < tensor.shape.rank() && tensor.shape[axis] == count,
          "{} scales do not fit axis {} of shape {}", count, axis, tensor.shape);
}

bool is_index(const TensorView& tensor) {
  return tensor.dtype() == DType::int32 || tensor.dtype() == DType::int64;
}

bool is_number(const TensorView& tensor) {
  const DType dtype = tensor.dtype();
  if (is_float(dtype)) return true;
  return is_integer(dtype) && dtype != DType::uint64 && range_of(dtype).highest >= INT8_MAX &&
         tensor.type->quantization.scales.size() <= 1;
}

bool is_plain_integer(const TensorView& tensor) {
  return is_integer(tensor.dtype()) && (!tensor.type->quantized() || size_of(tensor.dtype()) >= 4);
}

bool is_real(const TensorView& tensor) { return is_number(tensor) && !is_plain_integer(tensor); }

int resolve_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is outside {} dimensions", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int64_t checked_dimension(int64_t size) {
  require(size >= 0, "size {} is negative", size);
  if (size > kMaxDimension) {
    fail(ErrorKind::limit, "size {} is past the limit of {}", size, kMaxDimension);
  }
  return size;
}

std::vector<int64_t> integers(const TensorView& tensor) {
  const Elements elements(tensor);
  MemoryBudget::require_room(tensor.element_count() * sizeof(int64_t));
  std::vector<int64_t> values(tensor.element_count());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = elements.integer(i);
  return values;
}

std::vector<int64_t> integers(const TensorView& tensor, int64_t count, std::string_view what) {
  require(tensor.element_count() == count, "{} must have {} elements, not shape {}", what, count,
          tensor.shape);
  return integers(tensor);
}

}  // namespace veery::ops
