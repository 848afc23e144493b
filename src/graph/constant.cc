#include "graph/constant.h"

#include <algorithm>

#include "graph/forks.h"

namespace veery {

std::shared_ptr<const Constant> Constant::in_memory(Buffer bytes,
                                                    std::shared_ptr<const void> owner) {
  auto constant = std::make_shared<Constant>();
  constant->size_ = bytes.size();
  constant->resident_ = std::make_shared<Buffer>(std::move(bytes));
  constant->owner_ = std::move(owner);
  return constant;
}

std::shared_ptr<const Constant> Constant::copy_of(std::span<const std::byte> bytes) {
  Buffer copy(bytes.size());
  std::ranges::copy(bytes, copy.data());
  return in_memory(std::move(copy));
}

std::shared_ptr<const Constant> Constant::readable(size_t size, Read read) {
  auto constant = std::make_shared<Constant>();
  constant->size_ = size;
  constant->read_ = std::move(read);
  return constant;
}

std::shared_ptr<const Constant> Constant::computed(size_t size, Compute compute) {
  auto constant = std::make_shared<Constant>();
  constant->size_ = size;
  constant->compute_ = std::move(compute);
  return constant;
}

std::shared_ptr<const Buffer> Constant::load() const {
  if (resident_) return resident_;
  // Waiting only saves work, and in a child of fork the holder may be gone.
  std::unique_lock loading(mutex_, std::try_to_lock);
  if (!loading && fork_count() == 0) loading.lock();
  if (const auto lock = lock_against_fork(); auto shared = loaded_.lock()) return shared;
  auto buffer = std::make_shared<Buffer>(size_);
  const std::span whole(buffer->data(), size_);
  if (read_) {
    read_(0, whole);
  } else {
    compute_(whole);
  }
  const auto lock = lock_against_fork();
  loaded_ = buffer;
  return buffer;
}

ConstantReader::ConstantReader(const Constant& constant)
    : constant_(constant), whole_(constant.read_ ? nullptr : constant.load()) {}

const std::byte* ConstantReader::part(size_t offset, size_t size) {
  if (whole_) return whole_->data() + offset;
  part_.reserve(size);
  constant_.read_(offset, {part_.data(), size});
  return part_.data();
}

}  // namespace veery
