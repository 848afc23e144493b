// An operator that a model names and Veery does not have, computed by a function of the user's.
#pragma once

#include <any>
#include <cstddef>
#include <functional>
#include <span>

#include "veery/tensor.h"

#pragma GCC visibility push(default)
namespace veery {

// One run of one node. The function must give every output, whose shape may depend on data.
class CustomCall {
 public:
  virtual ~CustomCall() = default;

  // They must not be written to. An omitted optional input has no type.
  virtual std::span<const TensorView> inputs() const = 0;
  // As the model declares them. Their types are binding, their shapes are not.
  virtual std::span<const TensorInfo> outputs() const = 0;
  // The node's custom options as the file has them, by convention a FlexBuffer.
  virtual std::span<const std::byte> options() const = 0;
  // This node's own, in this session. Empty in a new or reset session; a resize keeps it.
  virtual std::any& state() = 0;

  // An output's memory, all of which the function must write. Not for strings.
  virtual TensorView allocate_output(size_t position, const Shape& shape) = 0;
  // Copies `value`, strings included. The element types must be equal.
  virtual void set_output(size_t position, const TensorView& value) = 0;
};

// Called on the thread that runs the session, so by several at once if sessions share a program.
// What it throws reaches the caller of Session::run, and the session stays usable.
using CustomOperator = std::function<void(CustomCall&)>;

}  // namespace veery
#pragma GCC visibility pop
