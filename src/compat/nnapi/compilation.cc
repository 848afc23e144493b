#include "compat/nnapi/compilation.h"

#include <atomic>

#include "compat/nnapi/model.h"

using namespace veery::nnapi;

namespace veery::nnapi {
namespace {

constexpr size_t kMostVariants = 8;
constexpr uint32_t kCacheLine = 64;

uint64_t next_serial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

void expect_one(size_t devices) {
  expect_data(devices == 1, "this needs a compilation for exactly one chosen device");
}

void expect_open(const ANeuralNetworksCompilation* compilation) {
  expect_given(compilation);
  expect_state(!compilation->closed, "the compilation can no longer change");
}

// Alignment and padding are both a cache line.
int prefer(const char* function, const ANeuralNetworksCompilation* compilation, Access access,
           uint32_t index, uint32_t* bytes) {
  return guarded(function, [&] {
    expect_given(compilation, bytes);
    compilation->finished()->operand(access, index);
    *bytes = kCacheLine;
  });
}

}  // namespace

bool Variant::fits(std::span<const Argument> arguments) const {
  return std::ranges::equal(assumptions_, arguments, &Assumption::holds_for);
}

Session Variant::take_session() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return Session(program_);
  Session session = std::move(idle_.back());
  idle_.pop_back();
  return session;
}

void Variant::give_back(Session session) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(session));
}

Compiled::Compiled(std::shared_ptr<const Network> network, const Devices& devices)
    : network_(std::move(network)),
      device_count_(devices.size()),
      options_(options_for(devices)),
      serial_(next_serial()) {
  const NnapiImport imported(*network_);
  // An operation that waits leaves the work to the first execution. Otherwise, or if that would be
  // in vain, compiling now gives any error.
  if (!options_.strict && std::ranges::max(imported.notes().outcomes) == Outcome::waiting) return;
  Variant& variant = *variants_.emplace_front(std::make_shared<Variant>(imported, options_));
  const auto is_sized = [&](uint32_t input) {
    const Operand& operand = network_->operands[input];
    return byte_size(operand.type, operand.dimensions) > 0;
  };
  if (!std::ranges::all_of(network_->inputs, is_sized)) return;
  Session session = variant.take_session();
  session.prepare();
  variant.give_back(std::move(session));
}

const Operand& Compiled::operand(Access access, int64_t position) const {
  return network_->operands[access == Access::read ? entry(network_->inputs, position, "input")
                                                   : entry(network_->outputs, position, "output")];
}

void Compiled::expect_one_device() const { expect_one(device_count_); }

std::shared_ptr<Variant> Compiled::variant_for(std::span<const Argument> arguments) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      variants_, [&](const auto& variant) { return variant->fits(arguments); });
  if (found != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, found);
  } else {
    variants_.push_front(std::make_shared<Variant>(NnapiImport(*network_, arguments), options_));
    if (variants_.size() > kMostVariants) variants_.pop_back();
  }
  return variants_.front();
}

}  // namespace veery::nnapi

int ANeuralNetworksCompilation_create(ANeuralNetworksModel* model,
                                      ANeuralNetworksCompilation** compilation) {
  return guarded(__func__, [&] {
    clear(compilation);
    expect_given(model);
    *compilation = new ANeuralNetworksCompilation{model->finished()};
  });
}

int ANeuralNetworksCompilation_createForDevices(ANeuralNetworksModel* model,
                                                const ANeuralNetworksDevice* const* devices,
                                                uint32_t device_count,
                                                ANeuralNetworksCompilation** compilation) {
  return guarded(__func__, [&] {
    clear(compilation);
    expect_given(model, devices);
    Devices chosen = checked_devices(devices, device_count);
    *compilation = new ANeuralNetworksCompilation{model->finished(), std::move(chosen)};
  });
}

void ANeuralNetworksCompilation_free(ANeuralNetworksCompilation* compilation) {
  delete compilation;
}

int ANeuralNetworksCompilation_setPreference(ANeuralNetworksCompilation* compilation,
                                             int32_t preference) {
  return guarded(__func__, [&] {
    expect_open(compilation);
    expect_data(preference >= ANEURALNETWORKS_PREFER_LOW_POWER &&
                    preference <= ANEURALNETWORKS_PREFER_SUSTAINED_SPEED,
                "preference {} does not exist", preference);
  });
}

int ANeuralNetworksCompilation_setPriority(ANeuralNetworksCompilation* compilation, int priority) {
  return guarded(__func__, [&] {
    expect_open(compilation);
    expect_data(priority == ANEURALNETWORKS_PRIORITY_LOW ||
                    priority == ANEURALNETWORKS_PRIORITY_MEDIUM ||
                    priority == ANEURALNETWORKS_PRIORITY_HIGH,
                "priority {} does not exist", priority);
  });
}

int ANeuralNetworksCompilation_setCaching(ANeuralNetworksCompilation* compilation,
                                          const char* directory, const uint8_t* token) {
  return guarded(__func__, [&] {
    expect_given(directory, token);
    expect_open(compilation);
  });
}

int ANeuralNetworksCompilation_setTimeout(ANeuralNetworksCompilation* compilation,
                                          uint64_t /*duration*/) {
  return guarded(__func__, [&] {
    expect_open(compilation);
    expect_one(compilation->devices.size());
  });
}

int ANeuralNetworksCompilation_finish(ANeuralNetworksCompilation* compilation) {
  return guarded(__func__, [&] {
    expect_open(compilation);
    compilation->closed = true;
    compilation->compiled = std::make_shared<Compiled>(compilation->network, compilation->devices);
  });
}

int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* alignment) {
  return prefer(__func__, compilation, Access::read, index, alignment);
}

int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* alignment) {
  return prefer(__func__, compilation, Access::write, index, alignment);
}

int ANeuralNetworksCompilation_getPreferredMemoryPaddingForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* padding) {
  return prefer(__func__, compilation, Access::read, index, padding);
}

int ANeuralNetworksCompilation_getPreferredMemoryPaddingForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* padding) {
  return prefer(__func__, compilation, Access::write, index, padding);
}
