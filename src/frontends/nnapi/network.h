// A model of Android's Neural Networks API as its calls describe it, and the API's rules for one.
// Each check throws an Error that names what is wrong.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "veery/tensor.h"

namespace veery::nnapi {

// In the order of the API's codes.
enum class Type : int32_t {
  float32,
  int32,
  uint32,
  float32_tensor,
  int32_tensor,
  uint8_tensor,
  boolean,
  int16_tensor,
  float16_tensor,
  boolean_tensor,
  float16,
  per_channel_tensor,
  uint16_tensor,
  symmetric_int8_tensor,
  int8_tensor,
  network,
};

// A zero is an unknown size. A tensor with no dimensions has an unknown rank.
using Dimensions = std::vector<uint32_t>;

struct Network;

struct Operand {
  enum class Role : uint8_t { temporary, input, output, constant, omitted, network };

  Type type = Type::float32;
  Dimensions dimensions{};
  float scale = 0;
  int32_t zero_point = 0;
  std::vector<float> channel_scales{};
  uint32_t channel_axis = 0;

  Role role = Role::temporary;
  std::span<const std::byte> data{};  // Of a constant, kept alive by `owner`.
  std::shared_ptr<const void> owner{};
  std::shared_ptr<const Network> network{};
};

struct Operation {
  int32_t code = 0;
  std::vector<uint32_t> inputs{};
  std::vector<uint32_t> outputs{};
};

struct Network {
  std::vector<Operand> operands;
  std::vector<Operation> operations;
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
  bool relaxed = false;  // float32 may be computed at the precision of float16.

  // Set by finish().
  std::vector<int> order;  // Of the operations, for running.
  int height = 1;          // Levels of networks, this one included.

  // Checks the operation's operands against its signature.
  void add(Operation operation);
  // Checks what only the whole network shows.
  void finish();
};

bool is_tensor(Type type);
// Of the operand's elements. The scale of an int32 tensor is only a remark, and is left out.
TensorType tensor_type(const Operand& operand);
// An operand may have more dimensions than a Shape, if it declares them all. It is then held as a
// vector, which only MIRROR_PAD takes.
constexpr size_t kMaxOperandRank = 32;
inline bool is_flattened(const Dimensions& dimensions) {
  return dimensions.size() > Shape::kMaxRank;
}
Shape shape_of(const Dimensions& dimensions);
// Zero if a dimension is unknown. Throws past the limits of a tensor.
size_t byte_size(Type type, const Dimensions& dimensions);
// What the two say together, unless they disagree.
std::optional<Dimensions> combined(const Dimensions& a, const Dimensions& b);
// Whether all but the dimensions are equal.
bool same_elements(const Operand& a, const Operand& b);
// The API takes any byte but zero as true; the primitives take only one.
void copy_booleans(std::span<const std::byte> from, std::byte* to);

void check_type(const Operand& operand);  // All but the scales of its channels.
void check_channel_scales(const Operand& operand);

}  // namespace veery::nnapi
