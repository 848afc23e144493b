// A model's bytes while it is imported, and the constants that read them afterwards.
#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "graph/constant.h"

namespace veery::tflite {

class Source {
 public:
  // Maps the file until the Source is gone. Only the pages that are looked at are read.
  static Source open(const std::filesystem::path& path);
  static Source copy_of(std::span<const std::byte> bytes);

  std::span<const std::byte> bytes() const { return bytes_; }
  // Of the file as it was named; empty for a copy.
  const std::filesystem::path& folder() const { return folder_; }
  // Throws unless the range is inside bytes().
  std::span<const std::byte> range(uint64_t offset, uint64_t size) const;
  // Of a part of bytes(). It outlives the Source.
  std::shared_ptr<const Constant> constant(std::span<const std::byte> part);

  // Counts bytes that are copied out. Tables may share their vectors, so a small file could
  // otherwise ask for any amount of memory and time.
  void charge(size_t size);

 private:
  Source(std::shared_ptr<const void> owner, std::span<const std::byte> bytes, Constant::Read read);

  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const Constant::Read> read_;
  std::filesystem::path folder_;
  size_t charged_ = 0;
};

}  // namespace veery::tflite
