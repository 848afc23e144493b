// An OpenCL context on one device, with the kernels that have been built for it. Any number of
// threads may use one.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "backends/opencl/device_choice.h"

namespace veery::opencl {

struct KernelName {
  std::string_view file;  // In kernels/.
  const char* function;
  std::string_view macro{};
};

struct Kernel {
  cl_program program = nullptr;
  const char* function = nullptr;
  int group_size = 1;
};

using Memory = Owned<cl_mem>;

// All of its functions throw `backend` errors.
class Device {
 public:
  Device(const Api& api, DeviceInfo info);

  // The one that VEERY_OPENCL_DEVICE chooses. Programs share it, so that each kernel is built once.
  static std::shared_ptr<Device> shared();

  const Api& api() const { return api_; }
  const DeviceInfo& info() const { return info_; }

  Kernel kernel(const KernelName& name);  // Builds it the first time.
  Owned<cl_kernel> instance(const Kernel& kernel) const;
  Owned<cl_command_queue> new_queue() const;
  Memory allocate(size_t bytes) const;
  Memory read_only_copy(std::span<const std::byte> bytes) const;

  // After a command ends abnormally the context may be unusable, so later programs get a new one.
  void retire() { retired_ = true; }
  bool is_retired() const { return retired_; }

 private:
  Owned<cl_program> build(const KernelName& name) const;
  Memory buffer(cl_mem_flags flags, size_t bytes, const void* contents) const;

  Api api_;
  DeviceInfo info_;
  Owned<cl_context> context_;
  std::atomic<bool> retired_ = false;
  std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string_view>, Owned<cl_program>> programs_;
  std::map<std::pair<cl_program, std::string_view>, Kernel> kernels_;
};

}  // namespace veery::opencl
