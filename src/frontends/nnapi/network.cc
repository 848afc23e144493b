#include "frontends/nnapi/network.h"

#include <queue>

#include "frontends/nnapi/lowering.h"
#include "frontends/nnapi/signature.h"

namespace veery::nnapi {
namespace {

using Role = Operand::Role;

constexpr int kMaxHeight = 64;

bool is_computed(const Operand& operand) {
  return operand.role == Role::temporary || operand.role == Role::output;
}

// For each operand, the operations that read it, if one writes it.
std::vector<std::vector<int>> readers_of(const Network& network) {
  std::vector<int> writers(network.operands.size());
  std::vector<std::vector<int>> readers(network.operands.size());
  for (int index = 0; index < std::ssize(network.operations); ++index) {
    for (const uint32_t output : network.operations[index].outputs) ++writers[output];
    for (const uint32_t input : network.operations[index].inputs) readers[input].push_back(index);
  }
  for (size_t index = 0; index < writers.size(); ++index) {
    const int expected = is_computed(network.operands[index]) ? 1 : 0;
    require(writers[index] == expected, "operand {} is written by {} operations instead of {}",
            index, writers[index], expected);
    if (expected == 0) readers[index].clear();
  }
  return readers;
}

// The order in which they were added, as far as their operands allow.
std::vector<int> running_order(const Network& network) {
  const std::vector<std::vector<int>> readers = readers_of(network);
  std::vector<int> awaited(network.operations.size());
  for (const std::vector<int>& list : readers) {
    for (const int reader : list) ++awaited[reader];
  }
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int index = 0; index < std::ssize(awaited); ++index) {
    if (awaited[index] == 0) ready.push(index);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const uint32_t output : network.operations[order.back()].outputs) {
      for (const int reader : readers[output]) {
        if (--awaited[reader] == 0) ready.push(reader);
      }
    }
  }
  require(order.size() == awaited.size(), "the operations form a cycle");
  return order;
}

void check_operation(const Network& network, const Operation& operation) {
  const Rule& rule = find_rule(operation.code);
  in_context([&] { return rule.name; },
             [&] {
               check_signature(rule.signature, network, operation);
               if (rule.check != nullptr) rule.check(network, operation);
             });
}

}  // namespace

void Network::add(Operation operation) {
  for (const auto* list : {&operation.inputs, &operation.outputs}) {
    for (const uint32_t index : *list) {
      require(index < operands.size(), "operand {} does not exist", index);
    }
  }
  check_operation(*this, operation);
  operations.push_back(std::move(operation));
}

void Network::finish() {
  require(!inputs.empty() && !outputs.empty(), "a model needs an input and an output");
  const auto has_role = [&](Role role) {
    return [this, role](uint32_t index) { return operands[index].role == role; };
  };
  require(std::ranges::all_of(inputs, has_role(Role::input)) &&
              std::ranges::all_of(outputs, has_role(Role::output)),
          "an input or output of the model was given a value");
  for (size_t index = 0; index < operands.size(); ++index) {
    const Operand& operand = operands[index];
    in_context([&] { return fmt::format("operand {}", index); },
               [&] {
                 if (operand.type == Type::per_channel_tensor) check_channel_scales(operand);
                 require(operand.type != Type::network || operand.role == Role::network,
                         "it needs a model as its value");
               });
    if (operand.network) height = std::max(height, operand.network->height + 1);
  }
  require(height <= kMaxHeight, "models refer to each other over {} deep", kMaxHeight);
  // Scales and models may have been set since each was added.
  for (const Operation& operation : operations) check_operation(*this, operation);
  order = running_order(*this);
}

}  // namespace veery::nnapi
