// Small NNAPI models, and handles that free themselves.
#pragma once

#include <android/NeuralNetworks.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#define EXPECT_CODE(name, call) EXPECT_EQ(ANeuralNetworks##call, ANEURALNETWORKS_##name)
#define EXPECT_DONE(call) EXPECT_CODE(NO_ERROR, call)

namespace veery::nnapi_test {

using Indices = std::vector<uint32_t>;
using Floats = std::array<float, 4>;
constexpr size_t kBytes = sizeof(Floats);

template <class T, void (*kFree)(T*)>
class Handle {
 public:
  operator T*() const { return held_.get(); }  // NOLINT(google-explicit-constructor)
  void reset() { held_.reset(); }

  // For the last argument of a function that creates one.
  auto out() {
    struct Receiver {
      Handle& handle;
      T* created = nullptr;
      operator T**() { return &created; }  // NOLINT(google-explicit-constructor)
      ~Receiver() { handle.held_.reset(created, kFree); }
    };
    return Receiver{*this};
  }

 private:
  std::shared_ptr<T> held_;
};

using Burst = Handle<ANeuralNetworksBurst, ANeuralNetworksBurst_free>;
using Compilation = Handle<ANeuralNetworksCompilation, ANeuralNetworksCompilation_free>;
using Description = Handle<ANeuralNetworksMemoryDesc, ANeuralNetworksMemoryDesc_free>;
using Event = Handle<ANeuralNetworksEvent, ANeuralNetworksEvent_free>;
using Execution = Handle<ANeuralNetworksExecution, ANeuralNetworksExecution_free>;
using Memory = Handle<ANeuralNetworksMemory, ANeuralNetworksMemory_free>;

// Valid as long as the dimensions.
inline ANeuralNetworksOperandType type_of(const Indices& dimensions,
                                          int32_t code = ANEURALNETWORKS_TENSOR_FLOAT32) {
  return {code, static_cast<uint32_t>(dimensions.size()), dimensions.data(), 0, 0};
}

class Model : public Handle<ANeuralNetworksModel, ANeuralNetworksModel_free> {
 public:
  Model() { EXPECT_DONE(Model_create(out())); }

  uint32_t operand(const Indices& dimensions, int32_t code = ANEURALNETWORKS_TENSOR_FLOAT32) {
    const ANeuralNetworksOperandType type = type_of(dimensions, code);
    EXPECT_DONE(Model_addOperand(*this, &type));
    return count_++;
  }
  uint32_t integer(int32_t value) {
    const uint32_t index = operand({}, ANEURALNETWORKS_INT32);
    EXPECT_DONE(Model_setOperandValue(*this, index, &value, sizeof value));
    return index;
  }
  uint32_t called(const Model& other) {
    const uint32_t index = operand({}, ANEURALNETWORKS_MODEL);
    EXPECT_DONE(Model_setOperandValueFromModel(*this, index, other));
    return index;
  }
  int add(int32_t code, const Indices& inputs, const Indices& outputs) {
    return ANeuralNetworksModel_addOperation(*this, code, inputs.size(), inputs.data(),
                                             outputs.size(), outputs.data());
  }
  int identify(const Indices& inputs, const Indices& outputs) {
    return ANeuralNetworksModel_identifyInputsAndOutputs(*this, inputs.size(), inputs.data(),
                                                         outputs.size(), outputs.data());
  }
  Model& finish(const Indices& inputs, const Indices& outputs) {
    EXPECT_EQ(identify(inputs, outputs), ANEURALNETWORKS_NO_ERROR);
    EXPECT_DONE(Model_finish(*this));
    return *this;
  }

 private:
  uint32_t count_ = 0;
};

// Operand 1 is operand 0 added to itself.
inline Model doubling(const Indices& input = {4}, const Indices& output = {4}) {
  Model model;
  model.operand(input);
  model.operand(output);
  EXPECT_EQ(model.add(ANEURALNETWORKS_ADD, {0, 0, model.integer(0)}, {1}),
            ANEURALNETWORKS_NO_ERROR);
  return model.finish({0}, {1});
}

inline ANeuralNetworksDevice* device(std::string_view wanted = "veery-cpu") {
  ANeuralNetworksDevice* found = nullptr;
  const char* name = "";
  for (uint32_t i = 0; name != wanted && ANeuralNetworks_getDevice(i, &found) == 0; ++i) {
    EXPECT_DONE(Device_getName(found, &name));
  }
  return found;
}

// Without a device, the runtime chooses.
inline Compilation compiled(const Model& model, const ANeuralNetworksDevice* chosen = nullptr) {
  Compilation compilation;
  if (chosen == nullptr) {
    EXPECT_DONE(Compilation_create(model, compilation.out()));
  } else {
    EXPECT_DONE(Compilation_createForDevices(model, &chosen, 1, compilation.out()));
  }
  EXPECT_DONE(Compilation_finish(compilation));
  return compilation;
}

inline Execution unbound(const Compilation& compilation) {
  Execution execution;
  EXPECT_DONE(Execution_create(compilation, execution.out()));
  return execution;
}

inline Execution bound(const Compilation& compilation, const Floats& input, Floats& output) {
  Execution execution = unbound(compilation);
  EXPECT_DONE(Execution_setInput(execution, 0, nullptr, input.data(), kBytes));
  EXPECT_DONE(Execution_setOutput(execution, 0, nullptr, output.data(), kBytes));
  return execution;
}

// Holds 1, 2, 3, 4, and then zeros.
struct File {
  explicit File(off_t size = kBytes) {
    const Floats start{1, 2, 3, 4};
    EXPECT_EQ(write(fd, start.data(), kBytes), kBytes);
    EXPECT_EQ(ftruncate(fd, size), 0);
  }
  File(const File&) = delete;
  ~File() { close(fd); }

  Memory map(size_t size = kBytes, int protection = PROT_READ | PROT_WRITE) const {
    Memory memory;
    EXPECT_DONE(Memory_createFromFd(size, protection, fd, 0, memory.out()));
    return memory;
  }
  Floats at(off_t offset) const {
    Floats values{};
    EXPECT_EQ(pread(fd, values.data(), kBytes, offset), kBytes);
    return values;
  }

  int fd = memfd_create("tensors", 0);
};

// Misuse is reported on standard error, which would bury the tests' own output.
class Nnapi : public testing::Test {
 protected:
  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override { testing::internal::GetCapturedStderr(); }

  const Floats input_{1, 2, 3, 4};
  const Floats doubled_{2, 4, 6, 8};
  Floats output_{};
};

}  // namespace veery::nnapi_test
