// The data of a constant tensor. Large constants stay in the file, or stay uncomputed, until a
// backend asks, so that packed weights are the only copy in memory.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "graph/buffer.h"

namespace veery {

class Constant {
 public:
  // Constants up to this size are worth keeping in memory from the start.
  static constexpr size_t kSmallBytes = 4096;

  using Read = std::function<void(size_t offset, std::span<std::byte> part)>;
  using Compute = std::function<void(std::span<std::byte> whole)>;

  // `owner` keeps alive what the elements point to, for strings.
  static std::shared_ptr<const Constant> in_memory(Buffer bytes,
                                                   std::shared_ptr<const void> owner = nullptr);
  static std::shared_ptr<const Constant> copy_of(std::span<const std::byte> bytes);
  static std::shared_ptr<const Constant> readable(size_t size, Read read);
  static std::shared_ptr<const Constant> computed(size_t size, Compute compute);

  size_t size() const { return size_; }
  bool is_in_memory() const { return resident_ != nullptr; }
  bool is_readable() const { return read_ != nullptr; }  // In parts, without the rest.
  // All the bytes. Callers that hold the result at the same time share one copy.
  std::shared_ptr<const Buffer> load() const;

 private:
  friend class ConstantReader;

  size_t size_ = 0;
  Read read_;
  Compute compute_;
  std::shared_ptr<const Buffer> resident_;
  std::shared_ptr<const void> owner_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const Buffer> loaded_;
};

// Goes through a constant part by part, without holding all of it where that can be avoided.
class ConstantReader {
 public:
  explicit ConstantReader(const Constant& constant);
  // Valid until the next call, and followed by Buffer::kSlack readable bytes.
  const std::byte* part(size_t offset, size_t size);

 private:
  const Constant& constant_;
  std::shared_ptr<const Buffer> whole_;
  Buffer part_;
};

}  // namespace veery
