#include "backends/opencl/device_choice.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <vector>

#include "graph/fail.h"

namespace veery::opencl {
namespace {

class Properties {
 public:
  Properties(const Api& api, cl_device_id device) : api_(api), device_(device) {}

  template <class T>
  std::vector<T> values(cl_device_info name, size_t count) const {
    std::vector<T> result(count);
    check(api_.clGetDeviceInfo(device_, name, count * sizeof(T), result.data(), nullptr),
          "clGetDeviceInfo");
    return result;
  }
  template <class T>
  T value(cl_device_info name) const {
    return values<T>(name, 1)[0];
  }
  bool holds(cl_device_info name) const { return value<cl_bool>(name) != CL_FALSE; }
  std::string text(cl_device_info name) const {
    return query_text("clGetDeviceInfo", [&](size_t size, void* to, size_t* needed) {
      return api_.clGetDeviceInfo(device_, name, size, to, needed);
    });
  }

 private:
  const Api& api_;
  cl_device_id device_;
};

std::string fault_of(const Properties& device) {
  if (!device.holds(CL_DEVICE_AVAILABLE)) return "it is not available";
  if (!device.holds(CL_DEVICE_COMPILER_AVAILABLE)) return "it has no compiler";
  if (!device.holds(CL_DEVICE_ENDIAN_LITTLE)) return "it is big-endian";
  // The specification fixes the form: "OpenCL C <major>.<minor> <the vendor's words>".
  if (device.text(CL_DEVICE_OPENCL_C_VERSION) < "OpenCL C 1.2") return "it lacks OpenCL C 1.2";
  // The embedded profile may round toward zero, and have no infinities.
  constexpr cl_device_fp_config kNeeded = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  if ((device.value<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & kNeeded) != kNeeded) {
    return "its floats do not follow IEEE 754";
  }
  return "";
}

DeviceInfo describe(const Api& api, cl_platform_id platform, cl_device_id id) {
  const Properties device(api, id);
  DeviceInfo info{platform, id};
  try {
    info.name = device.text(CL_DEVICE_NAME);
    info.type = device.value<cl_device_type>(CL_DEVICE_TYPE);
    info.shares_host_memory = device.holds(CL_DEVICE_HOST_UNIFIED_MEMORY);
    info.compute_units = device.value<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
    const auto dimensions = device.value<cl_uint>(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS);
    info.largest_group =
        std::min(device.value<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE),
                 device.values<size_t>(CL_DEVICE_MAX_WORK_ITEM_SIZES, std::max(dimensions, 1U))[0]);
    info.largest_buffer = device.value<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    info.local_memory = device.value<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
    info.fault = fault_of(device);
  } catch (const Error& error) {
    info.fault = error.what();
  }
  return info;
}

// `none` is the code by which the call says that its list is empty.
template <class Id, class List>
std::vector<Id> listed(std::string_view call, cl_int none, const List& list) {
  cl_uint count = 0;
  if (const cl_int code = list(0, nullptr, &count); code != none) check(code, call);
  std::vector<Id> ids(count);
  if (count > 0) check(list(count, ids.data(), nullptr), call);
  return ids;
}

int preference(const DeviceInfo& device) {
  if ((device.type & CL_DEVICE_TYPE_GPU) != 0) return device.shares_host_memory ? 2 : 3;
  return (device.type & CL_DEVICE_TYPE_CPU) != 0 ? 0 : 1;
}

bool fits(std::string_view setting, int number, const DeviceInfo& device) {
  if (!setting.empty() && setting.find_first_not_of("0123456789") == std::string_view::npos) {
    return setting == std::to_string(number);
  }
  return device.name.find(setting) != std::string::npos;
}

}  // namespace

DeviceInfo choose_device(const Api& api, std::string_view setting) {
  const auto platforms =
      listed<cl_platform_id>("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, api.clGetPlatformIDs);
  if (platforms.empty()) fail(ErrorKind::backend, "no OpenCL driver is installed");

  DeviceInfo best;
  std::string found;
  int number = 0;
  for (cl_platform_id platform : platforms) {
    std::vector<cl_device_id> ids;
    try {
      ids = listed<cl_device_id>("clGetDeviceIDs", CL_DEVICE_NOT_FOUND, [&](auto... rest) {
        return api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, rest...);
      });
    } catch (const Error& error) {  // One broken driver must not hide the others.
      found += fmt::format("; a driver's {}", error.what());
    }
    for (cl_device_id id : ids) {
      const DeviceInfo device = describe(api, platform, id);
      found += fmt::format("; device {} is '{}'{}{}", number, device.name,
                           device.fault.empty() ? "" : ", but ", device.fault);
      if (!fits(setting, number++, device) || !device.fault.empty()) continue;
      if (best.id == nullptr || preference(device) > preference(best)) best = device;
    }
  }
  if (best.id != nullptr) return best;
  if (setting.empty()) fail(ErrorKind::backend, "no usable OpenCL device{}", found);
  fail(ErrorKind::backend, "no usable OpenCL device fits VEERY_OPENCL_DEVICE={}{}", setting, found);
}

}  // namespace veery::opencl
