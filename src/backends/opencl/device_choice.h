// Finding the OpenCL devices, and choosing one.
#pragma once

#include <string>
#include <string_view>

#include "backends/opencl/api.h"

namespace veery::opencl {

struct DeviceInfo {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  std::string name{};
  cl_device_type type = 0;
  bool shares_host_memory = false;
  size_t compute_units = 1;
  size_t largest_group = 1;
  size_t largest_buffer = 0;
  size_t local_memory = 0;
  std::string fault{};  // Why the backend cannot use it; empty if it can.
};

// `setting` is a device's number, from 0, or a part of its name. Among those that fit, a GPU with
// its own memory comes first, then any GPU, and a processor last. Throws a `backend` error that
// says why there is none.
DeviceInfo choose_device(const Api& api, std::string_view setting);

}  // namespace veery::opencl
