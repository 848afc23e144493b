#include "graph/memory_budget.h"

#include "graph/fail.h"

namespace veery {
namespace {

thread_local const MemoryBudget::Pointer* current = nullptr;

}  // namespace

MemoryBudget::Scope::Scope(const Pointer& budget) : outer_(std::exchange(current, &budget)) {}

MemoryBudget::Scope::~Scope() { current = outer_; }

MemoryBudget::Pointer MemoryBudget::in_force() { return current != nullptr ? *current : nullptr; }

void MemoryBudget::require_room(size_t bytes) {
  if (current != nullptr && *current) (*current)->require_room((*current)->used_, bytes);
}

void MemoryBudget::require_size(size_t bytes) {
  if (current != nullptr && *current && bytes > (*current)->limit_.value) require_room(bytes);
}

void MemoryBudget::require_room(size_t used, size_t bytes) const {
  if (program_) used += program_->used_;
  if (used <= limit_.value && bytes <= limit_.value - used) return;
  limit_.refuse(fmt::format("it needs {} bytes of memory beside the {} in use", bytes, used));
}

MemoryCharge& MemoryCharge::operator=(MemoryCharge&& other) noexcept {
  if (budget_) budget_->used_ -= bytes_;
  budget_ = std::move(other.budget_);
  bytes_ = std::exchange(other.bytes_, 0);
  return *this;
}

MemoryCharge::~MemoryCharge() {
  if (budget_) budget_->used_ -= bytes_;
}

void MemoryCharge::add(size_t bytes) {
  if (!budget_) budget_ = MemoryBudget::in_force();
  if (!budget_) return;
  size_t used = budget_->used_;
  do {
    budget_->require_room(used, bytes);
  } while (!budget_->used_.compare_exchange_weak(used, used + bytes));
  bytes_ += bytes;
}

}  // namespace veery
