// The OpenCL 1.2 calls that the backend makes, found at run time so that Veery needs no OpenCL
// library, and their failures as errors.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>

namespace veery::opencl {

#define VEERY_OPENCL_CALLS(X)  \
  X(clGetPlatformIDs)          \
  X(clGetDeviceIDs)            \
  X(clGetDeviceInfo)           \
  X(clCreateContext)           \
  X(clReleaseContext)          \
  X(clCreateProgramWithSource) \
  X(clBuildProgram)            \
  X(clGetProgramBuildInfo)     \
  X(clReleaseProgram)          \
  X(clCreateKernel)            \
  X(clGetKernelWorkGroupInfo)  \
  X(clSetKernelArg)            \
  X(clReleaseKernel)           \
  X(clCreateBuffer)            \
  X(clReleaseMemObject)        \
  X(clCreateCommandQueue)      \
  X(clReleaseCommandQueue)     \
  X(clEnqueueWriteBuffer)      \
  X(clEnqueueReadBuffer)       \
  X(clEnqueueNDRangeKernel)    \
  X(clFlush)                   \
  X(clFinish)                  \
  X(clWaitForEvents)           \
  X(clGetEventInfo)            \
  X(clReleaseEvent)

struct Api {
#define VEERY_DECLARE(call) decltype(&::call) call = nullptr;  // NOLINT(bugprone-macro-parentheses)
  VEERY_OPENCL_CALLS(VEERY_DECLARE)
#undef VEERY_DECLARE
};

// Throws a `backend` error if the library is absent or lacks a call. It stays loaded.
Api load_api(const char* library = "libOpenCL.so.1");

// "CL_OUT_OF_RESOURCES (the device is out of resources)"
std::string describe_code(cl_int code);
// Throws a `backend` error unless the code is CL_SUCCESS.
void check(cl_int code, std::string_view call);

template <class Object>
using Owned = std::unique_ptr<std::remove_pointer_t<Object>, cl_int (*)(Object)>;

// For the calls that return an object, and give their code through the last parameter.
template <class Object, class Create, class... Arguments>
Owned<Object> create(std::string_view call, Create function, cl_int (*release)(Object),
                     Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  Object object = function(arguments..., &code);
  check(code, call);
  return {object, release};
}

// For the calls that give a text, which are asked for its size first.
template <class Query>
std::string query_text(std::string_view call, const Query& query) {
  size_t size = 0;
  check(query(0, nullptr, &size), call);
  std::string text(size, '\0');
  check(query(size, text.data(), nullptr), call);
  return text.substr(0, text.find('\0'));
}

}  // namespace veery::opencl
