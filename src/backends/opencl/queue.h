// One session's means to run a plan's commands: an in-order queue, the arena, and a kernel object
// for each launch, whose arguments are set once. Sessions therefore share nothing that changes.
#pragma once

#include "backends/opencl/commands.h"

namespace veery::opencl {

struct DevicePlan {
  std::shared_ptr<Device> device;
  Memory constants;
  size_t arena_bytes;
  std::vector<Command> commands;
};

class Queue {
 public:
  explicit Queue(std::shared_ptr<const DevicePlan> plan);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  // Waits, since a queued copy may still use the host's memory.
  ~Queue();

  void add(size_t command, const RunContext& context);
  // Throws if a command since the last wait ended abnormally.
  void wait();

 private:
  Owned<cl_kernel> bound_kernel(const Launch& launch) const;
  [[noreturn]] void report_abnormal_end() const;
  void release_events();

  std::shared_ptr<const DevicePlan> plan_;
  const Api& api_;
  Owned<cl_command_queue> queue_;
  Memory arena_;
  std::vector<Owned<cl_kernel>> kernels_;  // By command; null for a copy.
  // Only its event tells that a command failed on the device: clFinish does not.
  std::vector<cl_event> events_;
  size_t first_awaited_ = 0;  // The command of events_[0].
};

}  // namespace veery::opencl
