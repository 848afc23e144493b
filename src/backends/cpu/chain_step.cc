#include <algorithm>
#include <cstring>

#include "backends/cpu/chain.h"
#include "graph/interruption.h"
#include "graph/types.h"

namespace veery::cpu {
namespace {

constexpr BufferId kScratch = -1;

struct Port {
  BufferId buffer;
  size_t offset;
  ptrdiff_t stride;
  int64_t first;
};

// Before a stage writes past the end of its sliding buffer, what is still needed moves to the
// start.
struct Slide {
  size_t from = 0;
  size_t bytes = 0;
};

struct Command {
  const Stage* stage;
  Range pixels;
  Range columns;
  Slide slide{};
  std::vector<Port> ports{};  // The inputs, then the output.
};

// All decisions are made while planning, so running is a walk through each task's commands.
struct ChainStep final : Step {
  void run(const RunContext& context) const override {
    context.threads.run(static_cast<int>(tasks.size()), [&](int task, int thread) {
      std::byte* own = context.address(scratch) + thread * scratch_per_thread;
      for (const Command& command : tasks[task]) {
        if (thread == 0 ? context.interruption.must_stop() : context.interruption.is_cancelled())
          return;
        run(command, context, own);
      }
    });
  }

  void run(const Command& command, const RunContext& context, std::byte* own) const {
    View* const views = reinterpret_cast<View*>(own);
    View* view = views;
    for (const Port& port : command.ports) {
      std::byte* base = port.buffer == kScratch ? own : context.address(port.buffer);
      *view++ = {base + port.offset, port.stride, port.first};
    }
    const View& output = view[-1];
    if (command.slide.bytes > 0) {
      std::memmove(output.data, output.data + command.slide.from, command.slide.bytes);
    }
    const Stage& stage = *command.stage;
    stage.routine->run({command.pixels, command.columns, views, output, own + routine_scratch,
                        stage.epilogue.data(), stage.epilogue.size(), &context.host});
  }

  std::vector<Stage> stages;
  std::vector<std::vector<Command>> tasks;
  // A thread's scratch holds the views, the running routine's scratch, then the sliding buffers.
  BufferId scratch = -1;
  size_t routine_scratch = 0;
  size_t scratch_per_thread = 0;
};

size_t aligned(size_t bytes) { return round_up(static_cast<int64_t>(bytes), Buffer::kAlignment); }

std::vector<Command> list_commands(StageGraph& graph, std::span<const Stage> chain,
                                   const Split& split, int task) {
  const Plane output = graph.planes[chain.back().output];
  const RoutineTraits& last = chain.back().routine->traits;
  const Range pixels = split.by_columns
                           ? Range{0, output.pixels}
                           : share_of(output.pixels, last.pixel_granule, task, split.tasks);
  std::vector<Command> commands;
  std::vector<int64_t> written;
  for (int64_t begin = pixels.begin; begin < pixels.end; begin += split.band) {
    const std::vector<Range> work =
        work_for(graph, chain, {begin, std::min(pixels.end, begin + split.band)}, written);
    written.resize(chain.size(), -1);
    for (size_t i = 0; i < chain.size(); ++i) {
      if (work[i].empty()) continue;
      const int64_t channels = graph.planes[chain[i].output].channels;
      const Range columns = split.by_columns
                                ? share_of(channels, last.column_granule, task, split.tasks)
                                : Range{0, channels};
      commands.push_back({&chain[i], work[i], columns});
      commands.back().ports.resize(chain[i].inputs.size() + 1);
      written[i] = work[i].end;
    }
  }
  return commands;
}

// Fills in the ports of a plane that exists only inside the chain, and returns its buffer's size.
size_t slide_through(const StageGraph& graph, std::span<Command> commands, PlaneId plane,
                     size_t offset) {
  std::vector<int64_t> still_needed(commands.size());
  int64_t oldest = INT64_MAX;
  int64_t capacity = 0;
  for (size_t c = commands.size(); c-- > 0;) {
    const Stage& stage = *commands[c].stage;
    for (size_t i = 0; i < stage.inputs.size(); ++i) {
      if (stage.inputs[i] != plane) continue;
      const Range read = graph.reads(stage, i, commands[c].pixels);
      if (!read.empty()) oldest = std::min(oldest, read.begin);
    }
    if (stage.output != plane) continue;
    still_needed[c] = std::min(oldest, commands[c].pixels.begin);
    capacity = std::max(capacity, commands[c].pixels.end - still_needed[c]);
  }

  const ptrdiff_t stride = graph.planes[plane].pixel_bytes();
  int64_t first = -1;
  for (size_t c = 0; c < commands.size(); ++c) {
    Command& command = commands[c];
    if (command.stage->output == plane) {
      if (first >= 0 && command.pixels.end - first > capacity) {
        command.slide = {static_cast<size_t>((still_needed[c] - first) * stride),
                         static_cast<size_t>((command.pixels.begin - still_needed[c]) * stride)};
        first = -1;
      }
      if (first < 0) first = still_needed[c];
      command.ports.back() = {kScratch, offset, stride, first};
    }
    for (size_t i = 0; i < command.stage->inputs.size(); ++i) {
      if (command.stage->inputs[i] == plane) command.ports[i] = {kScratch, offset, stride, first};
    }
  }
  return aligned(capacity * stride);
}

std::string describe(std::span<const Stage> chain) {
  std::string text;
  for (const Stage& stage : chain) text.append(text.empty() ? "" : " > ").append(stage.name());
  return text;
}

}  // namespace

Range share_of(int64_t size, int64_t granule, int index, int count) {
  const int64_t granules = divide_up(size, granule);
  const auto edge = [&](int at) {
    return std::min(size, divide_up(granules * at, count) * granule);
  };
  return {edge(index), edge(index + 1)};
}

std::vector<Range> work_for(const StageGraph& graph, std::span<const Stage> chain, Range band,
                            std::span<const int64_t> written) {
  std::vector<Range> work(chain.size(), Range{INT64_MAX, 0});
  work.back() = band;
  for (size_t s = chain.size(); s-- > 0;) {
    if (work[s].empty()) continue;
    const int64_t granule = chain[s].routine->traits.pixel_granule;
    work[s] = {work[s].begin / granule * granule,
               std::min(graph.planes[chain[s].output].pixels, round_up(work[s].end, granule))};
    if (!written.empty() && written[s] >= 0) work[s].begin = written[s];
    if (work[s].empty()) continue;
    for (size_t writer = 0; writer < s; ++writer) {
      for (size_t i = 0; i < chain[s].inputs.size(); ++i) {
        if (chain[s].inputs[i] != chain[writer].output) continue;
        const Range read = graph.reads(chain[s], i, work[s]);
        work[writer] = {std::min(work[writer].begin, read.begin),
                        std::max(work[writer].end, read.end)};
      }
    }
  }
  return work;
}

void add_chain_step(StageGraph& graph, std::span<Stage> chain, const Split& split) {
  auto step = std::make_unique<ChainStep>();
  std::ranges::move(chain, std::back_inserter(step->stages));
  chain = step->stages;
  const std::span inner = chain.first(chain.size() - 1);

  size_t routine_bytes = 0;
  std::vector<const Node*> nodes;
  int64_t multiply_adds = 0;
  for (const Stage& stage : chain) {
    step->routine_scratch =
        std::max(step->routine_scratch, aligned((stage.inputs.size() + 1) * sizeof(View)));
    routine_bytes = std::max(routine_bytes, aligned(stage.routine->traits.scratch_bytes));
    nodes.insert(nodes.end(), stage.nodes.begin(), stage.nodes.end());
    multiply_adds += stage.multiply_adds;
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());

  std::vector<BufferId> buffers;
  for (int task = 0; task < split.tasks; ++task) {
    std::vector<Command>& commands =
        step->tasks.emplace_back(list_commands(graph, chain, split, task));
    for (Command& command : commands) {
      for (size_t i = 0; i < command.ports.size(); ++i) {
        const Stage& stage = *command.stage;
        const PlaneId plane = i < stage.inputs.size() ? stage.inputs[i] : stage.output;
        if (std::ranges::count(inner, plane, &Stage::output) > 0) continue;
        command.ports[i] = {buffers.emplace_back(graph.buffer(plane)), 0, graph.stride(plane), 0};
      }
    }
    size_t bytes = step->routine_scratch + routine_bytes;
    for (const Stage& stage : inner) bytes += slide_through(graph, commands, stage.output, bytes);
    step->scratch_per_thread = std::max(step->scratch_per_thread, bytes + Buffer::kSlack);
  }
  const int threads = split.tasks > 1 ? graph.plan.threads() : 1;
  step->scratch = buffers.emplace_back(graph.plan.temporary(step->scratch_per_thread * threads));
  std::string name = describe(chain);
  graph.plan.add(std::move(step), buffers, {std::move(name), std::move(nodes), multiply_adds});
}

}  // namespace veery::cpu
