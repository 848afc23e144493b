// Ties the steps of a run to the file's operators, and times them.
#include <chrono>

#include "api/analysis/trial.h"
#include "backends/cpu/peak.h"
#include "backends/cpu/tiers.h"
#include "graph/graph.h"
#include "ops/product.h"
#include "veery/analysis.h"

namespace veery {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxRuns = 1000;
constexpr double kPeakSeconds = 0.03;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Explanation tie_to_operators(const Program& program, std::vector<StepProfile> steps) {
  const Model& model = program.model();
  std::vector<std::vector<OperatorInfo>> infos(model.subgraph_count());
  for (int subgraph = 0; subgraph < std::ssize(infos); ++subgraph) {
    infos[subgraph] = model.operators(subgraph);
  }
  Explanation report{{}, std::move(steps)};
  std::map<std::pair<int, int>, size_t> positions;
  for (const Placement& placement : program.placements()) {
    positions[{placement.subgraph, placement.index}] = report.operators.size();
    const std::vector<int32_t>& outputs = infos[placement.subgraph][placement.index].outputs;
    const Graph& graph = module_of(model).graphs[placement.subgraph];
    report.operators.push_back({placement, outputs.empty() ? "" : graph.values[outputs[0]].name});
  }
  for (int step = 0; step < std::ssize(report.steps); ++step) {
    for (const int index : report.steps[step].operator_indices) {
      report.operators[positions.at({report.steps[step].subgraph, index})].steps.push_back(step);
    }
  }
  return report;
}

bool same_steps(std::span<const StepProfile> first, std::span<const StepProfile> second) {
  return std::ranges::equal(first, second, [](const StepProfile& a, const StepProfile& b) {
    return a.subgraph == b.subgraph && a.operator_indices == b.operator_indices &&
           a.kernel == b.kernel;
  });
}

// By subgraph and operator: whether it has a product whose weights are quantized.
std::vector<std::vector<bool>> integer_products(const Module& module) {
  std::vector<std::vector<bool>> result;
  for (const Graph& graph : module.graphs) {
    std::vector<bool>& flags = result.emplace_back(graph.operator_names.size());
    for (const Node& node : graph.nodes) {
      const bool product = node.op.as<ops::Conv>() != nullptr ||
                           node.op.as<ops::TransposedConv>() != nullptr ||
                           node.op.as<ops::MatMul>() != nullptr;
      if (product && graph.values[node.inputs[1]].type.quantized()) flags[node.origin] = true;
    }
  }
  return result;
}

void add_shares_of_peak(Profile& report) {
  if (const cpu::Tier* tier = cpu::chosen_tier()) {
    report.float_peak = cpu::peak(tier->kernels, false, kPeakSeconds);
    report.integer_peak = cpu::peak(tier->kernels, true, kPeakSeconds);
  }
  const auto integer = integer_products(module_of(report.model));
  for (const StepProfile& step : report.run.steps) {
    const bool in_integers = std::ranges::any_of(
        step.operator_indices, [&](int index) { return integer[step.subgraph][index]; });
    const double possible =
        (in_integers ? report.integer_peak : report.float_peak) * report.threads * step.seconds;
    std::optional<double>& share = report.shares_of_peak.emplace_back();
    const bool here = step.backend == "cpu" || step.backend == "reference";
    if (here && step.multiply_adds > 0 && possible > 0) {
      share = static_cast<double>(step.multiply_adds) / possible;
    }
  }
}

}  // namespace

Explanation explain(const Model& model, const Options& options, std::span<const Tensor> inputs,
                    std::string_view signature) {
  const Program program(model, options);
  return tie_to_operators(program, session_with_inputs(program, inputs, signature).profile());
}

Profile profile(const Model& model, const Options& options, std::span<const Tensor> inputs,
                double seconds, std::string_view signature) {
  const Program program(model, options);
  Session session = session_with_inputs(program, inputs, signature);
  session.run();  // It plans, and touches the memory for the first time.

  const auto start = Clock::now();
  std::vector<StepProfile> steps = session.profile();
  std::vector<std::vector<double>> times(steps.size());
  Profile report{.model = model, .threads = std::min(options.threads, usable_cores())};
  const auto record = [&](std::span<const StepProfile> run) {
    if (!same_steps(run, steps)) return;  // A model with state may take another branch.
    for (size_t i = 0; i < run.size(); ++i) times[i].push_back(run[i].seconds);
    ++report.runs;
  };
  record(steps);
  for (size_t run = 1; run < kMaxRuns && seconds_since(start) < seconds; ++run) {
    record(session.profile());
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto middle = times[i].begin() + report.runs / 2;
    std::ranges::nth_element(times[i], middle);
    report.seconds += steps[i].seconds = *middle;
  }
  report.run = tie_to_operators(program, std::move(steps));
  add_shares_of_peak(report);
  return report;
}

}  // namespace veery
