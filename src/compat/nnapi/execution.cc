// Preparing an execution.
#include "compat/nnapi/execution.h"

using namespace veery::nnapi;

namespace {

constexpr uint64_t kDefaultLoopTimeout = 2'000'000'000;
constexpr uint64_t kMaximumLoopTimeout = 15'000'000'000;

template <class Change>
int prepare(const char* function, ANeuralNetworksExecution* handle, const Change& change) {
  return guarded(function, [&] {
    expect_given(handle);
    Execution& execution = *handle->shared;
    const std::lock_guard lock(execution.mutex);
    expect_state(execution.state == Execution::State::preparing, "the execution has started");
    change(execution);
  });
}

// Where a call asks to bind an operand.
struct Place {
  Access access;
  int32_t position;
  const ANeuralNetworksOperandType* type;
};

Dimensions bound_dimensions(const Operand& declared, const ANeuralNetworksOperandType* type) {
  if (type == nullptr) return declared.dimensions;
  const Operand given = operand_of(*type);
  expect_data(given.type == declared.type, "the type differs from the model's");
  expect_data(combined(given.dimensions, declared.dimensions) == given.dimensions,
              "shape {} differs from the model's {}", to_string(shape_of(given.dimensions)),
              to_string(shape_of(declared.dimensions)));
  expect_data(!is_flattened(given.dimensions) || is_flattened(declared.dimensions),
              "over {} dimensions must be declared in the model", veery::Shape::kMaxRank);
  return given.dimensions;
}

// Checks the binding, whose bytes are all that the caller gave, and makes it.
void bind_checked(Execution& execution, const Place& place, Binding binding) {
  const Operand& declared = execution.request.compiled->operand(place.access, place.position);
  const bool reads = place.access == Access::read;
  binding.dimensions = bound_dimensions(declared, place.type);
  const size_t needed = byte_size(declared.type, binding.dimensions);
  const bool omitted = binding.bytes.empty() && !binding.memory.opaque;
  expect_data(!reads || omitted || needed > 0, "an input must have all its dimensions");
  std::optional<Binding>& slot =
      (reads ? execution.request.inputs : execution.request.outputs)[place.position];
  expect_state(!slot, "the operand is already bound");
  binding.capacity = binding.bytes.size();
  if (!binding.bytes.empty() && needed > 0) {
    expect_data(execution.padded ? binding.capacity >= needed : binding.capacity == needed,
                "the buffer has {} bytes instead of {}", binding.capacity, needed);
    binding.bytes = binding.bytes.first(needed);
  }
  slot = std::move(binding);
}

void bind_buffer(Execution& execution, const Place& place, void* buffer, size_t length) {
  if (length > 0) expect_given(buffer);
  expect_data((buffer == nullptr || length > 0) && length <= UINT32_MAX,
              "a buffer cannot have {} bytes", length);
  bind_checked(execution, place, {.bytes = {static_cast<std::byte*>(buffer), length}});
}

void bind_memory(Execution& execution, const Place& place, const ANeuralNetworksMemory* memory,
                 size_t offset, size_t length) {
  expect_given(memory);
  Binding binding{.memory = *memory};
  if (memory->mapping) {
    binding.bytes = memory->mapping->part(offset, length, place.access);
  } else {
    const MemoryDescription& description = memory->opaque->description();
    expect_data(description.roles.contains(
                    {execution.request.compiled->serial(), place.access, place.position}),
                "the memory was not described for this role");
    expect_data(offset == 0 && length == 0, "opaque memory takes an offset and a length of 0");
    expect_data(place.type == nullptr ||
                    combined(operand_of(*place.type).dimensions, description.operand.dimensions),
                "the dimensions differ from the memory's");
  }
  bind_checked(execution, place, std::move(binding));
}

}  // namespace

uint64_t ANeuralNetworks_getDefaultLoopTimeout() { return kDefaultLoopTimeout; }

uint64_t ANeuralNetworks_getMaximumLoopTimeout() { return kMaximumLoopTimeout; }

int ANeuralNetworksExecution_create(ANeuralNetworksCompilation* compilation,
                                    ANeuralNetworksExecution** execution) {
  return guarded(__func__, [&] {
    clear(execution);
    expect_given(compilation);
    auto shared = std::make_shared<Execution>();
    Request& request = shared->request;
    request.compiled = compilation->finished();
    request.inputs.resize(request.compiled->network().inputs.size());
    request.outputs.resize(request.compiled->network().outputs.size());
    request.loop_timeout = std::chrono::nanoseconds(kDefaultLoopTimeout);
    *execution = new ANeuralNetworksExecution{std::move(shared)};
  });
}

void ANeuralNetworksExecution_free(ANeuralNetworksExecution* execution) { delete execution; }

int ANeuralNetworksExecution_setInput(ANeuralNetworksExecution* execution, int32_t index,
                                      const ANeuralNetworksOperandType* type, const void* buffer,
                                      size_t length) {
  return prepare(__func__, execution, [&](Execution& own) {
    bind_buffer(own, {Access::read, index, type}, const_cast<void*>(buffer), length);
  });
}

int ANeuralNetworksExecution_setOutput(ANeuralNetworksExecution* execution, int32_t index,
                                       const ANeuralNetworksOperandType* type, void* buffer,
                                       size_t length) {
  return prepare(__func__, execution, [&](Execution& own) {
    bind_buffer(own, {Access::write, index, type}, buffer, length);
  });
}

int ANeuralNetworksExecution_setInputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                const ANeuralNetworksOperandType* type,
                                                const ANeuralNetworksMemory* memory, size_t offset,
                                                size_t length) {
  return prepare(__func__, execution, [&](Execution& own) {
    bind_memory(own, {Access::read, index, type}, memory, offset, length);
  });
}

int ANeuralNetworksExecution_setOutputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                 const ANeuralNetworksOperandType* type,
                                                 const ANeuralNetworksMemory* memory, size_t offset,
                                                 size_t length) {
  return prepare(__func__, execution, [&](Execution& own) {
    bind_memory(own, {Access::write, index, type}, memory, offset, length);
  });
}

int ANeuralNetworksExecution_enableInputAndOutputPadding(ANeuralNetworksExecution* execution,
                                                         bool enable) {
  return prepare(__func__, execution, [&](Execution& own) {
    for (const auto* list : {&own.request.inputs, &own.request.outputs}) {
      expect_state(std::ranges::none_of(*list, &std::optional<Binding>::has_value),
                   "an operand is already bound");
    }
    own.padded = enable;
  });
}

int ANeuralNetworksExecution_setReusable(ANeuralNetworksExecution* execution, bool reusable) {
  return prepare(__func__, execution, [&](Execution& own) { own.reusable = reusable; });
}

int ANeuralNetworksExecution_setLoopTimeout(ANeuralNetworksExecution* execution,
                                            uint64_t duration) {
  return prepare(__func__, execution, [&](Execution& own) {
    own.request.loop_timeout = std::chrono::nanoseconds(std::min(duration, kMaximumLoopTimeout));
  });
}

int ANeuralNetworksExecution_setTimeout(ANeuralNetworksExecution* execution, uint64_t duration) {
  return prepare(__func__, execution, [&](Execution& own) {
    own.request.compiled->expect_one_device();
    own.timeout = timeout_of(duration);
  });
}

int ANeuralNetworksExecution_setMeasureTiming(ANeuralNetworksExecution* execution, bool measure) {
  return prepare(__func__, execution, [&](Execution& own) {
    own.request.compiled->expect_one_device();
    own.timed = measure;
  });
}
