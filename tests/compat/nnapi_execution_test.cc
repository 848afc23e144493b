// Running NNAPI executions in each way, rightly and wrongly.
#include <sys/eventfd.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "compat/nnapi_fixture.h"

namespace veery::nnapi_test {
namespace {

// Stands in for a sync fence, which is also a descriptor that becomes readable.
struct Fence {
  Fence() { EXPECT_DONE(Event_createFromSyncFenceFd(fd, event.out())); }
  Fence(const Fence&) = delete;
  ~Fence() { close(fd); }
  void signal() const { EXPECT_EQ(eventfd_write(fd, 1), 0); }

  int fd = eventfd(0, 0);
  Event event;
};

Event after(const ANeuralNetworksEvent* dependency, const Execution& execution) {
  Event event;
  EXPECT_DONE(Execution_startComputeWithDependencies(execution, &dependency, 1, 0, event.out()));
  return event;
}

// Takes the absolute values of its input for as long as their mean equals itself.
Model endless() {
  Model condition;
  condition.operand({4});
  const uint32_t mean = condition.operand({1});
  const uint32_t axes = condition.operand({1}, ANEURALNETWORKS_TENSOR_INT32);
  const uint32_t holds = condition.operand({1}, ANEURALNETWORKS_TENSOR_BOOL8);
  EXPECT_DONE(Model_setOperandValue(condition, axes, std::array<int32_t, 1>{}.data(), 4));
  EXPECT_EQ(condition.add(ANEURALNETWORKS_MEAN, {0, axes, condition.integer(0)}, {mean}), 0);
  EXPECT_EQ(condition.add(ANEURALNETWORKS_EQUAL, {mean, mean}, {holds}), 0);
  Model body;
  Model loop;
  for (Model* model : {&body, &body, &loop, &loop}) model->operand({4});
  EXPECT_EQ(body.add(ANEURALNETWORKS_ABS, {0}, {1}), 0);
  EXPECT_EQ(
      loop.add(ANEURALNETWORKS_WHILE,
               {loop.called(condition.finish({0}, {holds})), loop.called(body.finish({0}, {1})), 0},
               {1}),
      0);
  return loop.finish({0}, {1});
}

TEST_F(Nnapi, RefusesBindingsThatDoNotFit) {
  const Execution execution = unbound(compiled(doubling()));
  const Indices four{4};
  const Indices two{2};
  const auto refuses = [&](int32_t index, const ANeuralNetworksOperandType* type, size_t length) {
    EXPECT_CODE(BAD_DATA, Execution_setInput(execution, index, type, input_.data(), length));
    EXPECT_CODE(BAD_DATA, Execution_setOutput(execution, index, type, output_.data(), length));
  };
  for (const int32_t index : {-1, 1}) refuses(index, nullptr, kBytes);
  for (const size_t length : {size_t{0}, kBytes - 1, kBytes + 1}) refuses(0, nullptr, length);
  for (const auto& type :
       {type_of(two), type_of(four, ANEURALNETWORKS_TENSOR_INT32), type_of(four, 99)}) {
    refuses(0, &type, kBytes);
  }
  for (const int expected : {ANEURALNETWORKS_NO_ERROR, ANEURALNETWORKS_BAD_STATE}) {
    EXPECT_EQ(ANeuralNetworksExecution_setInput(execution, 0, nullptr, input_.data(), kBytes),
              expected);
  }
  EXPECT_CODE(BAD_STATE, Execution_enableInputAndOutputPadding(execution, true));
  EXPECT_CODE(BAD_DATA, Execution_setTimeout(execution, 1));  // No device was chosen.
  EXPECT_CODE(BAD_DATA, Execution_setMeasureTiming(execution, true));
  EXPECT_CODE(BAD_DATA, Execution_compute(execution));  // The output is not bound.

  EXPECT_CODE(BAD_DATA, Execution_setInput(unbound(compiled(doubling({0}))), 0, nullptr,
                                           input_.data(), kBytes));
  const Execution omitting = unbound(compiled(doubling()));
  EXPECT_DONE(Execution_setInput(omitting, 0, nullptr, nullptr, 0));
  EXPECT_DONE(Execution_setOutput(omitting, 0, nullptr, output_.data(), kBytes));
  EXPECT_CODE(OP_FAILED, Execution_compute(omitting));
}

TEST_F(Nnapi, ComputesOnceUnlessReusable) {
  const Compilation compilation = compiled(doubling());
  const Execution once = bound(compilation, input_, output_);
  EXPECT_DONE(Execution_compute(once));
  EXPECT_EQ(output_, doubled_);
  EXPECT_CODE(BAD_STATE, Execution_compute(once));
  EXPECT_CODE(BAD_STATE, Execution_startCompute(once, Event().out()));
  EXPECT_CODE(BAD_STATE, Execution_setReusable(once, true));
  EXPECT_CODE(BAD_STATE, Execution_setLoopTimeout(once, 1));

  Floats changing = input_;
  const Execution again = bound(compilation, changing, output_);
  Burst burst;
  EXPECT_DONE(Burst_create(compilation, burst.out()));
  EXPECT_DONE(Execution_setReusable(again, true));
  EXPECT_DONE(Execution_compute(again));
  changing[0] = 5;
  EXPECT_DONE(Execution_burstCompute(again, burst));
  EXPECT_EQ(output_[0], 10);
  changing[0] = 6;
  EXPECT_DONE(Execution_startCompute(again, Event().out()));  // Freeing the event waits.
  EXPECT_EQ(output_[0], 12);
  EXPECT_CODE(BAD_STATE, Execution_setInput(again, 0, nullptr, input_.data(), kBytes));
  EXPECT_CODE(BAD_DATA,
              Execution_burstCompute(bound(compiled(doubling()), input_, output_), burst));
}

TEST_F(Nnapi, TakesPaddedUnalignedAndOmittedBuffers) {
  const Compilation compilation = compiled(doubling());
  std::array<char, 2 * kBytes> from{};
  std::array<char, 2 * kBytes> to{};
  to.fill(7);
  std::memcpy(&from[1], input_.data(), kBytes);
  const Execution padded = unbound(compilation);
  EXPECT_DONE(Execution_enableInputAndOutputPadding(padded, true));
  EXPECT_CODE(BAD_DATA, Execution_setInput(padded, 0, nullptr, &from[1], kBytes - 1));
  EXPECT_DONE(Execution_setInput(padded, 0, nullptr, &from[1], kBytes + 3));
  EXPECT_DONE(Execution_setOutput(padded, 0, nullptr, &to[1], kBytes + 3));
  EXPECT_DONE(Execution_compute(padded));
  std::memcpy(output_.data(), &to[1], kBytes);
  EXPECT_EQ(output_, doubled_);
  EXPECT_EQ(to[1 + kBytes], 7);

  // The same session now has nowhere to write, and must forget the last place.
  to.fill(7);
  const Execution blind = unbound(compilation);
  EXPECT_DONE(Execution_setInput(blind, 0, nullptr, input_.data(), kBytes));
  EXPECT_DONE(Execution_setOutput(blind, 0, nullptr, nullptr, 0));
  EXPECT_DONE(Execution_compute(blind));
  EXPECT_THAT(to, testing::Each(7));
}

TEST_F(Nnapi, TellsTheShapeOfAnOutputThatDoesNotFit) {
  const Compilation compilation = compiled(doubling({0}, {}));
  const Indices four{4};
  const ANeuralNetworksOperandType type = type_of(four);
  for (const size_t length : {kBytes - 1, kBytes}) {
    const int expected =
        length < kBytes ? ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE : ANEURALNETWORKS_NO_ERROR;
    const Execution execution = unbound(compilation);
    std::vector<char> room(length);
    uint32_t rank = 0;
    uint32_t size = 0;
    EXPECT_DONE(Execution_setInput(execution, 0, &type, input_.data(), kBytes));
    EXPECT_DONE(Execution_setOutput(execution, 0, nullptr, room.data(), length));
    EXPECT_DONE(Execution_setReusable(execution, true));
    EXPECT_CODE(BAD_STATE, Execution_getOutputOperandRank(execution, 0, &rank));
    EXPECT_CODE(BAD_DATA,
                Execution_startComputeWithDependencies(execution, nullptr, 0, 0, Event().out()));
    EXPECT_CODE(BAD_STATE, Execution_getOutputOperandDimensions(execution, 0, &size));
    EXPECT_EQ(ANeuralNetworksExecution_compute(execution), expected);
    EXPECT_EQ(ANeuralNetworksExecution_getOutputOperandRank(execution, 0, &rank), expected);
    EXPECT_EQ(ANeuralNetworksExecution_getOutputOperandDimensions(execution, 0, &size), expected);
    EXPECT_EQ(rank, 1);
    EXPECT_EQ(size, 4);
    EXPECT_CODE(BAD_DATA, Execution_getOutputOperandRank(execution, 1, &rank));
  }
}

TEST_F(Nnapi, EachExecutionMayGiveItsOwnParameters) {
  Model model;
  model.operand({4});
  model.operand({4});
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {0, 0, model.operand({}, ANEURALNETWORKS_INT32)}, {1}),
            0);
  const Execution execution = bound(compiled(model.finish({0, 2}, {1})), input_, output_);
  int32_t activation = 0;
  EXPECT_DONE(Execution_setInput(execution, 1, nullptr, &activation, sizeof activation));
  EXPECT_DONE(Execution_setReusable(execution, true));
  for (const auto& [code, last] : {std::pair{0, 8}, {3, 6}, {2, 1}, {0, 8}}) {
    activation = code;
    EXPECT_DONE(Execution_compute(execution));
    EXPECT_EQ(output_[3], last);
  }
  activation = 9;
  EXPECT_CODE(OP_FAILED, Execution_compute(execution));
}

TEST_F(Nnapi, WaitsForDependenciesAndOutlivesItsHandles) {
  const Fence fence;
  Floats middle{};
  Execution first = bound(compiled(doubling()), input_, middle);
  const Event started = after(fence.event, first);
  const Event last = after(started, bound(compiled(doubling()), middle, output_));
  EXPECT_CODE(BAD_STATE, Execution_compute(first));  // It is in flight.
  first.reset();
  EXPECT_EQ(middle, Floats{});
  fence.signal();
  EXPECT_DONE(Event_wait(last));
  EXPECT_EQ(output_, (Floats{4, 8, 12, 16}));

  int fd = 0;
  EXPECT_CODE(BAD_DATA, Event_getSyncFenceFd(last, &fd));
  EXPECT_EQ(fd, -1);
  EXPECT_CODE(BAD_DATA, Event_createFromSyncFenceFd(fd, Event().out()));
  EXPECT_DONE(Event_getSyncFenceFd(fence.event, &fd));
  EXPECT_EQ(close(fd), 0);
}

TEST_F(Nnapi, AFailedDependencyFailsTheExecution) {
  const Execution looping = bound(compiled(endless()), input_, output_);
  Event event;
  EXPECT_DONE(Execution_setLoopTimeout(looping, 1'000'000));
  EXPECT_DONE(Execution_startCompute(looping, event.out()));
  Floats untouched{};
  EXPECT_CODE(OP_FAILED, Event_wait(after(event, bound(compiled(doubling()), input_, untouched))));
  EXPECT_CODE(MISSED_DEADLINE_TRANSIENT, Event_wait(event));
  EXPECT_EQ(untouched, Floats{});
  EXPECT_EQ(ANeuralNetworks_getDefaultLoopTimeout(), 2'000'000'000);
  EXPECT_EQ(ANeuralNetworks_getMaximumLoopTimeout(), 15'000'000'000);
}

TEST_F(Nnapi, ATimeoutEndsARunAndABurstTakesOneAtATime) {
  const Compilation compilation = compiled(endless(), device());
  Burst burst;
  EXPECT_DONE(Burst_create(compilation, burst.out()));
  const auto attempt = [&] {
    Floats own{};
    const Execution execution = bound(compilation, input_, own);
    EXPECT_DONE(Execution_setTimeout(execution, 20'000'000));
    return ANeuralNetworksExecution_burstCompute(execution, burst);
  };
  EXPECT_EQ(attempt(), ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::Not(testing::HasSubstr("WHILE")));
  testing::internal::CaptureStderr();
  // Two threads try until one finds the other at work.
  std::atomic<bool> overlapped = false;
  const auto keep_trying = [&] {
    for (int i = 0; i < 100 && !overlapped; ++i) {
      if (attempt() == ANEURALNETWORKS_BAD_STATE) overlapped = true;
    }
  };
  std::thread other(keep_trying);
  keep_trying();
  other.join();
  EXPECT_TRUE(overlapped);
}

TEST_F(Nnapi, MeasuresTimeOnlyWhenAsked) {
  const Compilation compilation = compiled(doubling(), device());
  for (const bool measure : {false, true}) {
    const Execution execution = bound(compilation, input_, output_);
    uint64_t duration = 0;
    EXPECT_DONE(Execution_setMeasureTiming(execution, measure));
    EXPECT_DONE(Execution_setTimeout(execution, UINT64_MAX));
    EXPECT_CODE(BAD_STATE,
                Execution_getDuration(execution, ANEURALNETWORKS_DURATION_IN_DRIVER, &duration));
    EXPECT_DONE(Execution_compute(execution));
    EXPECT_CODE(BAD_DATA, Execution_getDuration(execution, 4, &duration));
    EXPECT_EQ(ANeuralNetworksExecution_getDuration(execution, ANEURALNETWORKS_DURATION_IN_DRIVER,
                                                   &duration),
              measure ? ANEURALNETWORKS_NO_ERROR : ANEURALNETWORKS_BAD_STATE);
    EXPECT_EQ(duration != UINT64_MAX, measure);
  }
}

TEST_F(Nnapi, ThreadsShareACompilation) {
  const Compilation compilation = compiled(doubling());
  std::vector<std::jthread> threads;
  for (const float own : input_) {
    threads.emplace_back([&compilation, own] {
      for (int i = 0; i < 200; ++i) {
        const Floats from{own, static_cast<float>(i)};
        Floats to{};
        EXPECT_DONE(Execution_compute(bound(compilation, from, to)));
        EXPECT_EQ(to, (Floats{2 * from[0], 2 * from[1]}));
      }
    });
  }
}

TEST_F(Nnapi, ReadsAndWritesAFile) {
  const File file(2 * kBytes);
  for (const auto& [size, fd, offset] : {std::tuple{size_t{0}, file.fd, size_t{0}},
                                         {kBytes, -1, 0},
                                         {3 * kBytes, file.fd, 0},
                                         {kBytes, file.fd, 4},
                                         {kBytes, file.fd, size_t{1} << 20}}) {
    EXPECT_CODE(BAD_DATA, Memory_createFromFd(size, PROT_READ, fd, offset, Memory().out()));
  }
  EXPECT_CODE(UNMAPPABLE, Memory_createFromFd(kBytes, PROT_READ, Fence().fd, 0, Memory().out()));
  EXPECT_CODE(OP_FAILED, Memory_createFromAHardwareBuffer(
                             reinterpret_cast<const AHardwareBuffer*>(&file), Memory().out()));

  const Execution execution = unbound(compiled(doubling()));
  const auto set_output = [&](const Memory& memory, size_t offset, size_t length) {
    return ANeuralNetworksExecution_setOutputFromMemory(execution, 0, nullptr, memory, offset,
                                                        length);
  };
  EXPECT_EQ(set_output(file.map(kBytes, PROT_READ), 0, kBytes), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(set_output(file.map(), 0, 0), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(set_output(file.map(), 4, kBytes), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(set_output(file.map(), SIZE_MAX, kBytes), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(set_output(file.map(2 * kBytes), kBytes, kBytes), ANEURALNETWORKS_NO_ERROR);
  EXPECT_CODE(BAD_DATA, Execution_setInputFromMemory(execution, 0, nullptr,
                                                     file.map(kBytes, PROT_NONE), 0, kBytes));
  EXPECT_DONE(
      Execution_setInputFromMemory(execution, 0, nullptr, file.map(kBytes, PROT_READ), 0, kBytes));
  EXPECT_DONE(Execution_compute(execution));
  EXPECT_EQ(file.at(0), input_);
  EXPECT_EQ(file.at(kBytes), doubled_);
}

TEST_F(Nnapi, RefusesDescriptionsThatContradictThemselves) {
  const Compilation compilation = compiled(doubling());
  Compilation unfinished;
  Description description;
  const uint32_t two = 2;
  EXPECT_DONE(Compilation_create(doubling(), unfinished.out()));
  EXPECT_DONE(MemoryDesc_create(description.out()));
  EXPECT_CODE(BAD_DATA, MemoryDesc_finish(description));
  EXPECT_CODE(BAD_DATA, MemoryDesc_addInputRole(description, unfinished, 0, 1));
  EXPECT_CODE(BAD_DATA, MemoryDesc_addInputRole(description, compilation, 1, 1));
  EXPECT_CODE(BAD_DATA, MemoryDesc_addInputRole(description, compilation, 0, 0));
  EXPECT_CODE(BAD_DATA, MemoryDesc_addInputRole(description, compilation, 0, 2));
  EXPECT_DONE(MemoryDesc_addInputRole(description, compilation, 0, 1));
  EXPECT_CODE(BAD_DATA, MemoryDesc_addInputRole(description, compilation, 0, 1));
  EXPECT_CODE(BAD_DATA, MemoryDesc_addOutputRole(description, compiled(doubling({2}, {2})), 0, 1));
  EXPECT_CODE(BAD_DATA, MemoryDesc_setDimensions(description, 1, &two));
  EXPECT_CODE(BAD_STATE, Memory_createFromDesc(description, Memory().out()));
  EXPECT_DONE(MemoryDesc_finish(description));
  EXPECT_CODE(BAD_STATE, MemoryDesc_finish(description));
  EXPECT_CODE(BAD_STATE, MemoryDesc_addOutputRole(description, compilation, 0, 1));
  EXPECT_CODE(BAD_STATE, MemoryDesc_setDimensions(description, 0, nullptr));
}

TEST_F(Nnapi, OpaqueMemoryCarriesATensorBetweenExecutions) {
  const Compilation compilation = compiled(doubling());
  Description description;
  Memory opaque;
  EXPECT_DONE(MemoryDesc_create(description.out()));
  EXPECT_DONE(MemoryDesc_addInputRole(description, compilation, 0, 1));
  EXPECT_DONE(MemoryDesc_addOutputRole(description, compilation, 0, 0.5F));
  EXPECT_DONE(MemoryDesc_finish(description));
  EXPECT_DONE(Memory_createFromDesc(description, opaque.out()));
  const File file(2 * kBytes);
  Model model;
  EXPECT_CODE(BAD_DATA,
              Model_setOperandValueFromMemory(model, model.operand({4}), opaque, 0, kBytes));
  EXPECT_CODE(BAD_DATA, Execution_setInputFromMemory(unbound(compiled(doubling())), 0, nullptr,
                                                     opaque, 0, 0));

  const Execution execution = unbound(compilation);
  EXPECT_CODE(BAD_DATA, Execution_setInputFromMemory(execution, 0, nullptr, opaque, 0, kBytes));
  EXPECT_DONE(Execution_setInputFromMemory(execution, 0, nullptr, opaque, 0, 0));
  EXPECT_DONE(Execution_setOutputFromMemory(execution, 0, nullptr, opaque, 0, 0));
  EXPECT_DONE(Execution_setReusable(execution, true));
  EXPECT_CODE(OP_FAILED, Execution_compute(execution));  // Nothing is written yet.
  EXPECT_CODE(BAD_DATA, Memory_copy(opaque, file.map()));
  EXPECT_CODE(BAD_DATA, Memory_copy(file.map(2 * kBytes), opaque));
  EXPECT_DONE(Memory_copy(file.map(), opaque));
  EXPECT_DONE(Execution_compute(execution));
  EXPECT_DONE(Execution_compute(execution));
  EXPECT_CODE(BAD_DATA, Memory_copy(opaque, file.map(2 * kBytes)));
  EXPECT_CODE(BAD_DATA, Memory_copy(opaque, file.map(kBytes, PROT_READ)));
  EXPECT_DONE(Memory_copy(opaque, file.map()));
  EXPECT_EQ(file.at(0), (Floats{4, 8, 12, 16}));
}

}  // namespace
}  // namespace veery::nnapi_test
