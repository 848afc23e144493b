#include "backends/opencl/commands.h"

#include <climits>

#include "backends/opencl/queue.h"
#include "graph/types.h"
#include "runtime/arena.h"

namespace veery::opencl {
namespace {

template <class Visit>
void for_each_block(Command& command, const Visit& visit) {
  const auto visit_block = [&](Access& access) {
    if (access.space == kArena) visit(access.offset);
  };
  if (auto* copy = std::get_if<Copy>(&command.action)) return visit_block(copy->device);
  auto& launch = std::get<Launch>(command.action);
  Job& job = launch.job;
  for (Access* access : {&job.input, &job.weights, &job.bias, &job.ranges, &job.output}) {
    visit_block(*access);
  }
  for (Operation& operation : launch.operations) visit_block(operation.operand);
}

// Returns the arena's size.
size_t lay_out(CommandList& list) {
  std::vector<Lifetime> lifetimes(list.block_bytes.size(), {.first_step = INT_MAX});
  for (int step = 0; step < std::ssize(list.commands); ++step) {
    for_each_block(list.commands[step], [&](unsigned block) {
      Lifetime& life = lifetimes[block];
      life = {list.block_bytes[block], std::min(life.first_step, step), step};
    });
  }
  const ArenaLayout layout = lay_out_arena(lifetimes);
  for (Command& command : list.commands) {
    for_each_block(command, [&](unsigned& block) { block = layout.offsets[block]; });
    if (auto* launch = std::get_if<Launch>(&command.action)) {
      launch->job.operations = list.add_constants(std::as_bytes(std::span(launch->operations)));
      launch->job.operation_count = static_cast<int>(launch->operations.size());
    }
  }
  return layout.bytes;
}

class CommandStep final : public Step {
 public:
  CommandStep(std::shared_ptr<const DevicePlan> plan, size_t index, int state)
      : plan_(std::move(plan)), index_(index), state_(state) {}

  void run(const RunContext& context) const override {
    std::any& state = context.states[state_];
    try {
      if (!state.has_value()) state = std::make_shared<Queue>(plan_);
      Queue& queue = *std::any_cast<std::shared_ptr<Queue>&>(state);
      queue.add(index_, context);
      if (context.profiling || index_ + 1 == plan_->commands.size()) queue.wait();
    } catch (...) {
      state.reset();  // Lets what was queued finish. The next run starts with a new queue.
      throw;
    }
  }

 private:
  std::shared_ptr<const DevicePlan> plan_;
  size_t index_;
  int state_;
};

}  // namespace

unsigned CommandList::add_constants(std::span<const std::byte> bytes) {
  const auto offset = static_cast<size_t>(round_up(std::ssize(constants), Buffer::kAlignment));
  constants.resize(offset + bytes.size());
  std::ranges::copy(bytes, constants.data() + offset);
  return offset;
}

void add_steps(PlanBuilder& builder, const std::shared_ptr<Device>& device, CommandList list) {
  const size_t arena_bytes = lay_out(list);
  const auto plan = std::make_shared<const DevicePlan>(DevicePlan{
      device, device->read_only_copy(list.constants), arena_bytes, std::move(list.commands)});
  const int state = builder.add_session_state();
  for (size_t i = 0; i < plan->commands.size(); ++i) {
    // A copy uses its host buffer after its step, until the wait. But only later copies of the
    // same queue can reuse that memory meanwhile, and the queue keeps their order.
    const auto* copy = std::get_if<Copy>(&plan->commands[i].action);
    builder.add(std::make_unique<CommandStep>(plan, i, state),
                copy != nullptr ? std::span(&copy->host, 1) : std::span<const BufferId>(),
                plan->commands[i].info);
  }
}

}  // namespace veery::opencl
