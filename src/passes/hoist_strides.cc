#include <algorithm>

#include "graph/levers.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "passes/passes.h"
#include "passes/plain_conv.h"

namespace veery {
namespace {

using Strides = std::array<int, 2>;
constexpr Strides kUnread{0, 0};
constexpr Strides kEveryPixel{1, 1};

Strides strides_of(const ops::Conv& conv) { return {conv.window[0].stride, conv.window[1].stride}; }

bool is_pointwise(const Graph& graph, const Node& node, const ops::Conv& conv) {
  const auto unpadded = [](const ops::WindowAxis& axis) {
    return axis.before == 0 && axis.after == 0;
  };
  return graph.values[node.inputs[1]].shape.product(1, 3) == 1 &&
         std::ranges::all_of(conv.window, unpadded);
}

class Hoister {
 public:
  explicit Hoister(Graph& graph)
      : graph_(graph), wanted_(graph.values.size(), kUnread), thinned_(graph.values.size()) {}

  // Backwards: which values are read only at a stride, and can be computed only there.
  void find() {
    for (const ValueId id : graph_.outputs) wanted_[id] = kEveryPixel;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const ops::Conv* conv = plain_conv(graph_, *node);
      const bool can_thin =
          conv != nullptr ? strides_of(*conv) == kEveryPixel : is_elementwise(*node);
      const Strides own = can_thin ? wanted_[node->outputs[0]] : kEveryPixel;
      if (own != kUnread && own != kEveryPixel) thinned_[node->outputs[0]] = true;
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        if (node->inputs[i] == kNoValue) continue;
        Strides read = own == kUnread ? kEveryPixel : own;
        if (conv != nullptr) {
          if (!can_thin) read = strides_of(*conv);
          if (i > 0 || !is_pointwise(graph_, *node, *conv)) read = kEveryPixel;
        }
        Strides& wanted = wanted_[node->inputs[i]];
        wanted = wanted == kUnread || wanted == read ? read : kEveryPixel;
      }
    }
  }

  void rewrite() {
    std::vector<ValueId> renamed(thinned_.size());
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const bool thins = !node.outputs.empty() && is_thinned(node.outputs[0]);
      const ops::Conv* conv = plain_conv(graph_, node);
      if (conv != nullptr && is_thinned(node.inputs[0])) {
        node.op = with_strides(*conv, node, kEveryPixel);
      } else if (conv != nullptr && thins) {
        node.op = with_strides(*conv, node, wanted_[node.outputs[0]]);
      } else if (thins) {
        for (ValueId& input : node.inputs)
          input = thin(input, wanted_[node.outputs[0]], node.origin);
      }
      for (ValueId& input : node.inputs) {
        if (input != kNoValue && is_thinned(input)) input = renamed[input];
      }
      if (thins) {
        Shape shape = graph_.values[node.outputs[0]].shape;
        for (int axis = 1; axis < 3 && shape.rank() == 4; ++axis) {
          shape[axis] = divide_up(shape[axis], wanted_[node.outputs[0]][axis - 1]);
        }
        // It is not the source's tensor any more, which a user may ask for.
        ValueId& output = node.outputs[0];
        output = renamed[output] = graph_.add_value(TensorType(graph_.values[output].type), shape);
      }
      graph_.nodes.push_back(std::move(node));
    }
  }

 private:
  bool is_thinned(ValueId id) const { return id < std::ssize(thinned_) && thinned_[id]; }

  bool is_uniform(ValueId id) const {
    const Shape& shape = graph_.values[id].shape;
    return graph_.is_constant(id) && shape.product(0, shape.rank() - 1) == 1;
  }

  bool is_elementwise(const Node& node) const {
    const auto is_image = [&](ValueId id) {
      const Value& value = graph_.values[id];
      return is_uniform(id) ||
             (value.shape.rank() == 4 && value.type.quantization.scales.size() <= 1);
    };
    return (node.op.as<ops::Unary>() != nullptr || node.op.as<ops::Binary>() != nullptr) &&
           std::ranges::all_of(node.inputs, is_image) && is_image(node.outputs[0]);
  }

  // The padding of `same` depends on the stride, so it is first made explicit.
  ops::Conv with_strides(ops::Conv conv, const Node& node, Strides strides) const {
    for (int axis = 0; axis < 2; ++axis) {
      ops::WindowAxis& window = conv.window[axis];
      const int64_t total = (graph_.values[node.inputs[1]].shape[axis + 1] - 1) * window.dilation;
      if (window.padding == ops::Padding::same) {
        window.before = static_cast<int>(std::min<int64_t>(total / 2, INT32_MAX));
        window.after = static_cast<int>(std::min<int64_t>(total - total / 2, INT32_MAX));
      }
      window.padding = ops::Padding::given;
      window.stride = strides[axis];
    }
    return conv;
  }

  ValueId thin(ValueId id, Strides strides, int origin) {
    if (is_thinned(id) || is_uniform(id)) return id;
    const auto constant = [&](const std::array<int32_t, 4>& values) {
      return graph_.add_value({DType::int32}, {4},
                              Constant::copy_of(std::as_bytes(std::span(values))));
    };
    const ValueId zeros = constant({});
    const ValueId steps = constant({1, strides[0], strides[1], 1});
    const ValueId result = graph_.add_value(TensorType(graph_.values[id].type));
    graph_.nodes.push_back({ops::StridedSlice{.begin_mask = 15, .end_mask = 15},
                            {id, zeros, zeros, steps},
                            {result},
                            origin});
    return result;
  }

  Graph& graph_;
  std::vector<Strides> wanted_;
  std::vector<bool> thinned_;
};

}  // namespace

void hoist_strides(Graph& graph, const PassOptions& options) {
  if (options.keep_source_values || !is_on(Lever::strides)) return;
  Hoister hoister(graph);
  hoister.find();
  hoister.rewrite();
}

}  // namespace veery
