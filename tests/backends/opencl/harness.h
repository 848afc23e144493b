// Runs graphs on the OpenCL backend, against the reference.
#pragma once

#include <gtest/gtest.h>

#include "backends/opencl/device.h"
#include "support/comparison.h"

namespace veery::testing {

using DevicePointer = std::shared_ptr<opencl::Device>;

// Skips its tests, with the reason, where there is no device.
class OpenClTest : public ::testing::Test {
 protected:
  void SetUp() override;
};

// The real device, with new buffers full of NaN. It claims one compute unit, or so many that deep
// products are sliced.
const DevicePointer& test_device(bool wide = false);

// With the reference behind it; or the reference alone, without a device.
std::shared_ptr<Executable> compile_for(const DevicePointer& device, const RandomGraph& graph,
                                        const Options& options = {});

void expect_reference_outputs(const RandomGraph& graph, const std::vector<Tensor>& outputs,
                              Tolerance tolerance = {});

// Every node must run on the device. Returns the kernels' names, without the copies.
std::vector<std::string> expect_device_matches(const RandomGraph& graph, Tolerance tolerance = {},
                                               const Options& options = {},
                                               const DevicePointer& device = test_device());

void for_device_graphs(std::initializer_list<Numerics> numerics, int rounds,
                       const std::function<void(RandomGraph&)>& build, Tolerance tolerance = {});

}  // namespace veery::testing
