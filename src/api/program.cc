#include "veery/program.h"

#include "api/chosen_backends.h"
#include "backends/cpu/tiers.h"
#include "graph/fail.h"
#include "runtime/executable.h"

namespace veery {

Program::Program(const Model& model, const Options& options)
    : Program(model, choose_backends(options)) {}

Program::Program(const Model& model, ChosenBackends&& chosen) : model_(model) {
  const Options& options = chosen.options;
  const auto offers = [&](const auto& backend) { return backend->offers(options.precision); };
  require_supported(
      std::ranges::any_of(chosen.preferred, offers) || std::ranges::any_of(chosen.others, offers),
      "no chosen backend has that precision: {}",
      options.precision == Precision::bfloat16
          ? "bfloat16 needs a processor with AVX-512 BF16"
          : "float16 needs an Arm processor with half-precision arithmetic, or the opencl backend");
  executable_ = make_shared_across_forks<Executable>(*model.module_, std::move(chosen.preferred),
                                                     options, std::move(chosen.others));
}

std::vector<Support> Program::support(const Model& model, const Options& options) {
  Options lenient = options;
  lenient.strict = false;
  ChosenBackends chosen = choose_backends(lenient);
  const BackendChoice choice(std::move(chosen.preferred), std::move(chosen.others), chosen.options);
  return query_support(*model.module_, choice, chosen.options);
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
