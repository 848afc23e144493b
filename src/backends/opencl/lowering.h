// Turns a run of nodes into commands for one set of shapes. It knows where each value is on the
// device, copies in those that come from the host, and copies out those that others read.
#pragma once

#include <map>
#include <unordered_map>

#include "backends/opencl/commands.h"
#include "ops/numerics.h"
#include "ops/window.h"
#include "runtime/backend.h"

namespace veery::opencl {

// Kernels count in 32 bits.
constexpr int64_t kMostElements = int64_t{1} << 29;
// Throws a `limit` error past twice that.
int narrow(int64_t count);

constexpr Rounding kUnchanged{.low = -INFINITY, .high = INFINITY};

Format format_of(DType dtype);
bool is_byte(const TensorType& type);
// Throws `unsupported` unless it is float32, or an 8-bit type with one scale.
void require_real(const TensorType& type);
Affine affine_of(const TensorType& type);
// For a real result.
Rounding rounding_to(const TensorType& type, ops::Clamp clamp = {});
// For a result in steps of an 8-bit type, to which `zero_point` is yet to be added.
Rounding rounding_of_steps(const TensorType& type, int zero_point, ops::Clamp clamp);
// Throws `unsupported` if its positions might not fit 32 bits.
void require_small(const ops::WindowAxis& axis, int64_t taps);
Sweep sweep_of(const ops::WindowAxis& axis, int64_t input, int64_t taps);

class Lowering {
 public:
  // `floats` is the format of float32 tensors that stay on the device.
  Lowering(PlanBuilder& builder, Device& device, NodeRun nodes, Format floats);

  // Moves on to the next node that has elements to compute; false if there is none.
  bool advance();
  const Node& node() const { return *nodes_[position_]; }
  // The current node and those after it.
  NodeRun remaining() const { return nodes_.subspan(position_); }
  void skip(size_t nodes) { position_ += nodes; }
  CommandList finish();

  PlanBuilder& plan() const { return builder_; }
  Device& device() const { return device_; }
  Shape shape(ValueId value) const { return builder_.view(value).shape; }
  const TensorType& type(ValueId value) const { return builder_.graph().values[value].type; }
  // How often the run's nodes read it.
  int reads(ValueId value) const { return reads_.contains(value) ? reads_.at(value) : 0; }

  Access input(ValueId value);
  Access input(ValueId value, Format format);  // Converts between floats and halves.
  Format format_for(ValueId result) const;
  Access temporary(int64_t elements, DType dtype, Format format);
  Access output(ValueId value, Format format);
  void define(ValueId value, Access access);

  template <class T>
  unsigned constants(const std::vector<T>& values) {
    return list_.add_constants(std::as_bytes(std::span(values)));
  }
  Layout layout(std::span<const MoveAxis> outermost_first);
  // For the elements of `whole`, in order, which lie `strides` apart.
  Layout layout(const Shape& whole, std::span<const int64_t> strides);

  template <class Arguments>
  Launch launch(const KernelName& name, int64_t items, Access input, const Arguments& arguments) {
    const auto bytes = std::as_bytes(std::span(&arguments, 1));
    return {device_.kernel(name),
            {.items = static_cast<unsigned>(narrow(items)), .input = input, .rounding = kUnchanged},
            {bytes.begin(), bytes.end()}};
  }
  // The step is reported as part of the current node.
  void add(std::string name, Launch launch) {
    add(std::move(launch), {std::move(name), {&node()}});
  }
  void add(Launch launch, StepInfo info);

 private:
  void add_copy(ValueId value, Access access, bool to_device);

  PlanBuilder& builder_;
  Device& device_;
  NodeRun nodes_;
  Format floats_;
  size_t position_ = SIZE_MAX;
  std::unordered_map<ValueId, int> reads_;
  std::unordered_map<ValueId, Access> places_;
  std::unordered_map<ValueId, Access> converted_;
  std::vector<ValueId> escaping_;
  CommandList list_;
};

// Bytes per element.
inline int64_t size_of(DType dtype, int format) {
  return static_cast<int64_t>(veery::size_of(format == kHalf ? DType::float16 : dtype));
}

}  // namespace veery::opencl
