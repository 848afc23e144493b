// The two kinds of memory: part of a file, and opaque memory that holds one tensor.
#pragma once

#include <mutex>
#include <set>
#include <tuple>

#include "compat/nnapi/boundary.h"

namespace veery::nnapi {

enum class Access : uint8_t { read, write };  // Also an execution's inputs, and its outputs.

class Mapping {
 public:
  Mapping(size_t size, int protection, int fd, size_t offset);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  size_t size() const { return bytes_.size(); }
  // Throws unless it is inside the mapping, and may be accessed so.
  std::span<std::byte> part(size_t offset, size_t length, Access access) const;

 private:
  std::span<std::byte> bytes_;
  int protection_;
};

struct MemoryDescription {
  using Role = std::tuple<uint64_t, Access, uint32_t>;  // A compilation's serial, and a position.

  std::set<Role> roles{};
  Operand operand;  // With all that is known of the dimensions.
};

class OpaqueMemory {
 public:
  struct Content {
    static constexpr size_t kPadding = 64;  // With it, an execution never needs a copy.

    Dimensions dimensions;
    std::vector<std::byte> padded;

    std::span<const std::byte> bytes() const { return {padded.data(), padded.size() - kPadding}; }
  };

  explicit OpaqueMemory(MemoryDescription description) : description_(std::move(description)) {}

  const MemoryDescription& description() const { return description_; }
  // Null until it is written. A reader keeps what it took, whatever is written afterwards.
  std::shared_ptr<const Content> content() const;
  // The dimensions are those of `bytes`, as far as the description leaves them open.
  void write(const Dimensions& dimensions, std::span<const std::byte> bytes);
  void clear();

 private:
  const MemoryDescription description_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Content> content_;
};

}  // namespace veery::nnapi

struct ANeuralNetworksMemory {  // Has one of the two.
  std::shared_ptr<const veery::nnapi::Mapping> mapping{};
  std::shared_ptr<veery::nnapi::OpaqueMemory> opaque{};
};
