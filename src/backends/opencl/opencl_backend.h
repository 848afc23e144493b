// The backend for GPUs, and anything else with an OpenCL 1.2 driver.
#pragma once

#include <memory>

#include "runtime/backend.h"

namespace veery {
namespace opencl {
class Device;
}

// On the device that VEERY_OPENCL_DEVICE chooses. Where there is none, it throws a `backend` error
// that says why.
std::unique_ptr<const Backend> make_opencl_backend(Precision precision);
std::unique_ptr<const Backend> make_opencl_backend(std::shared_ptr<opencl::Device> device,
                                                   Precision precision);

}  // namespace veery
