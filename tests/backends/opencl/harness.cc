#include "backends/opencl/harness.h"

#include "backends/opencl/opencl_backend.h"
#include "backends/reference/reference_backend.h"
#include "graph/fail.h"

// PoCL's compiler leaks a little for each program. The driver tests count the backend's own
// objects.
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
  return "leak:libpocl\n";
}

namespace veery::testing {
namespace {

cl_mem poisoned_buffer(cl_context context, cl_mem_flags flags, size_t size, void* contents,
                       cl_int* code) {
  std::vector<uint8_t> poison(contents == nullptr ? size : 0, 0xff);
  return opencl::Device::shared()->api().clCreateBuffer(
      context, flags | CL_MEM_COPY_HOST_PTR, size, contents != nullptr ? contents : poison.data(),
      code);
}

}  // namespace

void OpenClTest::SetUp() {
  try {
    opencl::Device::shared();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
}

const DevicePointer& test_device(bool wide) {
  static auto& devices = *new std::array<DevicePointer, 2>;  // Outlives the driver.
  DevicePointer& device = devices[wide ? 1 : 0];
  if (!device) {
    opencl::Api api = opencl::Device::shared()->api();
    api.clCreateBuffer = poisoned_buffer;
    opencl::DeviceInfo info = opencl::Device::shared()->info();
    info.compute_units = wide ? 1 << 20 : 1;
    device = std::make_shared<opencl::Device>(api, info);
  }
  return device;
}

std::shared_ptr<Executable> compile_for(const DevicePointer& device, const RandomGraph& graph,
                                        const Options& options) {
  std::vector<std::unique_ptr<const Backend>> backends;
  if (device) backends.push_back(make_opencl_backend(device, options.precision));
  backends.push_back(make_reference_backend());
  return std::make_shared<Executable>(graph.module(), std::move(backends), options);
}

void expect_reference_outputs(const RandomGraph& graph, const std::vector<Tensor>& outputs,
                              Tolerance tolerance) {
  Executor reference(compile_for(nullptr, graph, {.keep_all_tensors = true}));
  const std::vector<Tensor> expected = graph.run(reference);
  ASSERT_EQ(outputs.size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    expect_close(outputs[i].view(), expected[i].view(), tolerance);
  }
}

std::vector<std::string> expect_device_matches(const RandomGraph& graph, Tolerance tolerance,
                                               const Options& options,
                                               const DevicePointer& device) {
  Executor executor(compile_for(device, graph, options));
  const std::vector<Tensor> outputs = graph.run(executor);
  Profiler profiler;
  graph.run(executor, &profiler);
  std::vector<std::string> kernels;
  for (const StepProfile& step : profiler.result()) {
    if (step.transfer != Transfer::none) continue;
    EXPECT_EQ(step.backend, "opencl") << step.kernel;
    kernels.push_back(step.kernel);
  }
  SCOPED_TRACE(::testing::PrintToString(kernels));
  expect_reference_outputs(graph, outputs, tolerance);
  return kernels;
}

void for_device_graphs(std::initializer_list<Numerics> numerics, int rounds,
                       const std::function<void(RandomGraph&)>& build, Tolerance tolerance) {
  for_each_draw(numerics, rounds, build,
                [&](const RandomGraph& graph) { expect_device_matches(graph, tolerance); });
}

}  // namespace veery::testing
