#include "backends/opencl/api.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>

#include "graph/fail.h"

namespace veery::opencl {
namespace {

struct Code {
  cl_int value;
  std::string_view name;
  std::string_view meaning{};  // The others report a wrong call, and their names say it all.
};

// Those that the specification lists for the calls of Api, as the backend makes them.
#define VEERY_CODE(name) name, #name
constexpr Code kCodes[] = {
    {VEERY_CODE(CL_PLATFORM_NOT_FOUND_KHR), "no driver is installed"},
    {VEERY_CODE(CL_DEVICE_NOT_FOUND), "the driver has no device"},
    {VEERY_CODE(CL_DEVICE_NOT_AVAILABLE), "the device is not available now"},
    {VEERY_CODE(CL_COMPILER_NOT_AVAILABLE), "the driver has no compiler"},
    {VEERY_CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE), "the device is out of memory"},
    {VEERY_CODE(CL_OUT_OF_RESOURCES), "the device is out of resources"},
    {VEERY_CODE(CL_OUT_OF_HOST_MEMORY), "the driver is out of host memory"},
    {VEERY_CODE(CL_BUILD_PROGRAM_FAILURE), "the driver cannot compile the kernels"},
    {VEERY_CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST), "a command ended abnormally"},
    {VEERY_CODE(CL_INVALID_BUFFER_SIZE), "the device allows no buffer of that size"},
    {VEERY_CODE(CL_INVALID_VALUE)},
    {VEERY_CODE(CL_INVALID_DEVICE_TYPE)},
    {VEERY_CODE(CL_INVALID_PLATFORM)},
    {VEERY_CODE(CL_INVALID_DEVICE)},
    {VEERY_CODE(CL_INVALID_CONTEXT)},
    {VEERY_CODE(CL_INVALID_QUEUE_PROPERTIES)},
    {VEERY_CODE(CL_INVALID_COMMAND_QUEUE)},
    {VEERY_CODE(CL_INVALID_HOST_PTR)},
    {VEERY_CODE(CL_INVALID_MEM_OBJECT)},
    {VEERY_CODE(CL_INVALID_BUILD_OPTIONS)},
    {VEERY_CODE(CL_INVALID_PROGRAM)},
    {VEERY_CODE(CL_INVALID_PROGRAM_EXECUTABLE)},
    {VEERY_CODE(CL_INVALID_KERNEL_NAME)},
    {VEERY_CODE(CL_INVALID_KERNEL_DEFINITION)},
    {VEERY_CODE(CL_INVALID_KERNEL)},
    {VEERY_CODE(CL_INVALID_ARG_INDEX)},
    {VEERY_CODE(CL_INVALID_ARG_VALUE)},
    {VEERY_CODE(CL_INVALID_ARG_SIZE)},
    {VEERY_CODE(CL_INVALID_KERNEL_ARGS)},
    {VEERY_CODE(CL_INVALID_WORK_DIMENSION)},
    {VEERY_CODE(CL_INVALID_WORK_GROUP_SIZE)},
    {VEERY_CODE(CL_INVALID_WORK_ITEM_SIZE)},
    {VEERY_CODE(CL_INVALID_GLOBAL_OFFSET)},
    {VEERY_CODE(CL_INVALID_GLOBAL_WORK_SIZE)},
    {VEERY_CODE(CL_INVALID_EVENT_WAIT_LIST)},
    {VEERY_CODE(CL_INVALID_EVENT)},
    {VEERY_CODE(CL_INVALID_OPERATION)},
    {VEERY_CODE(CL_INVALID_PROPERTY)},
};
#undef VEERY_CODE

template <class Function>
void find_call(void* handle, const char* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(handle, name));
  if (function == nullptr) fail(ErrorKind::backend, "the OpenCL loader {} lacks {}", library, name);
}

}  // namespace

Api load_api(const char* library) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail(ErrorKind::backend, "no OpenCL loader: {}", dlerror());
  Api api;
#define VEERY_FIND(call) find_call(handle, library, #call, api.call);
  VEERY_OPENCL_CALLS(VEERY_FIND)
#undef VEERY_FIND
  return api;
}

std::string describe_code(cl_int code) {
  for (const auto& [value, name, meaning] : kCodes) {
    if (value != code) continue;
    return meaning.empty() ? std::string(name) : fmt::format("{} ({})", name, meaning);
  }
  return fmt::format("code {}", code);
}

void check(cl_int code, std::string_view call) {
  if (code != CL_SUCCESS) fail(ErrorKind::backend, "{} failed with {}", call, describe_code(code));
}

}  // namespace veery::opencl
