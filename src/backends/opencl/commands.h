// What a run of nodes becomes for one set of shapes: copies and kernel launches, in order. Until
// add_steps lays the arena out, the offset of an Access to it is the number of a block.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "backends/opencl/device.h"
#include "backends/opencl/kernels/arguments.h"
#include "runtime/plan_builder.h"

namespace veery::opencl {

struct Copy {
  BufferId host;
  Access device;
  size_t bytes;
  bool to_device;
};

struct Launch {
  Kernel kernel;
  Job job;
  std::vector<std::byte> arguments;
  std::shared_ptr<const Memory> weights{};  // What kWeights stands for.
  std::vector<Operation> operations{};
};

struct Command {
  std::variant<Copy, Launch> action;
  StepInfo info;
};

struct CommandList {
  std::vector<Command> commands;
  std::vector<size_t> block_bytes;
  std::vector<std::byte> constants;

  // Returns their offset.
  unsigned add_constants(std::span<const std::byte> bytes);
};

// Gives blocks that are never alive together the same memory, and adds a step for each command.
// The steps only queue their commands; the last one waits for them all.
void add_steps(PlanBuilder& builder, const std::shared_ptr<Device>& device, CommandList list);

}  // namespace veery::opencl
