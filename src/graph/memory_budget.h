// Counts memory against max_memory. Every Buffer is charged to the budget in force on the thread
// that makes it, for as long as it lives, so no place that allocates has to know of the limit.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "graph/limit.h"

namespace veery {

class MemoryBudget {
 public:
  using Pointer = std::shared_ptr<MemoryBudget>;

  // Puts a budget, which may be null, in force on this thread. The pointer must outlive the scope.
  class Scope {
   public:
    explicit Scope(const Pointer& budget);
    explicit Scope(Pointer&&) = delete;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Pointer* outer_;
  };

  explicit MemoryBudget(Limit limit) : limit_(limit) {}
  // A session's: it has the room that its program leaves.
  explicit MemoryBudget(Pointer program) : limit_(program->limit_), program_(std::move(program)) {}

  static Pointer in_force();  // Null outside Veery's own work.
  // Throws unless the budget in force could give that much now.
  static void require_room(size_t bytes);
  // Throws if it never could.
  static void require_size(size_t bytes);

 private:
  friend class MemoryCharge;
  void require_room(size_t used, size_t bytes) const;

  Limit limit_;
  Pointer program_;
  std::atomic<size_t> used_ = 0;
};

// Counts memory that is not a Buffer, such as a large vector, until it is destroyed.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  explicit MemoryCharge(size_t bytes) { add(bytes); }
  MemoryCharge(MemoryCharge&& other) noexcept { *this = std::move(other); }
  MemoryCharge& operator=(MemoryCharge&& other) noexcept;
  ~MemoryCharge();

  void add(size_t bytes);  // Throws if there is no room, and then adds nothing.

 private:
  MemoryBudget::Pointer budget_;
  size_t bytes_ = 0;
};

}  // namespace veery
