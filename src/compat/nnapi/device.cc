#include "compat/nnapi/device.h"

#include <charconv>
#include <cstdlib>

using namespace veery::nnapi;

namespace veery::nnapi {
namespace {

ANeuralNetworksDevice device_of(const std::string& backend) {
  // Clients know Android's own slow fallback by this name.
  if (backend == "reference") return {backend, "nnapi-reference", ANEURALNETWORKS_DEVICE_CPU};
  if (backend == "cpu") return {backend, "veery-cpu", ANEURALNETWORKS_DEVICE_CPU};
  return {backend, "veery-" + backend,
          backend == "opencl" ? ANEURALNETWORKS_DEVICE_GPU : ANEURALNETWORKS_DEVICE_ACCELERATOR};
}

std::vector<ANeuralNetworksDevice>& all_devices() {
  static std::vector<ANeuralNetworksDevice> devices = [] {
    std::vector<ANeuralNetworksDevice> found;
    for (const BackendStatus& backend : list_backends()) {
      if (!backend.absence) found.push_back(device_of(backend.name));
    }
    return found;
  }();
  return devices;
}

// The processor runs everything: what the CPU backend does not take goes to the reference.
bool is_processor(const ANeuralNetworksDevice* device) {
  return device->type == ANEURALNETWORKS_DEVICE_CPU;
}

// The API has no way to ask for threads.
int thread_count() {
  const char* setting = std::getenv("VEERY_NNAPI_THREADS");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view text = setting != nullptr && *setting != '\0' ? setting : "1";
  int count = 0;
  expect_data(std::from_chars(text.begin(), text.end(), count).ptr == text.end(),
              "VEERY_NNAPI_THREADS is not a number");
  return count;
}

}  // namespace

Devices checked_devices(const ANeuralNetworksDevice* const* devices, uint32_t count) {
  expect_data(count > 0, "the list of devices is empty");
  Devices chosen;
  for (const ANeuralNetworksDevice* device : std::span(devices, count)) {
    expect_given(device);
    expect_data(std::ranges::any_of(all_devices(), [&](const auto& own) { return &own == device; }),
                "device {} of the list does not exist", chosen.size());
    expect_data(std::ranges::count(chosen, device) == 0, "{} is listed twice", device->name);
    chosen.push_back(device);
  }
  return chosen;
}

Options options_for(Devices devices) {
  Options options{.threads = thread_count()};
  options.strict = !devices.empty() && std::ranges::none_of(devices, is_processor);
  // NNAPI's list has no order, so those that run everything go last.
  std::ranges::stable_sort(devices, {}, [](const ANeuralNetworksDevice* device) {
    return std::pair(is_processor(device), device->backend == "reference");
  });
  for (const ANeuralNetworksDevice* device : devices) options.backends.push_back(device->backend);
  return options;
}

std::vector<bool> supported_operations(const Network& network, const Devices& devices) {
  const NnapiImport imported(network);
  const std::vector<Outcome>& outcomes = imported.notes().outcomes;
  std::vector<bool> supported(outcomes.size());
  if (std::ranges::any_of(devices, is_processor)) {
    for (size_t i = 0; i < outcomes.size(); ++i) supported[i] = outcomes[i] != Outcome::refused;
    return supported;
  }
  for (const Support& operation : Program::support(imported.model(), options_for(devices))) {
    if (operation.subgraph != 0 || outcomes[operation.index] != Outcome::lowered) continue;
    supported[operation.index] = std::ranges::any_of(operation.answers, [](const auto& answer) {
      return answer.backend != "reference" && !answer.refusal;
    });
  }
  return supported;
}

}  // namespace veery::nnapi

int64_t ANeuralNetworks_getRuntimeFeatureLevel() { return ANEURALNETWORKS_FEATURE_LEVEL_8; }

int ANeuralNetworks_getDeviceCount(uint32_t* count) {
  return guarded(__func__, [&] {
    expect_given(count);
    *count = static_cast<uint32_t>(all_devices().size());
  });
}

int ANeuralNetworks_getDevice(uint32_t index, ANeuralNetworksDevice** device) {
  return guarded(__func__, [&] {
    clear(device);
    *device = &entry(all_devices(), index, "device");
  });
}

int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name) {
  return guarded(__func__, [&] {
    expect_given(device, name);
    *name = device->name.c_str();
  });
}

int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type) {
  return guarded(__func__, [&] {
    expect_given(device, type);
    *type = device->type;
  });
}

int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* device, const char** version) {
  return guarded(__func__, [&] {
    expect_given(device, version);
    static const std::string kVersion(veery::version());
    *version = kVersion.c_str();
  });
}

int ANeuralNetworksDevice_getFeatureLevel(const ANeuralNetworksDevice* device, int64_t* level) {
  return guarded(__func__, [&] {
    expect_given(device, level);
    *level = ANeuralNetworks_getRuntimeFeatureLevel();
  });
}

int ANeuralNetworksDevice_wait(const ANeuralNetworksDevice* device) {
  return guarded(__func__, [&] { expect_given(device); });
}
