// Each backend that works on this machine is a device.
#pragma once

#include <string>
#include <vector>

#include "compat/nnapi/boundary.h"
#include "veery/program.h"

struct ANeuralNetworksDevice {
  std::string backend;
  std::string name;
  DeviceTypeCode type;
};

namespace veery::nnapi {

using Devices = std::vector<const ANeuralNetworksDevice*>;

// Throws unless they are some of the runtime's, each once.
Devices checked_devices(const ANeuralNetworksDevice* const* devices, uint32_t count);
// No devices leave the choice to the engine.
Options options_for(Devices devices);
// For each operation, whether any of the devices runs it.
std::vector<bool> supported_operations(const Network& network, const Devices& devices);

}  // namespace veery::nnapi
