// A module under construction. It checks each node as it is added, and groups nodes into the source
// operators that the user knows.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "graph/graph.h"

namespace veery::builder {

using Ids = std::vector<ValueId>;
using Types = std::vector<TensorType>;

// What is known of a value beyond its type, at the inputs' declared shapes.
struct Facts {
  bool has_shape = true;
  std::optional<TensorType> held{};  // By the variable that it names.
  std::optional<Tensor> data{};      // Of a few integers that follow from shapes.
  int origin = -1;
};

struct Scope {
  Graph graph{};
  std::vector<Facts> facts{};
  uint64_t id = 0;  // Unique in the process.
};

class Draft {
 public:
  Draft();

  // Ids are of the innermost scope: the main graph, or the subgraph being defined.
  Scope& scope() { return scopes_[current_]; }
  const std::vector<Scope>& scopes() const { return scopes_; }
  void require_outermost(std::string_view action) const;
  TensorType type(ValueId id) { return scope().graph.values[id].type; }
  std::optional<Shape> shape(ValueId id);
  std::optional<Tensor> known_data(ValueId id);  // Only of a small value.

  ValueId add_value(TensorType type, const Shape& shape, Facts facts = {});
  ValueId constant(const TensorView& data);
  ValueId reals(TensorType type, const Shape& shape, std::span<const float> values);
  ValueId integers(std::vector<int64_t> values, std::optional<Shape> shape = {});
  ValueId handle(int slot, std::optional<TensorType> held = {});

  int new_slot() { return state_count_++; }
  int named_slot(const std::string& name);

  // The nodes that `define` adds are one operator. If it throws, all it did is undone.
  Ids add_operator(std::string_view name, const std::function<Ids()>& define);
  Ids add_node(Op op, Ids inputs, const Types& types);
  // With one output, by default of its first input's type.
  ValueId compute(Op op, const Ids& inputs, const std::optional<TensorType>& result = {});
  // Says what is known of an output whose node could not tell.
  void declare(ValueId id, const std::optional<Shape>& shape);

  // Returns the index of a new graph whose inputs are like `arguments`.
  int add_subgraph(const Ids& arguments, bool keep_shapes,
                   const std::function<Ids(const Ids&)>& define);

  Module module() const;

 private:
  ValueId add_constant(const TensorView& data, Facts facts);
  void infer(const Node& node, std::span<TensorView> results, std::span<Facts> facts);

  std::vector<Scope> scopes_;  // By the index of their graph.
  size_t current_ = 0;
  int state_count_ = 0;
  std::map<std::string, int> named_slots_;
};

// Throws unless a user's tensor can have this type.
void check_type(const TensorType& type);

}  // namespace veery::builder
