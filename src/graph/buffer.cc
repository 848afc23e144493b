#include "graph/buffer.h"

#include <sys/mman.h>

#include <cstring>

#include "graph/fail.h"

namespace veery {

// Huge pages make the first touch several times cheaper, and spare the TLB as weights stream by.
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kPage = 4096;
constexpr size_t kWorthMapping = 16 * kPage;
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.

Buffer::Buffer(size_t size) : size_(size) {
  void* memory = nullptr;
  const size_t alignment = size >= kHugePage ? kHugePage : kAlignment;
  if (size + kSlack < size || posix_memalign(&memory, alignment, size + kSlack) != 0) {
    fail(ErrorKind::limit, "out of memory: cannot allocate {} bytes", size);
  }
  if (size >= kHugePage) madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  // One call maps the small pages several times faster than a fault for each. Old kernels refuse
  // it.
  if (const size_t rest = size % kHugePage; rest >= kWorthMapping) {
    const uintptr_t first = (reinterpret_cast<uintptr_t>(memory) + size - rest) / kPage * kPage;
    madvise(reinterpret_cast<void*>(first), rest, kPopulateWrite);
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
