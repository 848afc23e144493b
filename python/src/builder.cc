// Binds GraphBuilder with plain arguments; veery/builder.py is what users call.
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "custom.h"
#include "veery/error.h"
#include "veery/graph_builder.h"

namespace veery::python {
namespace {

using Value = GraphBuilder::Value;
using Dimensions = std::vector<int64_t>;
using Outputs = std::vector<std::pair<TensorType, Dimensions>>;

void construct_type(TensorType* self, const std::string& name, std::vector<float> scales,
                    std::vector<int32_t> zero_points, int axis, int block_size) {
  for (auto i = 0; i <= static_cast<int>(DType::resource); ++i) {
    if (name_of(static_cast<DType>(i)) != name) continue;
    new (self) TensorType{static_cast<DType>(i),
                          {std::move(scales), std::move(zero_points), axis, block_size}};
    return;
  }
  throw Error(ErrorKind::invalid_argument, "there is no element type '" + name + "'");
}

std::vector<TensorInfo> described(const Outputs& outputs) {
  std::vector<TensorInfo> infos;
  for (const auto& [type, shape] : outputs) infos.push_back({.type = type, .shape = Shape(shape)});
  return infos;
}

GraphBuilder::Values apply(
    GraphBuilder& self, std::string_view operation, const GraphBuilder::Inputs& inputs,
    const std::map<std::string, std::variant<std::string, std::vector<double>>>& given,
    const std::vector<TensorType>& types, bool one_output) {
  Attributes attributes;
  for (const auto& [name, value] : given) {
    attributes.emplace(name, std::visit([](const auto& held) { return Attribute(held); }, value));
  }
  if (!one_output) return self.apply_all(operation, inputs, attributes, types);
  return {self.apply(operation, inputs, attributes,
                     types.empty() ? std::nullopt : std::optional(types[0]))};
}

GraphBuilder::Values add_foreign(GraphBuilder& self, const std::string& name,
                                 const GraphBuilder::Inputs& inputs, const Outputs& outputs,
                                 const nb::bytes& options,
                                 const std::optional<nb::callable>& function) {
  const std::span bytes(static_cast<const std::byte*>(options.data()), options.size());
  if (!function) return self.stand_in(name, inputs, described(outputs), bytes);
  return self.custom(name, inputs, described(outputs), custom_operator(*function), bytes);
}

}  // namespace

void bind_builder(nb::module_& module) {
  using namespace nb::literals;
  const nb::class_<Value> handle(module, "Handle");
  nb::class_<TensorType>(module, "TensorType")
      .def("__init__", &construct_type, "name"_a, "scales"_a, "zero_points"_a, "axis"_a,
           "block_size"_a);
  nb::class_<BuiltOperator>(module, "BuiltOperator",
                            "One call of a builder, as hints and placements know it.")
      .def_ro("subgraph", &BuiltOperator::subgraph)
      .def_ro("index", &BuiltOperator::index)
      .def_ro("name", &BuiltOperator::name)
      .def_ro("primitives", &BuiltOperator::primitives);

  nb::class_<GraphBuilder>(module, "Builder")
      .def(nb::init<>())
      .def_static("operations", &GraphBuilder::operations)
      .def("input", [](GraphBuilder& self, const std::string& name, const TensorType& type,
                       const Dimensions& shape) { return self.input(name, type, Shape(shape)); })
      .def("constant",
           [](GraphBuilder& self, const nb::object& array, const TensorType& type, bool real) {
             const TensorInfo given{.name = "data", .type = real ? TensorType{} : type};
             const InputArray data(array, given, "a constant's");
             const TensorView& view = data.view();
             return real ? self.constant(type, view.shape, real_values(view)) : self.constant(view);
           })
      .def("variable",
           [](GraphBuilder& self, const nb::object& array, const TensorType& type) {
             const TensorInfo given{.name = "data", .type = type};
             return self.variable(InputArray(array, given, "a variable's").view());
           })
      .def("apply", &apply)
      .def("foreign", &add_foreign, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("while_loop", &GraphBuilder::while_loop)
      .def("branch", &GraphBuilder::branch)
      .def("call", &GraphBuilder::call)
      .def("info", &GraphBuilder::info)
      .def("has_shape",
           [](const GraphBuilder& self, Value value) { return self.shape_of(value).has_value(); })
      .def("operator_of", &GraphBuilder::operator_of)
      .def("operators", &GraphBuilder::operators)
      .def("build", &GraphBuilder::build);
}

}  // namespace veery::python
