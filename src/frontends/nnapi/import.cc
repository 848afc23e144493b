#include "frontends/nnapi/import.h"

#include "frontends/nnapi/lowering.h"
#include "ops/elementwise.h"
#include "ops/stand_in.h"

namespace veery::nnapi {
namespace {

using Role = Operand::Role;

std::shared_ptr<const Constant> constant_of(const Operand& operand) {
  const bool truths = operand.type == Type::boolean_tensor || operand.type == Type::boolean;
  const auto read = [truths, data = operand.data, owner = operand.owner](
                        size_t offset, std::span<std::byte> part) {
    const std::span from = data.subspan(offset, part.size());
    if (truths) return copy_booleans(from, part.data());
    std::ranges::copy(from, part.begin());
  };
  const size_t size = operand.data.size();
  if (size > Constant::kSmallBytes) return Constant::readable(size, read);
  Buffer bytes(size);
  read(0, {bytes.data(), size});
  return Constant::in_memory(std::move(bytes));
}

class GraphImporter {
 public:
  GraphImporter(ModuleScope& module, const Network& network)
      : module_(module), network_(network), scope_{network, module.graphs.emplace_back()} {
    graph_.index = static_cast<int>(module.graphs.size()) - 1;
  }

  Graph& run(std::vector<Outcome>& outcomes) && {
    declare_operands();
    for (const Operation& operation : network_.operations) {
      graph_.operator_names.emplace_back(find_rule(operation.code).name);
    }
    outcomes.resize(network_.operations.size());
    for (const int origin : network_.order) outcomes[origin] = lower(origin);
    return graph_;
  }

 private:
  void declare_operands() {
    for (const Operand& operand : network_.operands) {
      TensorType type = tensor_type(operand);
      const bool outside = graph_.index == 0 && operand.role != Role::temporary;
      if (type.dtype == DType::float16 && operand.role != Role::constant && !outside) {
        type.dtype = DType::float32;
      }
      const ValueId id =
          graph_.add_value(std::move(type), shape_of(operand.dimensions),
                           operand.role == Role::constant ? constant_of(operand) : nullptr);
      graph_.values[id].name = fmt::format("operand {}", id);
      scope_.values.push_back(operand.role == Role::omitted ? kNoValue : id);
    }
    graph_.source_values = static_cast<int>(graph_.values.size());
    for (size_t position = 0; position < network_.inputs.size(); ++position) {
      ValueId& id = scope_.values[network_.inputs[position]];
      if (graph_.index == 0 && module_.notes.assumptions[position].omitted) {
        id = kNoValue;
      } else {
        graph_.inputs.push_back(id);
      }
    }
    graph_.outputs.assign(network_.outputs.begin(), network_.outputs.end());
  }

  // Gives rules a float32 value in place of a float16 one. Returns whether it did.
  bool widen(uint32_t operand) {
    ValueId& id = scope_.values[operand];
    if (id == kNoValue || graph_.values[id].type.dtype != DType::float16) return false;
    id = graph_.add_value({DType::float32}, shape_of(network_.operands[operand].dimensions));
    return true;
  }

  Outcome lower(int origin) {
    const Operation& operation = network_.operations[origin];
    Lowering op(module_, scope_, origin);
    for (const uint32_t input : operation.inputs) {
      if (widen(input)) op.add(ops::Unary{}, {static_cast<ValueId>(input)}, {scope_.values[input]});
    }
    std::vector<uint32_t> narrow = operation.outputs;
    std::erase_if(narrow, [&](uint32_t output) { return !widen(output); });
    const Outcome outcome = apply_rule(op, operation);
    for (const uint32_t output : narrow) {
      op.add(ops::Unary{}, {scope_.values[output]}, {static_cast<ValueId>(output)});
    }
    return outcome;
  }

  bool any_flattened(std::span<const uint32_t> operands) const {
    return std::ranges::any_of(
        operands, [&](uint32_t i) { return is_flattened(network_.operands[i].dimensions); });
  }

  Outcome apply_rule(Lowering& op, const Operation& operation) {
    const Rule& rule = find_rule(operation.code);
    const auto nodes_before = std::ssize(graph_.nodes);
    const auto stand_in = [&](Outcome outcome, const char* reason) {
      graph_.nodes.erase(graph_.nodes.begin() + nodes_before, graph_.nodes.end());
      op.emit(ops::StandIn{reason}, {});
      return outcome;
    };
    try {
      require_supported(rule.takes_flattened ||
                            !(any_flattened(operation.inputs) || any_flattened(operation.outputs)),
                        "it takes at most {} dimensions", Shape::kMaxRank);
      rule.lower(op);
      return Outcome::lowered;
    } catch (const Waiting&) {
      return stand_in(Outcome::waiting, "it depends on what each execution gives");
    } catch (const Error& error) {
      return stand_in(Outcome::refused, error.what());
    }
  }

  ModuleScope& module_;
  const Network& network_;
  GraphScope scope_;
  Graph& graph_ = scope_.graph;
};

}  // namespace

int ModuleScope::subgraph(const Network& network, bool is_body) {
  const std::pair key{&network, is_body};
  if (!subgraphs.contains(key)) {
    std::vector<Outcome> outcomes;
    Graph& graph = GraphImporter(*this, network).run(outcomes);
    if (is_body) {
      graph.outputs.insert(graph.outputs.end(), graph.inputs.begin() + std::ssize(graph.outputs),
                           graph.inputs.end());
    }
    subgraphs[key] = graph.index;
  }
  const Graph& graph = graphs[subgraphs[key]];
  for (const Node& node : graph.nodes) {
    if (node.op.as<ops::StandIn>() != nullptr) {
      fail(ErrorKind::unsupported, "it calls {}", graph.describe(node.origin));
    }
  }
  return graph.index;
}

bool Assumption::holds_for(const Argument& argument) const {
  return omitted == argument.data.empty() && (!dimensions || *dimensions == argument.dimensions) &&
         (!data || std::ranges::equal(*data, argument.data));
}

Module import_network(const Network& network, std::span<const Argument> arguments,
                      ImportNotes& notes) {
  notes.assumptions.assign(network.inputs.size(), {});
  for (size_t i = 0; i < arguments.size(); ++i) {
    notes.assumptions[i].omitted = arguments[i].data.empty();
  }
  ModuleScope scope{arguments, notes, network.relaxed};
  GraphImporter(scope, network).run(notes.outcomes);
  Module module;
  module.state_count = scope.state_count;
  std::ranges::move(scope.graphs, std::back_inserter(module.graphs));
  return module;
}

}  // namespace veery::nnapi
