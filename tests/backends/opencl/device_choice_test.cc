// Choosing among the devices of a loader that the test makes up. None of this needs a driver.
#include "backends/opencl/device_choice.h"

#include <CL/cl_ext.h>
#include <gmock/gmock.h>

#include <cstring>

#include "veery/error.h"

namespace veery::opencl {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

struct FakeDevice {
  std::string name;
  cl_device_type type = CL_DEVICE_TYPE_GPU;
  cl_device_info lacks = CL_DEVICE_HOST_UNIFIED_MEMORY;  // The one property that is zero.
  std::string language = "OpenCL C 1.2 ";
};

struct FakePlatform {
  std::vector<FakeDevice> devices;
  cl_int code = CL_SUCCESS;
};

std::vector<FakePlatform> platforms;

template <class Fake, class Id>
void list(std::vector<Fake>& fakes, cl_uint room, Id* ids, cl_uint* count) {
  if (count != nullptr) *count = fakes.size();
  for (cl_uint i = 0; i < room; ++i) ids[i] = reinterpret_cast<Id>(&fakes[i]);
}

cl_int describe(cl_device_id id, cl_device_info name, size_t size, void* to, size_t* needed) {
  const auto& device = *reinterpret_cast<const FakeDevice*>(id);
  if (name == CL_DEVICE_NAME || name == CL_DEVICE_OPENCL_C_VERSION) {
    const std::string& text = name == CL_DEVICE_NAME ? device.name : device.language;
    if (needed != nullptr) *needed = text.size() + 1;
    if (to != nullptr) std::memcpy(to, text.c_str(), size);
    return CL_SUCCESS;
  }
  uint64_t value = name == device.lacks ? 0 : 1;
  if (name == CL_DEVICE_TYPE) value = device.type;
  if (name == CL_DEVICE_SINGLE_FP_CONFIG) value *= CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  std::memcpy(to, &value, size);
  return CL_SUCCESS;
}

// The device's name, or why there is none.
std::string chosen(std::vector<FakePlatform> installed, std::string_view setting = "") {
  platforms = std::move(installed);
  Api api;
  api.clGetPlatformIDs = [](cl_uint room, cl_platform_id* ids, cl_uint* count) {
    list(platforms, room, ids, count);
    return platforms.empty() ? CL_PLATFORM_NOT_FOUND_KHR : CL_SUCCESS;
  };
  api.clGetDeviceIDs = [](cl_platform_id id, cl_device_type, cl_uint room, cl_device_id* ids,
                          cl_uint* count) {
    auto& platform = *reinterpret_cast<FakePlatform*>(id);
    if (platform.code == CL_SUCCESS) list(platform.devices, room, ids, count);
    return platform.code;
  };
  api.clGetDeviceInfo = describe;
  try {
    return choose_device(api, setting).name;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::backend);
    return error.what();
  }
}

const FakeDevice kProcessor{"pocl", CL_DEVICE_TYPE_CPU};
const FakeDevice kIntegrated{"integrated 630", CL_DEVICE_TYPE_GPU, 0};
const FakeDevice kCard{"card"};

TEST(OpenClDeviceChoice, PrefersAGpuWithItsOwnMemory) {
  EXPECT_EQ(chosen({{{kProcessor}}}), "pocl");
  EXPECT_EQ(chosen({{{kProcessor}}, {{kIntegrated}}}), "integrated 630");
  EXPECT_EQ(chosen({{{kProcessor, kIntegrated}}, {{kCard, {"second card"}}}}), "card");
}

TEST(OpenClDeviceChoice, TheSettingIsANumberOrPartOfAName) {
  const std::vector<FakePlatform> three{{{kCard, kIntegrated}}, {{kProcessor}}};
  EXPECT_EQ(chosen(three, "2"), "pocl");
  EXPECT_EQ(chosen(three, "grated"), "integrated 630");
  EXPECT_EQ(chosen(three, "3"),
            "no usable OpenCL device fits VEERY_OPENCL_DEVICE=3; device 0 is 'card'; device 1 is "
            "'integrated 630'; device 2 is 'pocl'");
}

TEST(OpenClDeviceChoice, ABrokenOrEmptyDriverHidesNoOther) {
  const FakePlatform broken{.code = CL_OUT_OF_HOST_MEMORY};
  const FakePlatform empty{.code = CL_DEVICE_NOT_FOUND};
  EXPECT_EQ(chosen({broken, empty, {{kProcessor}}}), "pocl");
  EXPECT_EQ(chosen({empty}), "no usable OpenCL device");
  EXPECT_THAT(chosen({broken}), HasSubstr("clGetDeviceIDs failed with CL_OUT_OF_HOST_MEMORY"));
  EXPECT_EQ(chosen({}), "no OpenCL driver is installed");
}

TEST(OpenClDeviceChoice, PassesOverADeviceThatCannotRunTheKernels) {
  const auto lacking = [](cl_device_info name) {
    return FakeDevice{"x", CL_DEVICE_TYPE_GPU, name};
  };
  for (const auto& [device, reason] : {
           std::pair{lacking(CL_DEVICE_AVAILABLE), "not available"},
           std::pair{lacking(CL_DEVICE_COMPILER_AVAILABLE), "no compiler"},
           std::pair{lacking(CL_DEVICE_ENDIAN_LITTLE), "big-endian"},
           std::pair{lacking(CL_DEVICE_SINGLE_FP_CONFIG), "IEEE 754"},
           std::pair{FakeDevice{.name = "x", .language = "OpenCL C 1.1 old"}, "lacks OpenCL C 1.2"},
       }) {
    EXPECT_THAT(chosen({{{device}}}), HasSubstr(reason));
    EXPECT_EQ(chosen({{{device, kProcessor}}}), "pocl");
  }
}

TEST(OpenClLoader, SaysWhatIsMissing) {
  const auto fails = [](const auto& matcher) { return ::testing::ThrowsMessage<Error>(matcher); };
  EXPECT_THAT([] { load_api("libNoOpenCL.so.1"); },
              fails(AllOf(StartsWith("no OpenCL loader"), HasSubstr("libNoOpenCL.so.1"))));
  EXPECT_THAT([] { load_api("libm.so.6"); }, fails(HasSubstr("lacks clGetPlatformIDs")));
}

}  // namespace
}  // namespace veery::opencl
