#include <algorithm>
#include <limits>

#include "backends/cpu/chain.h"
#include "graph/levers.h"
#include "graph/types.h"

namespace veery::cpu {
namespace {

constexpr size_t kLongestChain = 16;
// A product on fewer pixels than this leaves its tiles partly empty and reloads its weights often.
constexpr int64_t kSmallestBand = 48;

// Costs, in cycles.
constexpr double kCommandCost = 150;
constexpr double kSpilledByteCost =
    0.1;  // Of writing a byte beyond the core's cache and reading it.
constexpr double kFetchedByteCost = 0.03;  // Of reading a byte from beyond it.
constexpr double kCachedByteCost = 0.02;

struct Choice {
  Split split;
  double cycles = std::numeric_limits<double>::infinity();
};

class CostModel {
 public:
  explicit CostModel(const StageGraph& graph)
      : graph_(graph), cache_(static_cast<double>(graph.kernels.machine.cache_bytes)) {}

  Choice best_split(std::span<const Stage> chain) const {
    const Plane& output = graph_.planes[chain.back().output];
    const RoutineTraits& last = chain.back().routine->traits;
    Choice best = by_pixels(chain, 1);
    // A step lasts as long as its slowest core. With several tasks for each thread, fast cores take
    // over what slow ones have not begun, and wait only for their last.
    const double slowest = graph_.kernels.machine.slowest_core;
    const int all = graph_.plan.threads();
    const auto consider = [&](Choice other) {
      if (other.split.tasks > 1)
        other.cycles *= static_cast<double>(divide_up(other.split.tasks, all)) + slowest - 1;
      if (other.cycles < best.cycles) best = other;
    };
    for (int most = slowest > 1 && all > 1 ? 4 * all : all; most > 1 && !last.may_throw;
         most /= 2) {
      const auto tasks = [&](int64_t size, int64_t granule) {
        return static_cast<int>(std::min<int64_t>(most, divide_up(size, granule)));
      };
      consider(by_pixels(chain, tasks(output.pixels, last.pixel_granule)));
      if (chain.size() == 1 && last.column_granule > 0) {
        consider(by_columns(chain[0], tasks(output.channels, last.column_granule)));
      }
    }
    return best;
  }

 private:
  double output_cost(const Stage& stage, int tasks) const {
    const double bytes = static_cast<double>(graph_.planes[stage.output].bytes()) / tasks;
    const double spilled = std::clamp(2 * bytes / cache_ - 0.25, 0.0, 1.0);
    return bytes * spilled * kSpilledByteCost +
           (tasks > 1 ? graph_.kernels.machine.hand_out_cycles : 0);
  }

  // Each task reads all of the input, most of it from other cores, but only its own weights.
  Choice by_columns(const Stage& stage, int tasks) const {
    const Plane& output = graph_.planes[stage.output];
    const RoutineTraits& traits = stage.routine->traits;
    const double share =
        static_cast<double>(share_of(output.channels, traits.column_granule, 0, tasks).size()) /
        static_cast<double>(output.channels);
    const auto weights = static_cast<double>(traits.weight_bytes);
    const auto crossing =
        static_cast<double>(graph_.planes[stage.inputs[0]].bytes() + output.bytes());
    return {{tasks, true, output.pixels},
            share * (graph_.cycles(stage) + weights * kFetchedByteCost) +
                crossing * kFetchedByteCost / 2 + kCommandCost + output_cost(stage, tasks)};
  }

  // What the planes inside the chain hold for a band of its output.
  double inner_bytes(std::span<const Stage> chain, Range pixels) const {
    const std::vector<Range> work = work_for(graph_, chain, pixels);
    double bytes = 0;
    for (size_t i = 0; i + 1 < chain.size(); ++i) {
      const int64_t count = std::max<int64_t>(work[i].size(), 0);
      bytes += static_cast<double>(count * graph_.planes[chain[i].output].pixel_bytes());
    }
    return bytes;
  }

  Choice by_pixels(std::span<const Stage> chain, int tasks) const {
    const Plane& output = graph_.planes[chain.back().output];
    const int64_t granule = chain.back().routine->traits.pixel_granule;
    const Range share = share_of(output.pixels, granule, (tasks - 1) / 2, tasks);
    const std::vector<Range> work = work_for(graph_, chain, share);
    double cycles = output_cost(chain.back(), tasks);
    double weights = 0;
    int64_t row = granule;  // Bands of whole image rows give every stage even work.
    for (size_t i = 0; i < chain.size(); ++i) {
      const Plane& plane = graph_.planes[chain[i].output];
      const RoutineTraits& traits = chain[i].routine->traits;
      const auto pixels = static_cast<double>(std::max<int64_t>(work[i].size(), 0));
      cycles += graph_.cycles(chain[i]) * pixels / static_cast<double>(plane.pixels);
      weights += static_cast<double>(traits.weight_bytes);
      if (plane.pixels == output.pixels && traits.pixel_granule % granule == 0) {
        row = std::max(row, traits.pixel_granule);
      }
    }
    cycles += weights * kFetchedByteCost;
    const auto stages = static_cast<double>(chain.size());
    if (chain.size() == 1) return {{tasks, false, output.pixels}, cycles + kCommandCost};

    const double whole_bytes = inner_bytes(chain, share);
    for (int64_t bands = 1;; bands += std::max<int64_t>(1, bands / 2)) {
      const int64_t size = round_up(divide_up(share.size(), bands), row);
      const int64_t begin = share.begin + (share.size() - size) / 2 / row * row;
      const double bytes = bands == 1
                               ? whole_bytes
                               : inner_bytes(chain, {std::max<int64_t>(begin, 0), begin + size});
      const auto count = static_cast<double>(divide_up(share.size(), size));
      const bool fits = bytes + (count > 1 ? weights : 0) <= cache_ * 0.55;
      // Whatever the bands have in common slides, and the weights are read again for each.
      const double repeated = std::max(0.0, bytes * count - whole_bytes) + weights * (count - 1);
      const double total = cycles + count * stages * kCommandCost + repeated * kCachedByteCost;
      if (fits) return {{tasks, false, size}, total};
      if (size <= std::max(row, kSmallestBand)) return {};
    }
  }

  const StageGraph& graph_;
  double cache_;
};

// A run can end between two commands, so none should last more than a fraction of a second.
Split interruptible(const StageGraph& graph, std::span<const Stage> chain, Split split) {
  constexpr double kMostCycles = 5e8;
  const RoutineTraits& last = chain.back().routine->traits;
  double cycles = 0;
  for (const Stage& stage : chain) cycles += graph.cycles(stage);
  if (split.by_columns) cycles /= split.tasks;
  if (cycles <= kMostCycles || !last.banded || last.may_throw || last.keeps_state) return split;
  const auto pixels = static_cast<double>(graph.planes[chain.back().output].pixels);
  const auto band = 1 + static_cast<int64_t>(pixels * kMostCycles / cycles);
  split.band = std::min(split.band, round_up(band, last.pixel_granule));
  return split;
}

}  // namespace

void add_chains(StageGraph& graph) {
  // The conversion of an empty operand has no work to divide.
  std::erase_if(graph.stages, [&](const Stage& stage) {
    return graph.planes[stage.output].bytes() == 0 && !stage.routine->traits.keeps_state;
  });
  const std::span<Stage> stages = graph.stages;
  std::vector<size_t> last_reader(graph.planes.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    for (const PlaneId input : stages[i].inputs) last_reader[input] = i;
  }
  const auto chains = [](const Stage& stage) {
    return stage.routine->traits.banded && !stage.routine->traits.may_throw;
  };

  // The cheapest way to run the stages from each one on.
  struct Way {
    size_t length = 0;
    Choice choice{{}, 0};
  };
  const size_t longest = is_on(Lever::chains) ? kLongestChain : 1;
  const CostModel model(graph);
  std::vector<Way> ways(stages.size() + 1);
  for (size_t first = stages.size(); first-- > 0;) {
    size_t must_reach = first;
    for (size_t last = first; last < std::min(stages.size(), first + longest); ++last) {
      if (last > first && !chains(stages[last])) break;
      if (last >= must_reach) {
        Choice choice = model.best_split(stages.subspan(first, last - first + 1));
        choice.cycles += ways[last + 1].choice.cycles;
        if (last == first || choice.cycles < ways[first].choice.cycles) {
          ways[first] = {last - first + 1, choice};
        }
      }
      if (!chains(stages[last]) || graph.planes[stages[last].output].buffer >= 0) break;
      must_reach = std::max(must_reach, last_reader[stages[last].output]);
    }
  }
  for (size_t first = 0; first < stages.size(); first += ways[first].length) {
    const std::span chain = stages.subspan(first, ways[first].length);
    add_chain_step(graph, chain, interruptible(graph, chain, ways[first].choice.split));
  }
}

}  // namespace veery::cpu
