// Binds the reports of veery/analysis.h. They cross as JSON, so their form is written once.
#include "veery/analysis.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "arrays.h"
#include "bindings.h"
#include "veery/error.h"

namespace veery::python {
namespace {

using Tolerance = std::optional<double>;

std::vector<Tensor> tensors_of(const Model& model, const std::string& signature,
                               const nb::tuple& arrays) {
  const std::vector<TensorInfo> inputs = find_entry(model, signature).inputs;
  const size_t count = arrays.size();
  if (count != 0 && count != inputs.size()) {
    throw Error(ErrorKind::invalid_argument, "got " + std::to_string(count) +
                                                 " inputs, but the model takes " +
                                                 std::to_string(inputs.size()));
  }
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < count; ++i) {
    tensors.emplace_back(InputArray(arrays[i], inputs[i]).view());
  }
  return tensors;
}

std::string explain_json(const Model& model, const Options& options, const nb::tuple& arrays,
                         const std::string& signature) {
  const std::vector<Tensor> inputs = tensors_of(model, signature, arrays);
  const nb::gil_scoped_release release;
  return to_json(explain(model, options, inputs, signature));
}

std::tuple<std::string, std::string, std::string> profile_texts(
    const Model& model, const Options& options, const nb::tuple& arrays, double seconds,
    const std::string& title, const std::string& signature) {
  const std::vector<Tensor> inputs = tensors_of(model, signature, arrays);
  const nb::gil_scoped_release release;
  const Profile report = profile(model, options, inputs, seconds, signature);
  return {to_json(report), to_trace(report), to_html(report, title)};
}

std::string compare_json(const Model& model, const Options& options, const nb::tuple& arrays,
                         nb::handle other, Tolerance tolerance, const std::string& signature) {
  const std::vector<Tensor> inputs = tensors_of(model, signature, arrays);
  const auto against = [&](const auto& side) {
    const nb::gil_scoped_release release;
    return to_json(compare(model, options, inputs, side, tolerance, signature));
  };
  return nb::isinstance<Model>(other) ? against(nb::cast<const Model&>(other))
                                      : against(nb::cast<const Options&>(other));
}

std::string compare_saved_json(const Model& model, const Options& options, const nb::dict& arrays,
                               Tolerance tolerance) {
  std::map<int, Tensor> saved;
  for (const TensorInfo& tensor : model.tensors()) {
    const nb::int_ key(tensor.index);
    if (!arrays.contains(key)) continue;
    saved.emplace(tensor.index, InputArray(arrays[key], tensor, "tensor").view());
  }
  const nb::gil_scoped_release release;
  return to_json(compare(model, options, saved, tolerance));
}

}  // namespace

void bind_analysis(nb::module_& module) {
  const auto any = nb::arg();
  module.def("inspect_json", [](const Model& model) { return to_json(inspect(model)); });
  module.def("explain_json", &explain_json);
  module.def("profile_texts", &profile_texts);
  module.def("compare_json", &compare_json, any, any, any, any, nb::arg().none(), any);
  module.def("compare_saved_json", &compare_saved_json, any, any, any, nb::arg().none());
  module.def("devices_json", [](const Options& options) { return to_json(devices(options)); });
}

}  // namespace veery::python
