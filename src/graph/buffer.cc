#include "graph/buffer.h"

#include <cstring>

#include "graph/fail.h"

namespace veery {

Buffer::Buffer(size_t size) : size_(size) {
  void* memory = nullptr;
  if (size + kSlack < size || posix_memalign(&memory, kAlignment, size + kSlack) != 0) {
    fail(ErrorKind::limit, "out of memory: cannot allocate {} bytes", size);
  }
  data_.reset(static_cast<std::byte*>(memory));
  std::memset(data() + size, 0, kSlack);
}

Buffer Buffer::zeroed(size_t size) {
  Buffer buffer(size);
  std::memset(buffer.data(), 0, size);
  return buffer;
}

}  // namespace veery
