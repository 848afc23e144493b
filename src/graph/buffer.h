// The memory behind every tensor, arena and packed weight.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <utility>

#include "graph/memory_budget.h"

namespace veery {

class Buffer {
 public:
  static constexpr size_t kAlignment = 64;
  // Kernels may load a whole vector that starts at a tensor's last element, and ignore the excess
  // lanes. This many bytes after the end are readable for that; they are never written.
  static constexpr size_t kSlack = 64;

  Buffer() = default;
  explicit Buffer(size_t size);  // The contents are undefined.
  static Buffer zeroed(size_t size);

  std::byte* data() const { return data_.get(); }
  size_t size() const { return data_ ? size_ : 0; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

  // Makes room for `size` bytes. If it has to grow, the contents are lost.
  void reserve(size_t size) {
    if (!data_ || size > size_) *this = Buffer(size);
  }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  MemoryCharge charge_;
  std::unique_ptr<std::byte, Free> data_;
  size_t size_ = 0;
};

}  // namespace veery
