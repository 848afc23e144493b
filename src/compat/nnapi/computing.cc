// The ways to compute an execution, and what can be asked afterwards.
#include <atomic>
#include <utility>

#include "compat/nnapi/event.h"
#include "compat/nnapi/execution.h"

using namespace veery::nnapi;

// Executions already borrow warm sessions from their compilation, so a burst has nothing to keep.
struct ANeuralNetworksBurst {
  uint64_t serial;
  std::atomic_flag busy{};
};

namespace {

using State = Execution::State;
using Deadline = std::optional<Clock::time_point>;

// The earlier of `deadline` and the end of a timeout that starts now.
Deadline limited(Deadline deadline, std::optional<Clock::duration> timeout) {
  if (!timeout) return deadline;
  return std::min(Clock::now() + *timeout, deadline.value_or(Clock::time_point::max()));
}

void check_bound(const Request& request) {
  for (const auto* list : {&request.inputs, &request.outputs}) {
    const auto unbound = std::ranges::find_if_not(*list, &std::optional<Binding>::has_value);
    expect_data(unbound == list->end(), "{} {} is not bound",
                list == &request.inputs ? "input" : "output", unbound - list->begin());
  }
}

// A failed check counts as a computation, as it does on Android.
template <class Check>
Deadline begin(Execution& execution, const Check& check) {
  const std::lock_guard lock(execution.mutex);
  expect_state(execution.state != State::computing, "the execution is still computing");
  expect_state(execution.state == State::preparing || execution.reusable,
               "the execution has computed, and is not reusable");
  execution.state = State::completed;
  execution.result = ANEURALNETWORKS_BAD_DATA;
  check_bound(execution.request);
  check();
  execution.state = State::computing;
  return limited(std::nullopt, execution.timeout);
}

int complete(Execution& execution, int result, std::vector<OutputShape> shapes = {},
             Clock::duration duration = {}) {
  const std::lock_guard lock(execution.mutex);
  execution.state = State::completed;
  execution.shapes = std::move(shapes);
  execution.duration = duration;
  return execution.result = result;
}

int finish(const char* function, Execution& execution, Deadline deadline) {
  const Clock::time_point start = Clock::now();
  std::vector<OutputShape> shapes;
  int result = guarded(
      function, [&] { shapes = compute(execution.request, deadline); }, ANEURALNETWORKS_OP_FAILED);
  if (!std::ranges::all_of(shapes, &OutputShape::fits))
    result = ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE;
  return complete(execution, result, std::move(shapes), Clock::now() - start);
}

int compute_now(const char* function, ANeuralNetworksExecution* handle) {
  Deadline deadline;
  const int result = guarded(function, [&] {
    expect_given(handle);
    deadline = begin(*handle->shared, [] {});
  });
  return result == ANEURALNETWORKS_NO_ERROR ? finish(function, *handle->shared, deadline) : result;
}

ANeuralNetworksEvent* start(const char* function, const std::shared_ptr<Execution>& execution,
                            Deadline deadline, std::vector<ANeuralNetworksEvent> dependencies = {},
                            std::optional<Clock::duration> timeout = {}) {
  auto work = [=, kept = execution, awaited = std::move(dependencies)]() mutable {
    // The event keeps this function, which should not keep all that came before it.
    const std::shared_ptr<Execution> own = std::move(kept);
    for (const ANeuralNetworksEvent& dependency : std::exchange(awaited, {})) {
      if (dependency.wait() != ANEURALNETWORKS_NO_ERROR)
        return complete(*own, ANEURALNETWORKS_OP_FAILED);
    }
    return finish(function, *own, limited(deadline, timeout));
  };
  try {
    auto event = std::make_unique<ANeuralNetworksEvent>();
    event->result = std::async(std::launch::async, std::move(work));
    return event.release();
  } catch (...) {
    complete(*execution, ANEURALNETWORKS_OP_FAILED);
    throw;
  }
}

void check_output_shapes(const Request& request) {
  for (int position = 0; position < std::ssize(request.outputs); ++position) {
    const Binding& output = *request.outputs[position];
    const Type type = request.compiled->operand(Access::write, position).type;
    expect_data(
        (output.bytes.empty() && !output.memory.opaque) || byte_size(type, output.dimensions) > 0,
        "output {} must have all its dimensions", position);
  }
}

template <class Read>
int read_shape(const char* function, const ANeuralNetworksExecution* handle, int32_t index,
               const void* answer, const Read& read) {
  return guarded(function, [&] {
    expect_given(handle, answer);
    const Execution& execution = *handle->shared;
    const std::lock_guard lock(execution.mutex);
    expect_state(execution.state == State::completed &&
                     (execution.result == ANEURALNETWORKS_NO_ERROR ||
                      execution.result == ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE),
                 "the execution has no results");
    const OutputShape& shape = entry(execution.shapes, index, "output");
    read(shape.dimensions);
    if (!shape.fits)
      throw Failure(ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE, "the buffer is too short");
  });
}

}  // namespace

int ANeuralNetworksExecution_compute(ANeuralNetworksExecution* execution) {
  return compute_now(__func__, execution);
}

int ANeuralNetworksExecution_startCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksEvent** event) {
  const char* function = __func__;
  return guarded(function, [&] {
    clear(event);
    expect_given(execution);
    *event = start(function, execution->shared, begin(*execution->shared, [] {}));
  });
}

int ANeuralNetworksExecution_startComputeWithDependencies(
    ANeuralNetworksExecution* execution, const ANeuralNetworksEvent* const* dependencies,
    uint32_t dependency_count, uint64_t duration, ANeuralNetworksEvent** event) {
  const char* function = __func__;
  return guarded(function, [&] {
    clear(event);
    expect_given(execution);
    if (dependency_count > 0) expect_given(dependencies);
    std::vector<ANeuralNetworksEvent> awaited;
    for (const ANeuralNetworksEvent* dependency : std::span(dependencies, dependency_count)) {
      expect_given(dependency);
      awaited.push_back(*dependency);
    }
    const Request& request = execution->shared->request;
    const Deadline deadline = begin(*execution->shared, [&] {
      if (duration > 0) request.compiled->expect_one_device();
      check_output_shapes(request);
    });
    *event = start(function, execution->shared, deadline, std::move(awaited), timeout_of(duration));
  });
}

int ANeuralNetworksBurst_create(ANeuralNetworksCompilation* compilation,
                                ANeuralNetworksBurst** burst) {
  return guarded(__func__, [&] {
    clear(burst);
    expect_given(compilation);
    *burst = new ANeuralNetworksBurst{compilation->finished()->serial()};
  });
}

void ANeuralNetworksBurst_free(ANeuralNetworksBurst* burst) { delete burst; }

int ANeuralNetworksExecution_burstCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksBurst* burst) {
  int result = guarded(__func__, [&] {
    expect_given(execution, burst);
    expect_data(execution->shared->request.compiled->serial() == burst->serial,
                "the burst is of another compilation");
    expect_state(!burst->busy.test_and_set(), "the burst is computing another execution");
  });
  if (result != ANEURALNETWORKS_NO_ERROR) return result;
  result = compute_now(__func__, execution);
  burst->busy.clear();
  return result;
}

int ANeuralNetworksExecution_getOutputOperandRank(ANeuralNetworksExecution* execution,
                                                  int32_t index, uint32_t* rank) {
  return read_shape(__func__, execution, index, rank,
                    [&](const Dimensions& found) { *rank = static_cast<uint32_t>(found.size()); });
}

int ANeuralNetworksExecution_getOutputOperandDimensions(ANeuralNetworksExecution* execution,
                                                        int32_t index, uint32_t* dimensions) {
  return read_shape(__func__, execution, index, dimensions, [&](const Dimensions& found) {
    expect_data(!found.empty(), "a scalar has no dimensions");
    std::ranges::copy(found, dimensions);
  });
}

int ANeuralNetworksExecution_getDuration(const ANeuralNetworksExecution* execution, int32_t code,
                                         uint64_t* duration) {
  return guarded(__func__, [&] {
    expect_given(execution, duration);
    expect_data(code >= ANEURALNETWORKS_DURATION_ON_HARDWARE &&
                    code <= ANEURALNETWORKS_FENCED_DURATION_IN_DRIVER,
                "duration {} does not exist", code);
    *duration = UINT64_MAX;
    const Execution& own = *execution->shared;
    const std::lock_guard lock(own.mutex);
    expect_state(
        own.state == State::completed && own.result == ANEURALNETWORKS_NO_ERROR && own.timed,
        "the execution has not succeeded with timing on");
    *duration = std::chrono::nanoseconds(own.duration).count();
  });
}
