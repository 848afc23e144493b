#include "graph/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "graph/fail.h"

namespace veery {

// Huge pages make the first touch several times cheaper, and spare the TLB as weights stream by.
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kWorthMapping = size_t{64} << 10;
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.

Buffer::Buffer(size_t size) : charge_(size), size_(size) {
  void* memory = nullptr;
  // Half a huge page costs more in small ones than all of it does.
  const size_t huge = (size + kHugePage / 2) / kHugePage * kHugePage;
  if (size + kHugePage < size || posix_memalign(&memory, huge > 0 ? kHugePage : kAlignment,
                                                std::max(huge, size + kSlack)) != 0) {
    fail(ErrorKind::limit, "out of memory: cannot allocate {} bytes", size);
  }
  if (huge > 0) madvise(memory, huge, MADV_HUGEPAGE);
  // One call maps the small pages several times faster than a fault for each. Old kernels refuse
  // it.
  if (size >= huge + kWorthMapping) {
    const uintptr_t page = getpagesize();
    const uintptr_t first = (reinterpret_cast<uintptr_t>(memory) + huge) / page * page;
    madvise(reinterpret_cast<void*>(first), size - huge, kPopulateWrite);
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
