#include "ops/custom.h"

#include <algorithm>

#include "ops/checks.h"

namespace veery::ops {
namespace {

class Call final : public CustomCall {
 public:
  Call(const Custom& node, const Operands& operands, Host& host)
      : node_(node), operands_(operands), host_(host), given_(node.outputs.size()) {}

  std::span<const TensorView> inputs() const override { return operands_.inputs; }
  std::span<const TensorInfo> outputs() const override { return node_.outputs; }
  std::span<const std::byte> options() const override { return node_.options; }
  std::any& state() override { return host_.state(node_.state_slot); }

  TensorView allocate_output(size_t position, const Shape& shape) override {
    if (output_dtype(position) == DType::string) {
      fail(ErrorKind::invalid_argument, "output {} holds strings: give it with set_output",
           position);
    }
    return allocate(position, shape);
  }

  void set_output(size_t position, const TensorView& value) override {
    const DType dtype = output_dtype(position);
    if (value.type == nullptr || value.dtype() != dtype) {
      fail(ErrorKind::invalid_argument, "output {} must be {}, not {}", position, dtype,
           value.type != nullptr ? name_of(value.dtype()) : "an omitted tensor");
    }
    const TensorView output = allocate(position, value.shape);
    if (dtype == DType::string) {
      std::ranges::transform(value.as<std::string_view>(), output.as<std::string_view>().begin(),
                             [&](std::string_view text) { return host_.keep(text); });
    } else {
      std::copy_n(value.bytes(), value.byte_size(), output.bytes());
    }
  }

  void require_all_outputs() const {
    const auto missing = std::find(given_.begin(), given_.end(), false);
    if (missing == given_.end()) return;
    fail(ErrorKind::invalid_argument, "the custom function did not give output {}",
         missing - given_.begin());
  }

 private:
  DType output_dtype(size_t position) const {
    if (position >= given_.size()) {
      fail(ErrorKind::invalid_argument, "there is no output {}: the operator has {}", position,
           given_.size());
    }
    return node_.outputs[position].type.dtype;
  }

  TensorView allocate(size_t position, const Shape& shape) {
    if (std::ranges::any_of(shape, [](int64_t dim) { return dim < 0; })) {
      fail(ErrorKind::invalid_argument, "output {} cannot have shape {}", position, shape);
    }
    const TensorView output = host_.allocate_output(position, shape);
    check_quantization(output);
    given_[position] = true;
    return output;
  }

  const Custom& node_;
  const Operands& operands_;
  Host& host_;
  std::vector<bool> given_;
};

}  // namespace

void Custom::evaluate(const Operands& operands, Host& host) const {
  Call call(*this, operands, host);
  (*function)(call);
  call.require_all_outputs();
}

}  // namespace veery::ops
