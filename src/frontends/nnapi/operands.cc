// What an operand's type means, and which types are valid.
#include <cmath>

#include "frontends/nnapi/network.h"
#include "graph/fail.h"
#include "graph/types.h"

namespace veery::nnapi {
namespace {

enum class Form : uint8_t { scalar, tensor, symmetric, asymmetric };

struct TypeFacts {
  DType dtype;
  Form form;
};

// In the order of Type.
constexpr std::array<TypeFacts, static_cast<size_t>(Type::network) + 1> kFacts{{
    {DType::float32, Form::scalar},
    {DType::int32, Form::scalar},
    {DType::uint32, Form::scalar},
    {DType::float32, Form::tensor},
    {DType::int32, Form::tensor},
    {DType::uint8, Form::asymmetric},
    {DType::boolean, Form::scalar},
    {DType::int16, Form::symmetric},
    {DType::float16, Form::tensor},
    {DType::boolean, Form::tensor},
    {DType::float16, Form::scalar},
    {DType::int8, Form::tensor},
    {DType::uint16, Form::asymmetric},
    {DType::int8, Form::symmetric},
    {DType::int8, Form::asymmetric},
    {DType::int32, Form::scalar},
}};

const TypeFacts& facts(Type type) { return kFacts[static_cast<size_t>(type)]; }
bool has_one_scale(Type type) { return facts(type).form >= Form::symmetric; }
bool is_scale(float scale) { return scale > 0 && std::isfinite(scale); }

}  // namespace

bool is_tensor(Type type) { return facts(type).form != Form::scalar; }

TensorType tensor_type(const Operand& operand) {
  const DType dtype = facts(operand.type).dtype;
  if (has_one_scale(operand.type)) return {dtype, {{operand.scale}, {operand.zero_point}}};
  return {dtype,
          {operand.channel_scales, std::vector<int32_t>(operand.channel_scales.size()),
           static_cast<int>(operand.channel_axis)}};
}

Shape shape_of(const Dimensions& dimensions) {
  Shape shape;
  if (!is_flattened(dimensions)) {
    for (const uint32_t size : dimensions) shape.push_back(size);
    return shape;
  }
  int64_t count = 1;
  for (const uint32_t size : dimensions) {
    require(size > 0, "an operand with over {} dimensions must declare them all", Shape::kMaxRank);
    count *= size;
    check_shape({count});
  }
  return {count};
}

size_t byte_size(Type type, const Dimensions& dimensions) {
  if (is_tensor(type) && dimensions.empty()) return 0;
  const Shape shape = shape_of(dimensions);
  check_shape(shape);
  const size_t bytes = shape.element_count() * size_of(facts(type).dtype);
  require(bytes <= UINT32_MAX, "an operand of shape {} has 2^32 bytes or more", shape);
  return bytes;
}

std::optional<Dimensions> combined(const Dimensions& a, const Dimensions& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  if (a.size() != b.size()) return std::nullopt;
  Dimensions both(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != 0 && b[i] != 0 && a[i] != b[i]) return std::nullopt;
    both[i] = std::max(a[i], b[i]);
  }
  return both;
}

bool same_elements(const Operand& a, const Operand& b) {
  return a.type == b.type && tensor_type(a) == tensor_type(b);
}

void copy_booleans(std::span<const std::byte> from, std::byte* to) {
  std::ranges::transform(from, to, [](std::byte truth) { return std::min(truth, std::byte{1}); });
}

void check_type(const Operand& operand) {
  const auto code = static_cast<int32_t>(operand.type);
  require(code >= 0 && code < std::ssize(kFacts), "operand type {} does not exist", code);
  require(is_tensor(operand.type) || operand.dimensions.empty(), "a scalar has no dimensions");
  byte_size(operand.type, operand.dimensions);
  const bool remark = operand.type == Type::int32_tensor && is_scale(operand.scale);
  require(has_one_scale(operand.type) ? is_scale(operand.scale) : operand.scale == 0 || remark,
          "operand type {} cannot have scale {}", code, operand.scale);
  const auto [dtype, form] = facts(operand.type);
  const IntegerRange range = form == Form::asymmetric ? range_of(dtype) : IntegerRange{};
  require(operand.zero_point >= range.lowest && operand.zero_point <= range.highest,
          "operand type {} cannot have zero point {}", code, operand.zero_point);
}

void check_channel_scales(const Operand& operand) {
  require(operand.type == Type::per_channel_tensor, "only a per-channel tensor has several scales");
  const size_t count = operand.channel_scales.size();
  require(count > 0 && operand.channel_axis < operand.dimensions.size() &&
              operand.dimensions[operand.channel_axis] == count,
          "{} scales do not fit axis {} of shape {}", count, operand.channel_axis,
          shape_of(operand.dimensions));
  require(std::ranges::all_of(operand.channel_scales, is_scale), "each scale must be positive");
}

}  // namespace veery::nnapi
