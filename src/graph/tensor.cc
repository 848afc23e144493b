#include <cstring>

#include "graph/buffer.h"
#include "graph/types.h"
#include "veery/tensor.h"

namespace veery {

struct Tensor::Storage {
  TensorType type;
  Buffer elements;
  std::vector<std::string> strings;
  MemoryCharge charge;  // For those, as many elements may point to one long text.
};

Tensor::Tensor(TensorType type, const Shape& shape) : storage_(std::make_shared<Storage>()) {
  check_shape(shape);
  storage_->type = std::move(type);
  view_ = {&storage_->type, shape};
  storage_->elements = Buffer::zeroed(view_.byte_size());
  view_.data = storage_->elements.data();
}

Tensor::Tensor(const TensorView& source) : Tensor(*source.type, source.shape) {
  if (source.dtype() == DType::string) {
    const auto strings = source.as<const std::string_view>();
    size_t bytes = 0;
    for (const std::string_view text : strings) bytes += sizeof(std::string) + text.size();
    storage_->charge.add(bytes);
    storage_->strings = {strings.begin(), strings.end()};
    std::ranges::copy(storage_->strings, view_.as<std::string_view>().begin());
  } else if (source.element_count() > 0) {
    std::memcpy(view_.data, source.data, source.byte_size());
  }
}

}  // namespace veery
