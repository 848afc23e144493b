// Rules for the StableHLO operators that compute, and for TFLite's own REDUCE_WINDOW.
#include <optional>

#include "frontends/tflite/lowering.h"
#include "graph/types.h"
#include "ops/elementwise.h"
#include "ops/rearrange.h"
#include "ops/windows.h"

namespace veery::tflite {
namespace {

using ops::Binary;
using ops::Combiner;
using B = Binary::Kind;
using Axes = std::vector<int64_t>;

// These also take booleans and uint64, which Binary's arithmetic does not.
template <B kKind>
void elementwise(Lowering& op) {
  const DType dtype = op.type(op.output()).dtype;
  if (dtype == DType::boolean) {
    return op.emit(Binary{kKind == B::add || kKind == B::max ? B::logical_or : B::logical_and});
  }
  if (dtype != DType::uint64) return op.emit(Binary{kKind});
  // As int64, all but the order is the same, and flipping the top bit mends that.
  const TensorType type{DType::int64};
  const auto ordered = [&](ValueId id) {
    if (kKind != B::min && kKind != B::max) return id;
    return op.compute(Binary{B::bitwise_xor}, {id, op.stored_scalar(id, -0x1p63)}, type);
  };
  Lowering::Inputs inputs;
  for (size_t i = 0; i < op.inputs().size(); ++i) {
    require(op.type(op.input(i)).dtype == dtype, "input {} differs from the output in type", i);
    inputs.push_back(ordered(op.compute(ops::Cast{}, {op.input(i)}, type)));
  }
  op.emit(ops::Cast{}, {ordered(op.compute(Binary{kKind}, inputs, type))});
}

// An attribute with `per_axis` entries for each axis.
Axes axes_of(const flatbuffers::Vector<int64_t>* list, int per_axis = 1) {
  require(count(list) <= per_axis * Shape::kMaxRank, "an attribute has {} entries", count(list));
  return numbers(list);
}

ValueId constant(Lowering& op, const Axes& values) {
  return op.graph().add_value({DType::int64}, {std::ssize(values)},
                              Constant::copy_of(std::as_bytes(std::span(values))));
}

std::optional<Combiner> combiner_of(Code code, bool on_booleans) {
  using enum schema::BuiltinOperator;
  if (code == ADD || code == STABLEHLO_ADD) return Combiner::sum;
  if (code == MUL || code == STABLEHLO_MULTIPLY) return Combiner::product;
  if (code == MAXIMUM || code == STABLEHLO_MAXIMUM) return Combiner::max;
  if (code == MINIMUM || code == STABLEHLO_MINIMUM) return Combiner::min;
  if (on_booleans && (code == LOGICAL_AND || code == STABLEHLO_AND)) return Combiner::min;
  if (on_booleans && (code == LOGICAL_OR || code == STABLEHLO_OR)) return Combiner::max;
  return std::nullopt;
}

// What a subgraph from (so far, next) to one value does. It is recognized, and never run.
Combiner region_combiner(const Lowering& op, int index) {
  const schema::Model& model = *op.scope().model;
  const Graph& region = op.scope().subgraph(index);
  const auto* operators = entry(model.subgraphs(), index, "subgraph").operators();
  std::optional<Combiner> combiner;
  if (region.inputs.size() == 2 && count(operators) == 0) {
    if (region.outputs == std::vector{region.inputs[1]}) combiner = Combiner::replace;
  } else if (region.inputs.size() == 2 && count(operators) == 1) {
    const schema::Operator& only = *operators->Get(0);
    constexpr auto kNone = schema::ActivationFunctionType::NONE;
    if (std::ranges::is_permutation(numbers(only.inputs()), region.inputs) &&
        numbers(only.outputs()) == region.outputs &&
        or_defaults(only.builtin_options_as_AddOptions()).fused_activation_function() == kNone &&
        or_defaults(only.builtin_options_as_MulOptions()).fused_activation_function() == kNone) {
      combiner =
          combiner_of(code_of(entry(model.operator_codes(), only.opcode_index(), "operator code")),
                      op.type(op.output()).dtype == DType::boolean);
    }
  }
  if (combiner) return *combiner;
  fail(ErrorKind::unsupported,
       "subgraph {} must give its second input, or the sum, product, maximum or minimum of its two",
       index);
}

void gather(Lowering& op) {
  const auto& options = op.later_options<schema::StablehloGatherOptions>();
  op.emit(
      ops::GatherWindows{{axes_of(options.offset_dims()), axes_of(options.collapsed_slice_dims()),
                          axes_of(options.start_index_map()), options.index_vector_dim()},
                         Shape(axes_of(options.slice_sizes()))});
}

void scatter(Lowering& op) {
  const auto& options = op.later_options<schema::StablehloScatterOptions>();
  op.emit(ops::ScatterWindows{
      {axes_of(options.update_window_dims()), axes_of(options.inserted_window_dims()),
       axes_of(options.scatter_dims_to_operand_dims()), options.index_vector_dim()},
      region_combiner(op, options.update_computation_subgraph_index())});
}

// Dilate's inputs, where the operator's second input fills the gaps.
Lowering::Inputs dilation_inputs(Lowering& op, const Axes& steps, const Axes& paddings) {
  return {op.relabelled(op.input(0), op.output()), constant(op, steps),
          op.relabelled(op.input(1), op.output()), constant(op, paddings)};
}

void pad(Lowering& op) {
  const auto& options = op.later_options<schema::StablehloPadOptions>();
  const Axes before = axes_of(options.edge_padding_low());
  const Axes after = axes_of(options.edge_padding_high());
  Axes steps = axes_of(options.interior_padding());
  require(before.size() == steps.size() && after.size() == steps.size(),
          "its three paddings differ in length");
  Axes paddings;
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    require(steps[axis] >= 0 && steps[axis] < kMaxDimension, "the interior padding is {}",
            steps[axis]);
    ++steps[axis];
    paddings.push_back(before[axis]);
    paddings.push_back(after[axis]);
  }
  op.emit(ops::Dilate{}, dilation_inputs(op, steps, paddings));
}

void padded_reduce_window(Lowering& op) {
  const auto& options = op.later_options<schema::StablehloReduceWindowOptions>();
  const Axes sizes = axes_of(options.window_dimensions());
  const auto or_all = [&](const flatbuffers::Vector<int64_t>* list, int64_t value, int per_axis) {
    return count(list) > 0 ? axes_of(list, per_axis) : Axes(sizes.size() * per_axis, value);
  };
  const Lowering::Inputs inputs =
      dilation_inputs(op, or_all(options.base_dilations(), 1, 1), or_all(options.padding(), 0, 2));
  op.emit(ops::ReduceWindow{region_combiner(op, options.body_subgraph_index())},
          {op.compute(ops::Dilate{}, inputs, op.type(op.output())), op.input(1),
           constant(op, sizes), constant(op, or_all(options.window_strides(), 1, 1)),
           constant(op, or_all(options.window_dilations(), 1, 1))});
}

void reduce_window(Lowering& op) {
  using enum schema::ReduceWindowFunction;
  const auto function = op.later_options<schema::ReduceWindowOptions>().reduce_function();
  require(function >= ADD && function <= ANY, "reduction {} does not exist",
          static_cast<int>(function));
  require_supported(function < ALL || op.type(op.output()).dtype == DType::boolean,
                    "ALL and ANY take booleans");
  // From ADD on: ADD, MUL, MINIMUM, MAXIMUM, ALL, ANY.
  constexpr std::array kCombiners{Combiner::sum, Combiner::product, Combiner::min,
                                  Combiner::max, Combiner::min,     Combiner::max};
  op.emit(ops::ReduceWindow{kCombiners[static_cast<int>(function) - static_cast<int>(ADD)]});
}

}  // namespace

std::vector<Rule> stablehlo_rules() {
  using enum schema::BuiltinOperator;
  return {
      {REDUCE_WINDOW, reduce_window},
      {STABLEHLO_ADD, elementwise<B::add>},
      {STABLEHLO_AND, elementwise<B::bitwise_and>},
      {STABLEHLO_GATHER, gather},
      {STABLEHLO_MAXIMUM, elementwise<B::max>},
      {STABLEHLO_MINIMUM, elementwise<B::min>},
      {STABLEHLO_MULTIPLY, elementwise<B::mul>},
      {STABLEHLO_PAD, pad},
      {STABLEHLO_REDUCE_WINDOW, padded_reduce_window},
      {STABLEHLO_SCATTER, scatter},
      {STABLEHLO_SHIFT_LEFT, [](Lowering& op) { op.emit(Binary{B::shift_left}); }},
  };
}

}  // namespace veery::tflite
