// What the backend asks of the driver, and what it does when a call fails. The calls go to the real
// driver, through entry points that count them and can fail in its place.
#include <gmock/gmock.h>

#include <thread>

#include "backends/opencl/harness.h"
#include "backends/opencl/opencl_backend.h"
#include "graph/fail.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/product.h"

namespace veery::testing {
namespace {

using opencl::Api;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct Record {
  std::map<std::string_view, int> calls;
  std::vector<size_t> buffer_sizes;
  int live_objects = 0;
  bool busy = false;  // Commands were queued after the last wait.
  std::string_view failing_call;
  int failing_turn = 0;  // The value of its count at which it fails.
  cl_int code = CL_SUCCESS;
} record;

template <class Result, class... Arguments>
Result spy(std::string_view name, Result (*real)(Arguments...), Arguments... arguments) {
  if (++record.calls[name] == record.failing_turn && name == record.failing_call) {
    if constexpr (std::is_pointer_v<Result>) {
      *std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...)) = record.code;
      return nullptr;
    } else {
      return record.code;
    }
  }
  if (name.starts_with("clCreate") || name.starts_with("clEnqueue")) ++record.live_objects;
  if (name.starts_with("clRelease")) --record.live_objects;
  if (name.starts_with("clEnqueue")) record.busy = true;
  if (name == "clFinish" || name == "clWaitForEvents") record.busy = false;
  return real(arguments...);
}

const Api& real_api() { return opencl::Device::shared()->api(); }

Api spying_api() {
  Api api;
#define VEERY_SPY(call) \
  api.call = [](auto... arguments) { return spy(#call, real_api().call, arguments...); };
  VEERY_OPENCL_CALLS(VEERY_SPY)
#undef VEERY_SPY
  api.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t size, auto... rest) {
    record.buffer_sizes.push_back(size);
    return spy("clCreateBuffer", real_api().clCreateBuffer, context, flags, size, rest...);
  };
  return api;
}

void fail_next(std::string_view call, cl_int code, int after = 0) {
  record.failing_call = call;
  record.failing_turn = record.calls[call] + after + 1;
  record.code = code;
}

constexpr int kLayers = 20;
constexpr size_t kTensorBytes = sizeof(float) * 64 * 16;

// Its layers share their weights.
RandomGraph layers() {
  RandomGraph g(0, Numerics::float32);
  std::vector inputs = g.with_weights(g.input({64, 16}), {16, 16}, 1);
  for (int layer = 0; layer < kLayers; ++layer) inputs[0] = g.add(ops::MatMul{}, inputs);
  return g;
}

class OpenClDriver : public OpenClTest {
 protected:
  void SetUp() override {
    record = {};
    OpenClTest::SetUp();
  }
  void TearDown() override { EXPECT_EQ(record.live_objects, 0); }

  static DevicePointer spied(const Api& api = spying_api(),
                             const opencl::DeviceInfo& info = test_device()->info()) {
    return std::make_shared<opencl::Device>(api, info);
  }
  // The message of the error with which the backend fails to compile the graph.
  std::string compile_failure(const DevicePointer& device) {
    const std::array nodes{&std::as_const(graph.graph().nodes[0])};
    try {
      make_opencl_backend(device, Precision::exact)->compile(graph.graph(), nodes);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::backend);
      return error.what();
    }
    return "";
  }

  RandomGraph graph = layers();
};

TEST_F(OpenClDriver, ARunCopiesOnlyItsEndsAndWaitsOnce) {
  Executor executor(compile_for(spied(), graph));
  graph.run(executor);
  record.calls.clear();
  const std::vector<Tensor> outputs = graph.run(executor);
  const std::map<std::string_view, int> expected{
      {"clEnqueueWriteBuffer", 1}, {"clEnqueueNDRangeKernel", kLayers},
      {"clEnqueueReadBuffer", 1},  {"clFlush", 1},
      {"clWaitForEvents", 1},      {"clReleaseEvent", kLayers + 2}};
  EXPECT_EQ(record.calls, expected);
  expect_reference_outputs(graph, outputs);

  Profiler profiler;
  graph.run(executor, &profiler);
  EXPECT_EQ(record.calls["clWaitForEvents"], 1 + kLayers + 2);
  EXPECT_EQ(profiler.result().front().transfer, Transfer::copy);
  EXPECT_EQ(profiler.result().back().transfer, Transfer::copy);
}

TEST_F(OpenClDriver, TensorsAndWeightsShareMemory) {
  Executor executor(compile_for(spied(), graph));
  graph.run(executor);
  ASSERT_EQ(record.buffer_sizes.size(), 3);  // The weights, the plan's constants, the arena.
  EXPECT_EQ(record.buffer_sizes.back(), 2 * kTensorBytes);
}

TEST_F(OpenClDriver, ANodeWithoutAKernelSplitsTheRun) {
  const ValueId rows = graph.move(
      ops::Gather{}, {graph.graph().nodes.back().outputs[0], graph.integers({5, 0, 63})});
  graph.add(ops::Unary{ops::Unary::Kind::neg}, {rows});
  Executor executor(compile_for(spied(), graph));
  expect_reference_outputs(graph, graph.run(executor));
  EXPECT_EQ(record.calls["clWaitForEvents"], 2);
  EXPECT_EQ(executor.executable().schedules()[0].placements[kLayers].reason,
            "opencl: no gather kernel");
}

TEST_F(OpenClDriver, WhatItHasNoKernelForIsRefusedWithTheReason) {
  const auto backend = make_opencl_backend(spied(), Precision::exact);
  const auto refusal = [&](Op op, std::vector<ValueId> inputs, const TensorType& type = {}) {
    graph.add(std::move(op), std::move(inputs), type);
    return backend->refusal(graph.graph(), graph.graph().nodes.back()).value_or("");
  };
  const ValueId integers = graph.input({DType::int32}, {3});
  EXPECT_EQ(refusal(ops::Binary{}, {integers, integers}, {DType::int32}), "no kernel for int32");
  const TensorType bytes{DType::int8, {{0.5F}, {0}}};
  EXPECT_EQ(refusal(ops::MatMul{}, {graph.input({1, 33026}), graph.constant(bytes, {33026, 1})}),
            "no dynamic-range kernel for sums of 33026 terms");
  const ValueId pixel = graph.input({1, 1, 1, 1});
  EXPECT_THAT(refusal(ops::Conv{{{{.stride = 1 << 25}, {}}}}, {pixel, pixel}), HasSubstr("stride"));
  EXPECT_THAT(refusal(ops::Binary{}, {graph.input({1 << 15, 1}), graph.input({1 << 15})}),
              HasSubstr("tensors of over 536870912 elements"));
  EXPECT_EQ(record.calls["clBuildProgram"] + record.calls["clCreateBuffer"], 0);
}

struct Failure {
  std::string_view call;
  cl_int code;
  std::string_view words;
  int after = 0;  // Calls that succeed first.

  auto matcher() const {
    return AllOf(HasSubstr(std::string(call)), HasSubstr(std::string(words)));
  }
};

TEST_F(OpenClDriver, AFailureWhileCompilingIsABackendErrorAndIsNotRemembered) {
  for (const Failure& failure : std::initializer_list<Failure>{
           {"clCreateProgramWithSource", CL_OUT_OF_HOST_MEMORY, "out of host memory"},
           {"clBuildProgram", CL_COMPILER_NOT_AVAILABLE, "has no compiler"},
           {"clCreateKernel", CL_INVALID_KERNEL_DEFINITION, "CL_INVALID_KERNEL_DEFINITION", 1},
           {"clGetKernelWorkGroupInfo", -9999, "code -9999"},
           {"clCreateBuffer", CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device is out of memory"}}) {
    const DevicePointer device = spied();
    fail_next(failure.call, failure.code, failure.after);
    EXPECT_THAT(compile_failure(device), failure.matcher());
    EXPECT_EQ(compile_failure(device), "");
  }
  fail_next("clCreateContext", CL_DEVICE_NOT_AVAILABLE);
  EXPECT_THAT([] { spied(); }, ThrowsMessage<Error>(HasSubstr("not available now")));
}

TEST_F(OpenClDriver, ABuildFailureHandsTheNodesOnAndQuotesTheLog) {
  Api api = spying_api();
  api.clBuildProgram = [](auto...) { return CL_BUILD_PROGRAM_FAILURE; };
  api.clGetProgramBuildInfo = [](cl_program, cl_device_id, cl_program_build_info, size_t size,
                                 void* to, size_t* needed) {
    if (needed != nullptr) *needed = sizeof("no\nway");
    std::copy_n("no\nway", size, static_cast<char*>(to));
    return CL_SUCCESS;
  };
  Executor executor(compile_for(spied(api), graph));
  for (const Placement& placement : executor.executable().schedules()[0].placements) {
    EXPECT_EQ(placement.backend, "reference");
    EXPECT_THAT(placement.reason, ::testing::ContainsRegex("^opencl: .*product.cl: no.+way$"));
  }
  expect_reference_outputs(graph, graph.run(executor));
}

TEST_F(OpenClDriver, KeepsToTheLimitsOfTheDevice) {
  opencl::DeviceInfo info = test_device()->info();
  info.largest_buffer = 1000;
  EXPECT_THAT(compile_failure(spied(spying_api(), info)), HasSubstr("past the limit of 1000"));
  EXPECT_EQ(record.calls["clCreateBuffer"], 0);

  info = test_device()->info();
  info.local_memory = 1024;
  EXPECT_THAT(compile_failure(spied(spying_api(), info)), HasSubstr("bytes of local memory"));

  info = test_device(true)->info();
  info.largest_group = 12;
  Api api = spying_api();
  api.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                  const size_t* offset, const size_t* grid, const size_t* group,
                                  auto... rest) {
    EXPECT_EQ(*group, 8);
    return spy("clEnqueueNDRangeKernel", real_api().clEnqueueNDRangeKernel, queue, kernel, rank,
               offset, grid, group, rest...);
  };
  EXPECT_THAT(expect_device_matches(graph, {}, {}, spied(api, info)),
              ::testing::Each("sliced matmul"));
}

TEST_F(OpenClDriver, AFailureWhileRunningLeavesTheSessionUsable) {
  const DevicePointer device = spied();
  for (const Failure& failure : std::initializer_list<Failure>{
           {"clCreateBuffer", CL_INVALID_BUFFER_SIZE, "allows no buffer"},
           {"clCreateBuffer", CL_MEM_OBJECT_ALLOCATION_FAILURE, "out of memory", 1},
           {"clCreateCommandQueue", CL_OUT_OF_HOST_MEMORY, "CL_OUT_OF_HOST_MEMORY"},
           {"clCreateKernel", CL_OUT_OF_RESOURCES, "CL_OUT_OF_RESOURCES", 3},
           {"clSetKernelArg", CL_INVALID_ARG_SIZE, "CL_INVALID_ARG_SIZE", 7},
           {"clEnqueueWriteBuffer", CL_MEM_OBJECT_ALLOCATION_FAILURE, "out of memory"},
           {"clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES, "matmul (operator 5)", 5},
           {"clFlush", CL_OUT_OF_RESOURCES, "out of resources"},
           {"clEnqueueReadBuffer", CL_INVALID_COMMAND_QUEUE, "CL_INVALID_COMMAND_QUEUE"},
           {"clWaitForEvents", CL_OUT_OF_RESOURCES, "out of resources"}}) {
    Executor executor(compile_for(device, graph));
    fail_next(failure.call, failure.code, failure.after);
    EXPECT_THAT([&] { graph.run(executor); }, ThrowsMessage<Error>(failure.matcher()));
    EXPECT_FALSE(record.busy) << failure.call;
    expect_reference_outputs(graph, graph.run(executor));
  }
}

TEST_F(OpenClDriver, ACommandThatEndsAbnormallyIsNamedAndRetiresTheContext) {
  Api api = spying_api();
  api.clGetEventInfo = [](cl_event, cl_event_info, size_t, void* status, size_t*) {
    *static_cast<cl_int*>(status) =
        ++record.calls["status"] == 3 ? CL_OUT_OF_RESOURCES : CL_COMPLETE;
    return CL_SUCCESS;
  };
  const DevicePointer device = spied(api);
  Executor executor(compile_for(device, graph));
  fail_next("clWaitForEvents", CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_THAT(
      [&] { graph.run(executor); },
      ThrowsMessage<Error>(HasSubstr("'matmul' ended abnormally with CL_OUT_OF_RESOURCES")));
  EXPECT_TRUE(device->is_retired());
  expect_reference_outputs(graph, graph.run(executor));

  const DevicePointer first = opencl::Device::shared();
  EXPECT_EQ(opencl::Device::shared(), first);
  first->retire();
  EXPECT_NE(opencl::Device::shared(), first);
}

TEST_F(OpenClDriver, SessionsOfOneProgramRunAtOnce) {
  const std::shared_ptr<Executable> program = compile_for(test_device(), graph);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      // The same network on an input of its own, so that a mix-up shows.
      Executor executor(program);
      Executor reference(compile_for(nullptr, graph));
      const Graph& source = graph.graph();
      const auto result = [&](Executor& session, float value) {
        std::ranges::fill(session.entry(0).tensor(source.inputs[0]).as<float>(), value);
        session.run(0, nullptr);
        return session.entry(0).tensor(source.nodes.back().outputs[0]);
      };
      for (int round = 0; round < 10; ++round) {
        const auto value = static_cast<float>(100 * thread + 10 * round);
        expect_close(result(executor, value), result(reference, value), {});
      }
    });
  }
}

}  // namespace
}  // namespace veery::testing
