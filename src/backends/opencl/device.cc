#include "backends/opencl/device.h"

#include <bit>
#include <cstdlib>

#include "backends/opencl/kernels/arguments.h"
#include "graph/fail.h"

namespace veery::opencl {
namespace {

const char* source_of(std::string_view file) {
  static constexpr std::pair<std::string_view, const char*> kSources[] = {
#include "backends/opencl/sources.inc"
  };
  for (const auto& [name, text] : kSources) {
    if (name == file) return text;
  }
  fail(ErrorKind::backend, "the library has no kernels/{}", file);
}

Owned<cl_context> context_on(const Api& api, const DeviceInfo& device) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device.platform), 0};
  return create("clCreateContext", api.clCreateContext, api.clReleaseContext, properties.data(), 1,
                &device.id, nullptr, nullptr);
}

}  // namespace

Device::Device(const Api& api, DeviceInfo info)
    : api_(api), info_(std::move(info)), context_(context_on(api, info_)) {}

std::shared_ptr<Device> Device::shared() {
  static std::mutex mutex;
  // Never destroyed: at exit, a driver may have shut down first.
  static auto& by_setting = *new std::map<std::string, std::shared_ptr<Device>>;
  const char* variable = std::getenv("VEERY_OPENCL_DEVICE");  // NOLINT(concurrency-mt-unsafe)
  const std::string setting = variable != nullptr ? variable : "";
  const std::lock_guard lock(mutex);
  std::shared_ptr<Device>& device = by_setting[setting];
  if (!device || device->is_retired()) {
    const Api api = load_api();
    device = std::make_shared<Device>(api, choose_device(api, setting));
  }
  return device;
}

Owned<cl_program> Device::build(const KernelName& name) const {
  std::array sources{source_of("arguments.h"), source_of("common.cl"), source_of("epilogue.cl"),
                     source_of(name.file)};
  Owned<cl_program> program =
      create("clCreateProgramWithSource", api_.clCreateProgramWithSource, api_.clReleaseProgram,
             context_.get(), sources.size(), sources.data(), nullptr);
  // Without -w, some drivers write their warnings to the standard error.
  const std::string options = fmt::format("-cl-std=CL1.2 -cl-denorms-are-zero -w{}{}",
                                          name.macro.empty() ? "" : " -D ", name.macro);
  const cl_int code =
      api_.clBuildProgram(program.get(), 1, &info_.id, options.c_str(), nullptr, nullptr);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log = query_text("clGetProgramBuildInfo", [&](auto... rest) {
      return api_.clGetProgramBuildInfo(program.get(), info_.id, CL_PROGRAM_BUILD_LOG, rest...);
    });
    fail(ErrorKind::backend, "clBuildProgram failed with {} in {}: {:.400}", describe_code(code),
         name.file, log);
  }
  check(code, "clBuildProgram");
  return program;
}

Kernel Device::kernel(const KernelName& name) {
  const std::lock_guard lock(mutex_);
  const std::pair key{name.file, name.macro};
  if (!programs_.contains(key)) programs_.emplace(key, build(name));
  Kernel kernel{programs_.at(key).get(), name.function};
  if (const auto known = kernels_.find({kernel.program, name.function}); known != kernels_.end()) {
    return known->second;
  }

  const Owned<cl_kernel> sample = instance(kernel);
  const auto query = [&](cl_kernel_work_group_info property, auto value) {
    check(api_.clGetKernelWorkGroupInfo(sample.get(), info_.id, property, sizeof(value), &value,
                                        nullptr),
          "clGetKernelWorkGroupInfo");
    return value;
  };
  if (const auto needed = query(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{});
      needed > info_.local_memory) {
    fail(ErrorKind::backend, "kernel {} needs {} bytes of local memory, and the device has {}",
         name.function, needed, info_.local_memory);
  }
  const size_t largest = std::min(query(CL_KERNEL_WORK_GROUP_SIZE, size_t{}), info_.largest_group);
  kernel.group_size =
      static_cast<int>(std::bit_floor(std::clamp<size_t>(largest, 1, kLargestGroup)));
  return kernels_[{kernel.program, name.function}] = kernel;
}

Owned<cl_kernel> Device::instance(const Kernel& kernel) const {
  return create("clCreateKernel", api_.clCreateKernel, api_.clReleaseKernel, kernel.program,
                kernel.function);
}

Owned<cl_command_queue> Device::new_queue() const {
  return create("clCreateCommandQueue", api_.clCreateCommandQueue, api_.clReleaseCommandQueue,
                context_.get(), info_.id, 0);
}

Memory Device::buffer(cl_mem_flags flags, size_t bytes, const void* contents) const {
  // Kernels take offsets of 32 bits.
  if (const size_t largest = std::min<size_t>(info_.largest_buffer, UINT32_MAX); bytes > largest) {
    fail(ErrorKind::backend, "an OpenCL buffer of {} bytes is past the limit of {}", bytes,
         largest);
  }
  return create("clCreateBuffer", api_.clCreateBuffer, api_.clReleaseMemObject, context_.get(),
                flags, bytes, const_cast<void*>(contents));
}

// OpenCL has no empty buffers.
Memory Device::allocate(size_t bytes) const {
  return buffer(CL_MEM_READ_WRITE, std::max<size_t>(bytes, 1), nullptr);
}

Memory Device::read_only_copy(std::span<const std::byte> bytes) const {
  if (bytes.empty()) return allocate(0);
  return buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data());
}

}  // namespace veery::opencl
