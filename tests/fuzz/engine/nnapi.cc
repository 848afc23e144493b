// Makes a sequence of NNAPI calls (calls.fbs). Any argument may be wrong, but a pointer is null or
// valid, and a buffer is as long as the call says.
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <list>
#include <memory>

#include "calls_generated.h"
#include "fuzz/engine/mutation.h"
#include "fuzz/engine/operand_types.h"

#define NN(function) ANeuralNetworks##function

namespace veery::fuzz {
namespace {

using calls::Call;

constexpr double kMaxBufferBytes = 1 << 18;
constexpr uint64_t kLoopTimeout = 5'000'000;
constexpr size_t kMaxRank = 64;

template <class T, void (*kFree)(T*)>
class Slots {
 public:
  Slots() = default;
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots() {
    for (T* handle : handles_) kFree(handle);
  }

  T* operator[](size_t slot) const { return handles_[slot % handles_.size()]; }
  // Frees what the slot holds.
  T** emptied(size_t slot) {
    T*& handle = handles_[slot % handles_.size()];
    kFree(std::exchange(handle, nullptr));
    return &handle;
  }

 private:
  std::array<T*, 8> handles_{};
};

template <class T>
uint32_t count(const flatbuffers::Vector<T>* list) {
  return list ? list->size() : 0;
}

template <class T>
const T* first(const flatbuffers::Vector<T>* list) {
  return list ? list->data() : nullptr;
}

NN(OperandType) type_of(const Call& call) {
  return {call.type(), count(call.dimensions()), first(call.dimensions()), call.scale(),
          call.zero_point()};
}

size_t length_of(const Call& call) {
  auto length = static_cast<double>(width_of(call.type()));
  for (uint32_t i = 0; i < count(call.dimensions()); ++i)
    length = std::min(length * call.dimensions()->Get(i), kMaxBufferBytes);
  return static_cast<size_t>(std::max(length + call.extra_bytes(), 0.0));
}

// Bits 0 and 1 of `mask` choose among the processor's two devices.
std::vector<const NN(Device) *> devices(int64_t mask) {
  std::vector<const NN(Device)*> chosen;
  NN(Device)* device = nullptr;
  for (uint32_t i = 0; NN(_getDevice)(i, &device) == ANEURALNETWORKS_NO_ERROR; ++i) {
    const char* name = nullptr;
    NN(Device_getName)(device, &name);
    if ((mask & 1) != 0 && name == std::string_view("veery-cpu")) chosen.push_back(device);
    if ((mask & 2) != 0 && name == std::string_view("nnapi-reference")) chosen.push_back(device);
  }
  return chosen;
}

class Client {
 public:
  explicit Client(size_t calls) : calls_(calls) {}

  void make(const Call& call) {
    using enum calls::Function;
    if (call.function() <= Model_getSupportedOperationsForDevices) return on_model(call);
    if (call.function() <= Compilation_queries) return on_compilation(call);
    if (call.function() <= Execution_queries) return on_execution(call);
    on_others(call);
  }

 private:
  // Null if the call has no data.
  std::span<uint8_t> buffer(const Call& call) {
    if (count(call.data()) == 0) return {};
    Bytes filled(call.data()->begin(), call.data()->end());
    tile(filled, length_of(call));
    return buffers_.emplace_back(filled);  // A copy has no spare capacity.
  }

  void on_model(const Call& call) {
    using enum calls::Function;
    NN(Model)* model = models_[call.object()];
    const NN(OperandType) type = type_of(call);
    const std::span data = buffer(call);
    switch (call.function()) {
      case Model_create:
        return void(NN(Model_create)(models_.emptied(call.object())));
      case Model_free:
        return void(models_.emptied(call.object()));
      case Model_addOperand:
        return void(NN(Model_addOperand)(model, &type));
      case Model_setOperandValue:
        return void(NN(Model_setOperandValue)(model, call.index(), data.data(), data.size()));
      case Model_setOperandValueFromMemory:
        return void(NN(Model_setOperandValueFromMemory)(
            model, call.index(), memories_[call.other()], call.number(), length_of(call)));
      case Model_setOperandValueFromModel:
        return void(NN(Model_setOperandValueFromModel)(model, call.index(), models_[call.other()]));
      case Model_setOperandSymmPerChannelQuantParams: {
        const NN(SymmPerChannelQuantParams) scales{static_cast<uint32_t>(call.number()),
                                                   count(call.scales()), first(call.scales())};
        return void(NN(Model_setOperandSymmPerChannelQuantParams)(model, call.index(), &scales));
      }
      case Model_addOperation:
        return void(NN(Model_addOperation)(model, call.index(), count(call.inputs()),
                                           first(call.inputs()), count(call.outputs()),
                                           first(call.outputs())));
      case Model_identifyInputsAndOutputs:
        return void(NN(Model_identifyInputsAndOutputs)(model, count(call.inputs()),
                                                       first(call.inputs()), count(call.outputs()),
                                                       first(call.outputs())));
      case Model_relaxComputationFloat32toFloat16:
        return void(NN(Model_relaxComputationFloat32toFloat16)(model, call.number() != 0));
      case Model_finish:
        return void(NN(Model_finish)(model));
      default:
        const std::vector chosen = devices(call.number());
        NN(Model_getSupportedOperationsForDevices)
        (model, chosen.data(), chosen.size(), std::make_unique<bool[]>(calls_).get());
    }
  }

  void on_compilation(const Call& call) {
    using enum calls::Function;
    NN(Compilation)* compilation = compilations_[call.object()];
    switch (call.function()) {
      case Compilation_create:
        return void(
            NN(Compilation_create)(models_[call.other()], compilations_.emptied(call.object())));
      case Compilation_createForDevices: {
        const std::vector chosen = devices(call.number());
        return void(NN(Compilation_createForDevices)(models_[call.other()], chosen.data(),
                                                     chosen.size(),
                                                     compilations_.emptied(call.object())));
      }
      case Compilation_free:
        return void(compilations_.emptied(call.object()));
      case Compilation_settings: {
        const std::array<uint8_t, ANEURALNETWORKS_BYTE_SIZE_OF_CACHE_TOKEN> token{};
        NN(Compilation_setPreference)(compilation, call.index());
        NN(Compilation_setPriority)(compilation, static_cast<int>(call.number()));
        NN(Compilation_setCaching)(compilation, "", token.data());
        return void(NN(Compilation_setTimeout)(compilation, call.number()));
      }
      case Compilation_finish:
        return void(NN(Compilation_finish)(compilation));
      default:
        uint32_t bytes = 0;
        for (const auto ask : {NN(Compilation_getPreferredMemoryAlignmentForInput),
                               NN(Compilation_getPreferredMemoryAlignmentForOutput),
                               NN(Compilation_getPreferredMemoryPaddingForInput),
                               NN(Compilation_getPreferredMemoryPaddingForOutput)}) {
          ask(compilation, call.index(), &bytes);
        }
    }
  }

  void on_execution(const Call& call) {
    using enum calls::Function;
    NN(Execution)* execution = executions_[call.object()];
    const NN(OperandType) type = type_of(call);
    const NN(OperandType)* given = call.typed() ? &type : nullptr;
    const std::span data = buffer(call);
    NN(Memory)* memory = memories_[call.other()];
    switch (call.function()) {
      case Execution_create:
        NN(Execution_create)(compilations_[call.other()], executions_.emptied(call.object()));
        return void(NN(Execution_setLoopTimeout)(executions_[call.object()], kLoopTimeout));
      case Execution_free:
        return void(executions_.emptied(call.object()));
      case Execution_settings:
        NN(Execution_setReusable)(execution, (call.index() & 1) != 0);
        NN(Execution_enableInputAndOutputPadding)(execution, (call.index() & 2) != 0);
        NN(Execution_setMeasureTiming)(execution, (call.index() & 4) != 0);
        return void(NN(Execution_setTimeout)(execution, call.number()));
      case Execution_setInput:
        return void(
            NN(Execution_setInput)(execution, call.index(), given, data.data(), data.size()));
      case Execution_setOutput:
        return void(
            NN(Execution_setOutput)(execution, call.index(), given, data.data(), data.size()));
      case Execution_setInputFromMemory:
        return void(NN(Execution_setInputFromMemory)(execution, call.index(), given, memory,
                                                     call.number(), data.size()));
      case Execution_setOutputFromMemory:
        return void(NN(Execution_setOutputFromMemory)(execution, call.index(), given, memory,
                                                      call.number(), data.size()));
      case Execution_compute:
        settle();
        return void(NN(Execution_compute)(execution));
      case Execution_burstCompute:
        settle();
        return void(NN(Execution_burstCompute)(execution, bursts_[call.other()]));
      case Execution_startCompute:
        settle();
        return void(NN(Execution_startCompute)(execution, events_.emptied(call.other())));
      case Execution_startComputeWithDependencies: {
        settle();
        NN(Event)** event = events_.emptied(call.other());
        const NN(Event)* awaited = events_[call.index()];
        return void(NN(Execution_startComputeWithDependencies)(execution, &awaited, awaited ? 1 : 0,
                                                               call.number(), event));
      }
      default:
        std::array<uint32_t, kMaxRank> dimensions{};
        uint64_t duration = 0;
        NN(Execution_getOutputOperandRank)(execution, call.index(), dimensions.data());
        NN(Execution_getOutputOperandDimensions)(execution, call.index(), dimensions.data());
        NN(Execution_getDuration)(execution, static_cast<int>(call.number()), &duration);
    }
  }

  void on_others(const Call& call) {
    using enum calls::Function;
    NN(MemoryDesc)* description = descriptions_[call.object()];
    switch (call.function()) {
      case Burst_create:
        return void(NN(Burst_create)(compilations_[call.other()], bursts_.emptied(call.object())));
      case Burst_free:
        return void(bursts_.emptied(call.object()));
      case Event_createFromSyncFenceFd: {
        int fence = eventfd(1, 0);
        NN(Event_createFromSyncFenceFd)(fence, events_.emptied(call.object()));
        close(fence);
        if (NN(Event_getSyncFenceFd)(events_[call.other()], &fence) == 0) close(fence);
        return;
      }
      case Event_wait:
        return void(NN(Event_wait)(events_[call.object()]));
      case Event_free:
        return void(events_.emptied(call.object()));
      case Memory_createFromFd: {
        const std::span data = buffer(call);
        const int file = memfd_create("operand", 0);
        if (write(file, data.data(), data.size()) < 0) std::abort();
        NN(Memory_createFromFd)
        (length_of(call), call.index(), file, call.number(), memories_.emptied(call.object()));
        return void(close(file));
      }
      case Memory_createFromDesc:
        return void(NN(Memory_createFromDesc)(descriptions_[call.other()],
                                              memories_.emptied(call.object())));
      case Memory_copy:
        settle();
        return void(NN(Memory_copy)(memories_[call.object()], memories_[call.other()]));
      case Memory_free:
        return void(memories_.emptied(call.object()));
      case MemoryDesc_create:
        return void(NN(MemoryDesc_create)(descriptions_.emptied(call.object())));
      case MemoryDesc_addInputRole:
        return void(NN(MemoryDesc_addInputRole)(description, compilations_[call.other()],
                                                call.index(), call.scale()));
      case MemoryDesc_addOutputRole:
        return void(NN(MemoryDesc_addOutputRole)(description, compilations_[call.other()],
                                                 call.index(), call.scale()));
      case MemoryDesc_setDimensions:
        return void(NN(MemoryDesc_setDimensions)(description, count(call.dimensions()),
                                                 first(call.dimensions())));
      case MemoryDesc_finish:
        return void(NN(MemoryDesc_finish)(description));
      default:
        descriptions_.emptied(call.object());
    }
  }

  // A caller may not write memory that an execution in flight is using.
  void settle() {
    for (size_t slot = 0; slot < 8; ++slot) {
      if (events_[slot]) NN(Event_wait)(events_[slot]);
    }
  }

  size_t calls_;
  std::list<Bytes> buffers_;  // They outlast the events, whose freeing waits.
  Slots<NN(Event), NN(Event_free)> events_;
  Slots<NN(Execution), NN(Execution_free)> executions_;
  Slots<NN(Burst), NN(Burst_free)> bursts_;
  Slots<NN(Memory), NN(Memory_free)> memories_;
  Slots<NN(MemoryDesc), NN(MemoryDesc_free)> descriptions_;
  Slots<NN(Compilation), NN(Compilation_free)> compilations_;
  Slots<NN(Model), NN(Model_free)> models_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  flatbuffers::Verifier verifier(data, size);
  if (!calls::VerifyScriptBuffer(verifier) || !calls::GetScript(data)->calls()) return -1;
  Dice dice({data, size});
  set_environment(dice);
  const auto& script = *calls::GetScript(data)->calls();
  Client client(script.size());
  for (const Call* call : script) client.make(*call);
  return 0;
}

}  // namespace veery::fuzz
