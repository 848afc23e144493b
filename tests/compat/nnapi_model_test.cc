// Building and compiling NNAPI models, rightly and wrongly.
#include "compat/nnapi_fixture.h"

namespace veery::nnapi_test {
namespace {

// Calls the function with each of its pointers null in turn, except those that already are.
template <class... Parameters>
void refuses_each_null(int (*function)(Parameters...), std::type_identity_t<Parameters>... valid) {
  for (size_t nulled = 0; nulled < sizeof...(valid); ++nulled) {
    size_t position = 0;
    bool changed = false;
    const auto next = [&]<class T>(T argument) {
      const bool here = position++ == nulled;
      if constexpr (std::is_pointer_v<T>) {
        changed |= here && argument != nullptr;
        if (here) argument = nullptr;
      }
      return argument;
    };
    const std::tuple<Parameters...> arguments{next(valid)...};
    if (!changed) continue;
    EXPECT_EQ(std::apply(function, arguments), ANEURALNETWORKS_UNEXPECTED_NULL)
        << "argument " << nulled;
  }
}
#define REFUSES_NULL(name, ...)                            \
  {                                                        \
    SCOPED_TRACE(#name);                                   \
    refuses_each_null(ANeuralNetworks##name, __VA_ARGS__); \
  }

TEST_F(Nnapi, EveryFunctionRefusesNull) {
  const Model finished = doubling();
  Model model;
  model.operand({4});
  const Compilation compilation = compiled(finished);
  const Execution execution = unbound(compilation);
  const Memory memory = File().map();
  Burst burst;
  Description description;
  Event event;
  EXPECT_DONE(Burst_create(compilation, burst.out()));
  EXPECT_DONE(MemoryDesc_create(description.out()));
  EXPECT_DONE(Execution_startCompute(bound(compilation, input_, output_), event.out()));
  const ANeuralNetworksDevice* cpu = device();
  const ANeuralNetworksEvent* dependency = event;
  const ANeuralNetworksOperandType type{};
  const ANeuralNetworksSymmPerChannelQuantParams scales{};
  uint32_t count = 0;
  int32_t code = 0;
  int64_t level = 0;
  uint64_t duration = 0;
  bool supported = false;
  const char* text = "";
  const std::array<uint8_t, ANEURALNETWORKS_BYTE_SIZE_OF_CACHE_TOKEN> token{};
  ANeuralNetworksDevice* found = nullptr;

  REFUSES_NULL(_getDeviceCount, &count)
  REFUSES_NULL(_getDevice, 0, &found)
  REFUSES_NULL(Device_getName, cpu, &text)
  REFUSES_NULL(Device_getType, cpu, &code)
  REFUSES_NULL(Device_getVersion, cpu, &text)
  REFUSES_NULL(Device_getFeatureLevel, cpu, &level)
  REFUSES_NULL(Device_wait, cpu)
  REFUSES_NULL(Memory_createFromFd, kBytes, PROT_READ, 0, 0, Memory().out())
  REFUSES_NULL(Memory_createFromAHardwareBuffer, reinterpret_cast<AHardwareBuffer*>(&count),
               Memory().out())
  REFUSES_NULL(Memory_createFromDesc, description, Memory().out())
  REFUSES_NULL(Memory_copy, memory, memory)
  REFUSES_NULL(MemoryDesc_create, Description().out())
  REFUSES_NULL(MemoryDesc_addInputRole, description, compilation, 0, 1)
  REFUSES_NULL(MemoryDesc_addOutputRole, description, compilation, 0, 1)
  REFUSES_NULL(MemoryDesc_setDimensions, description, 1, &count)
  REFUSES_NULL(MemoryDesc_finish, description)
  REFUSES_NULL(Model_create, Model().out())
  REFUSES_NULL(Model_addOperand, model, &type)
  REFUSES_NULL(Model_setOperandValue, model, 0, input_.data(), kBytes)
  REFUSES_NULL(Model_setOperandValueFromMemory, model, 0, memory, 0, kBytes)
  REFUSES_NULL(Model_setOperandValueFromModel, model, 0, finished)
  REFUSES_NULL(Model_setOperandSymmPerChannelQuantParams, model, 0, &scales)
  REFUSES_NULL(Model_addOperation, model, ANEURALNETWORKS_ABS, 1, &count, 1, &count)
  REFUSES_NULL(Model_identifyInputsAndOutputs, model, 1, &count, 1, &count)
  REFUSES_NULL(Model_relaxComputationFloat32toFloat16, model, true)
  REFUSES_NULL(Model_finish, model)
  REFUSES_NULL(Model_getSupportedOperationsForDevices, finished, &cpu, 1, &supported)
  REFUSES_NULL(Compilation_create, finished, Compilation().out())
  REFUSES_NULL(Compilation_createForDevices, finished, &cpu, 1, Compilation().out())
  REFUSES_NULL(Compilation_setPreference, compilation, 0)
  REFUSES_NULL(Compilation_setPriority, compilation, ANEURALNETWORKS_PRIORITY_LOW)
  REFUSES_NULL(Compilation_setCaching, compilation, text, token.data())
  REFUSES_NULL(Compilation_setTimeout, compilation, 1)
  REFUSES_NULL(Compilation_finish, compilation)
  REFUSES_NULL(Compilation_getPreferredMemoryAlignmentForInput, compilation, 0, &count)
  REFUSES_NULL(Compilation_getPreferredMemoryAlignmentForOutput, compilation, 0, &count)
  REFUSES_NULL(Compilation_getPreferredMemoryPaddingForInput, compilation, 0, &count)
  REFUSES_NULL(Compilation_getPreferredMemoryPaddingForOutput, compilation, 0, &count)
  REFUSES_NULL(Execution_create, compilation, Execution().out())
  REFUSES_NULL(Execution_enableInputAndOutputPadding, execution, true)
  REFUSES_NULL(Execution_setInput, execution, 0, nullptr, input_.data(), kBytes)
  REFUSES_NULL(Execution_setOutput, execution, 0, nullptr, output_.data(), kBytes)
  REFUSES_NULL(Execution_setInputFromMemory, execution, 0, nullptr, memory, 0, kBytes)
  REFUSES_NULL(Execution_setOutputFromMemory, execution, 0, nullptr, memory, 0, kBytes)
  REFUSES_NULL(Execution_setReusable, execution, true)
  REFUSES_NULL(Execution_setLoopTimeout, execution, 1)
  REFUSES_NULL(Execution_setTimeout, execution, 1)
  REFUSES_NULL(Execution_setMeasureTiming, execution, true)
  REFUSES_NULL(Execution_compute, execution)
  REFUSES_NULL(Execution_burstCompute, execution, burst)
  REFUSES_NULL(Execution_startCompute, execution, Event().out())
  REFUSES_NULL(Execution_startComputeWithDependencies, execution, &dependency, 1, 0, Event().out())
  REFUSES_NULL(Execution_getOutputOperandRank, execution, 0, &count)
  REFUSES_NULL(Execution_getOutputOperandDimensions, execution, 0, &count)
  REFUSES_NULL(Execution_getDuration, execution, 0, &duration)
  REFUSES_NULL(Burst_create, compilation, Burst().out())
  REFUSES_NULL(Event_createFromSyncFenceFd, 1, Event().out())
  REFUSES_NULL(Event_getSyncFenceFd, event, &code)
  REFUSES_NULL(Event_wait, event)

  cpu = nullptr;
  dependency = nullptr;
  EXPECT_CODE(UNEXPECTED_NULL,
              Compilation_createForDevices(finished, &cpu, 1, Compilation().out()));
  EXPECT_CODE(UNEXPECTED_NULL,
              Execution_startComputeWithDependencies(execution, &dependency, 1, 0, Event().out()));
}

TEST_F(Nnapi, DescribesItsDevices) {
  uint32_t count = 0;
  ANeuralNetworksDevice* found = nullptr;
  EXPECT_DONE(_getDeviceCount(&count));
  EXPECT_CODE(BAD_DATA, _getDevice(count, &found));
  for (const char* name : {"veery-cpu", "nnapi-reference"}) {
    int32_t type = 0;
    int64_t level = 0;
    const char* version = nullptr;
    EXPECT_DONE(Device_getType(device(name), &type));
    EXPECT_DONE(Device_getFeatureLevel(device(name), &level));
    EXPECT_DONE(Device_getVersion(device(name), &version));
    EXPECT_DONE(Device_wait(device(name)));
    EXPECT_EQ(type, ANEURALNETWORKS_DEVICE_CPU);
    EXPECT_EQ(level, ANeuralNetworks_getRuntimeFeatureLevel());
    EXPECT_THAT(version, testing::HasSubstr("."));
  }
}

TEST_F(Nnapi, RefusesOperandTypesThatDoNotExist) {
  const Indices sizes{2, 65536, 65536};
  const Model model;
  for (const ANeuralNetworksOperandType& type : std::initializer_list<ANeuralNetworksOperandType>{
           {-1},
           {16},
           {ANEURALNETWORKS_INT32, 1, sizes.data()},
           {ANEURALNETWORKS_TENSOR_FLOAT32, 1, nullptr},
           {ANEURALNETWORKS_TENSOR_FLOAT32, 3, sizes.data()},
           {ANEURALNETWORKS_TENSOR_FLOAT32, 33, sizes.data()},
           {ANEURALNETWORKS_TENSOR_FLOAT32, 1, sizes.data(), 1},
           {ANEURALNETWORKS_TENSOR_FLOAT32, 1, sizes.data(), 0, 1},
           {ANEURALNETWORKS_TENSOR_INT32, 1, sizes.data(), -1},
           {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, 1, sizes.data(), 0},
           {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, 1, sizes.data(), 1, 256},
           {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED, 1, sizes.data(), 1, 128},
           {ANEURALNETWORKS_TENSOR_QUANT16_SYMM, 1, sizes.data(), 1, 1}}) {
    EXPECT_CODE(BAD_DATA, Model_addOperand(model, &type)) << type.type;
  }
}

TEST_F(Nnapi, RefusesValuesThatDoNotFit) {
  Model model;
  const uint32_t known = model.operand({4});
  const uint32_t unknown = model.operand({0});
  const uint32_t filter = model.operand({4, 1}, ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL);
  const Memory memory = File().map();
  for (const int32_t index : {-1, 3}) {
    EXPECT_CODE(BAD_DATA, Model_setOperandValue(model, index, input_.data(), kBytes));
    EXPECT_CODE(BAD_DATA, Model_setOperandValueFromMemory(model, index, memory, 0, kBytes));
  }
  for (const size_t length : {size_t{0}, kBytes - 1, kBytes + 1}) {
    EXPECT_CODE(BAD_DATA, Model_setOperandValue(model, known, input_.data(), length));
    EXPECT_CODE(BAD_DATA, Model_setOperandValueFromMemory(model, known, memory, 0, length));
  }
  EXPECT_CODE(BAD_DATA, Model_setOperandValue(model, unknown, input_.data(), kBytes));
  EXPECT_CODE(BAD_DATA, Model_setOperandValueFromMemory(model, known, memory, SIZE_MAX, kBytes));
  EXPECT_CODE(BAD_DATA, Model_setOperandValueFromModel(model, known, doubling()));
  EXPECT_CODE(BAD_STATE, Model_setOperandValueFromModel(
                             model, model.operand({}, ANEURALNETWORKS_MODEL), model));

  const auto set_scales = [&](uint32_t index, ANeuralNetworksSymmPerChannelQuantParams scales) {
    return ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(model, index, &scales);
  };
  EXPECT_EQ(set_scales(known, {0, 4, input_.data()}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(set_scales(filter, {2, 4, input_.data()}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(set_scales(filter, {0, 400, input_.data()}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(set_scales(filter, {0, 4, nullptr}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(set_scales(filter, {0, 4, output_.data()}), ANEURALNETWORKS_BAD_DATA);  // Zeros.
  EXPECT_EQ(set_scales(filter, {0, 4, input_.data()}), ANEURALNETWORKS_NO_ERROR);
}

TEST_F(Nnapi, RefusesOperationsThatDoNotFitAndSaysWhy) {
  Model model;
  const uint32_t real = model.operand({4});
  const uint32_t whole = model.operand({4}, ANEURALNETWORKS_TENSOR_INT32);
  const uint32_t deep = model.operand({1, 1, 1, 1, 4});
  const uint32_t none = model.integer(0);
  EXPECT_EQ(model.add(-1, {real}, {real}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(106, {real}, {real}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {real, real, 9}, {real}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {real, real, none}, {9}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {real, real}, {real}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {real, real, none, none}, {real}),
            ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {real, real, none}, {real, real}),
            ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {deep, real, none}, {real}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {real, whole, none}, {real}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(
      model.add(ANEURALNETWORKS_WHILE,
                {model.operand({}, ANEURALNETWORKS_MODEL), model.called(doubling()), real}, {real}),
      ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.add(ANEURALNETWORKS_WHILE,
                      {model.called(doubling()), model.called(doubling()), real}, {real}),
            ANEURALNETWORKS_BAD_DATA);
  EXPECT_THAT(
      testing::internal::GetCapturedStderr(),
      testing::HasSubstr("ADD: it does not take (float32 [4], int32 [4], int32) -> (float32 [4])"));
  testing::internal::CaptureStderr();

  EXPECT_EQ(model.identify({real}, {99}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.identify({real}, {real}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.identify({none}, {real}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(model.identify({whole}, {real}), ANEURALNETWORKS_NO_ERROR);
}

TEST_F(Nnapi, FinishingRefusesABrokenGraph) {
  using Edges = std::vector<std::pair<uint32_t, uint32_t>>;
  const auto finish = [](const Edges& edges) {
    Model model;
    for (int i = 0; i < 3; ++i) model.operand({4});
    for (const auto& [from, to] : edges) EXPECT_EQ(model.add(ANEURALNETWORKS_ABS, {from}, {to}), 0);
    EXPECT_EQ(model.identify({0}, {2}), 0);
    const int code = ANeuralNetworksModel_finish(model);
    EXPECT_CODE(BAD_STATE, Model_finish(model));
    EXPECT_EQ(ANeuralNetworksCompilation_create(model, Compilation().out()),
              code == 0 ? 0 : ANEURALNETWORKS_BAD_STATE);
    return code;
  };
  EXPECT_EQ(finish({{1, 2}, {0, 1}}), ANEURALNETWORKS_NO_ERROR);  // In any order.
  EXPECT_EQ(finish({{1, 2}}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(finish({{0, 1}}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(finish({{0, 1}, {0, 2}, {1, 2}}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(finish({{0, 1}, {1, 2}, {2, 0}}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(finish({{1, 2}, {2, 1}}), ANEURALNETWORKS_BAD_DATA);
  EXPECT_CODE(BAD_DATA, Model_finish(Model()));
}

TEST_F(Nnapi, AFinishedModelCannotChange) {
  Model model = doubling();
  const ANeuralNetworksOperandType type{};
  const ANeuralNetworksSymmPerChannelQuantParams scales{};
  EXPECT_CODE(BAD_STATE, Model_addOperand(model, &type));
  EXPECT_CODE(BAD_STATE, Model_setOperandValue(model, 0, input_.data(), kBytes));
  EXPECT_CODE(BAD_STATE, Model_setOperandValueFromMemory(model, 0, File().map(), 0, kBytes));
  EXPECT_CODE(BAD_STATE, Model_setOperandValueFromModel(model, 0, doubling()));
  EXPECT_CODE(BAD_STATE, Model_setOperandSymmPerChannelQuantParams(model, 0, &scales));
  EXPECT_CODE(BAD_STATE, Model_relaxComputationFloat32toFloat16(model, true));
  EXPECT_EQ(model.add(ANEURALNETWORKS_ABS, {0}, {1}), ANEURALNETWORKS_BAD_STATE);
  EXPECT_EQ(model.identify({0}, {1}), ANEURALNETWORKS_BAD_STATE);
}

TEST_F(Nnapi, AnswersForEachOperationInTheOrderAdded) {
  Model model;
  for (int i = 0; i < 3; ++i) model.operand({4});
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {1, 1, model.integer(9)}, {2}),
            0);  // There is no such activation.
  EXPECT_EQ(model.add(ANEURALNETWORKS_ABS, {0}, {1}), 0);
  const std::array<const ANeuralNetworksDevice*, 2> twice{device(), device()};
  std::array<bool, 2> supported{};
  const auto ask = [&](uint32_t count) {
    return ANeuralNetworksModel_getSupportedOperationsForDevices(model, twice.data(), count,
                                                                 supported.data());
  };
  EXPECT_EQ(ask(1), ANEURALNETWORKS_BAD_STATE);
  model.finish({0}, {2});
  EXPECT_EQ(ask(0), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(ask(2), ANEURALNETWORKS_BAD_DATA);
  EXPECT_EQ(ask(1), ANEURALNETWORKS_NO_ERROR);
  EXPECT_THAT(supported, testing::ElementsAre(false, true));

  Compilation compilation;
  EXPECT_CODE(BAD_DATA, Compilation_createForDevices(model, twice.data(), 2, compilation.out()));
  EXPECT_DONE(Compilation_createForDevices(model, twice.data(), 1, compilation.out()));
  EXPECT_CODE(BAD_DATA, Compilation_finish(compilation));
  EXPECT_CODE(BAD_STATE, Compilation_finish(compilation));
  EXPECT_CODE(BAD_STATE, Execution_create(compilation, Execution().out()));
}

TEST_F(Nnapi, ACompilationTakesSettingsUntilItIsFinished) {
  Compilation compilation;
  const std::array<uint8_t, ANEURALNETWORKS_BYTE_SIZE_OF_CACHE_TOKEN> token{};
  uint32_t bytes = 0;
  EXPECT_DONE(Compilation_create(doubling(), compilation.out()));
  EXPECT_CODE(BAD_DATA, Compilation_setPreference(compilation, 3));
  EXPECT_CODE(BAD_DATA, Compilation_setPriority(compilation, 0));
  EXPECT_CODE(BAD_DATA, Compilation_setTimeout(compilation, 1));  // No device was chosen.
  EXPECT_CODE(BAD_STATE, Execution_create(compilation, Execution().out()));
  EXPECT_CODE(BAD_STATE, Burst_create(compilation, Burst().out()));
  EXPECT_CODE(BAD_STATE, Compilation_getPreferredMemoryPaddingForInput(compilation, 0, &bytes));
  for (const int expected : {ANEURALNETWORKS_NO_ERROR, ANEURALNETWORKS_BAD_STATE}) {
    EXPECT_EQ(ANeuralNetworksCompilation_setPreference(compilation,
                                                       ANEURALNETWORKS_PREFER_SUSTAINED_SPEED),
              expected);
    EXPECT_EQ(ANeuralNetworksCompilation_setPriority(compilation, ANEURALNETWORKS_PRIORITY_HIGH),
              expected);
    EXPECT_EQ(ANeuralNetworksCompilation_setCaching(compilation, "cache", token.data()), expected);
    EXPECT_EQ(ANeuralNetworksCompilation_finish(compilation), expected);
  }
  for (const auto preferred : {ANeuralNetworksCompilation_getPreferredMemoryAlignmentForInput,
                               ANeuralNetworksCompilation_getPreferredMemoryAlignmentForOutput,
                               ANeuralNetworksCompilation_getPreferredMemoryPaddingForInput,
                               ANeuralNetworksCompilation_getPreferredMemoryPaddingForOutput}) {
    EXPECT_EQ(preferred(compilation, 1, &bytes), ANEURALNETWORKS_BAD_DATA);
    EXPECT_EQ(preferred(compilation, 0, &bytes), ANEURALNETWORKS_NO_ERROR);
    EXPECT_EQ(bytes, 64);
  }
}

TEST_F(Nnapi, ConstantsOutliveTheCallersCopies) {
  Model model;
  for (const Indices& shape : {Indices{4}, {4}, {10, 4}, {4}, {10, 4}, {4}}) model.operand(shape);
  {
    const std::vector<float> ones(40, 1);
    EXPECT_DONE(Model_setOperandValueFromMemory(model, 1, File().map(), 0, kBytes));
    EXPECT_DONE(Model_setOperandValue(model, 2, ones.data(), 10 * kBytes));
    const uint32_t axes = model.operand({1}, ANEURALNETWORKS_TENSOR_INT32);
    EXPECT_DONE(Model_setOperandValue(model, axes, std::vector<int32_t>{0}.data(), 4));
    EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {0, 1, model.integer(0)}, {3}), 0);
    EXPECT_EQ(model.add(ANEURALNETWORKS_MUL, {2, 3, model.integer(0)}, {4}), 0);
    EXPECT_EQ(model.add(ANEURALNETWORKS_MEAN, {4, axes, model.integer(0)}, {5}), 0);
    model.finish({0}, {5});
  }
  const Execution execution = bound(compiled(model), input_, output_);
  model.reset();
  EXPECT_DONE(Execution_compute(execution));
  EXPECT_THAT(output_, testing::Pointwise(testing::FloatEq(), doubled_));
}

}  // namespace
}  // namespace veery::nnapi_test
