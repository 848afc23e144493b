// What this machine offers.
#include <fstream>

#include "runtime/resources.h"
#include "veery/analysis.h"

namespace veery {
namespace {

// Arm's kernels state no name.
std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

}  // namespace

int usable_cores() { return available_cores(); }

Devices devices(const Options& options) {
  return {processor_name(), std::string(cpu_tier()), usable_cores(), list_backends(options)};
}

}  // namespace veery
