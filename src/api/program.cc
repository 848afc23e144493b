#include "veery/program.h"

#include <cstdlib>
#include <sstream>

#include "api/built_in_backends.h"
#include "backends/cpu/tiers.h"
#include "backends/reference/reference_backend.h"
#include "graph/fail.h"
#include "runtime/executable.h"

namespace veery {
namespace {

constexpr int kMaxThreads = 1024;

std::vector<std::string> default_backends() {
  const char* setting = std::getenv("VEERY_BACKENDS");  // NOLINT(concurrency-mt-unsafe)
  std::istringstream list(setting != nullptr && *setting != '\0' ? setting : "cpu");
  std::vector<std::string> names;
  for (std::string name; std::getline(list >> std::ws, name, ',');) {
    names.push_back(name.substr(0, name.find_last_not_of(' ') + 1));
  }
  return names;
}

std::vector<std::unique_ptr<const Backend>> make_backends(const std::vector<std::string>& names,
                                                          const Options& options) {
  std::vector<std::unique_ptr<const Backend>> backends;
  for (const std::string& name : names) {
    backends.push_back(make_built_in_backend(name, options));
  }
  const auto reference = std::ranges::find(backends, "reference", &Backend::name);
  backends.erase(reference, backends.end());
  backends.push_back(make_reference_backend());
  require_supported(
      std::ranges::any_of(backends, [&](const auto& b) { return b->offers(options.precision); }),
      "no chosen backend has that precision: {}",
      options.precision == Precision::bfloat16
          ? "bfloat16 needs a processor with AVX-512 BF16"
          : "float16 needs an Arm processor or an OpenCL device with half-precision arithmetic");
  return backends;
}

}  // namespace

Program::Program(const Model& model, const Options& options) : model_(model) {
  if (options.threads < 1 || options.threads > kMaxThreads) {
    fail(ErrorKind::invalid_argument, "the number of threads must be from 1 to {}, not {}",
         kMaxThreads, options.threads);
  }
  executable_ = std::make_shared<Executable>(
      *model.module_,
      make_backends(options.backends.empty() ? default_backends() : options.backends, options),
      options);
}

std::vector<Placement> Program::placements() const {
  std::vector<Placement> all;
  for (const Schedule& schedule : executable_->schedules()) {
    all.insert(all.end(), schedule.placements.begin(), schedule.placements.end());
  }
  return all;
}

std::string_view version() { return VEERY_VERSION; }

std::string_view cpu_tier() {
  const cpu::Tier* tier = cpu::chosen_tier();
  return tier != nullptr ? tier->name : "none";
}

}  // namespace veery
