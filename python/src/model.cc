// Binds the plain descriptions of the public API: models, tensors, options and reports.
#include "veery/model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "custom.h"
#include "veery/error.h"
#include "veery/profile.h"
#include "veery/program.h"

namespace veery::python {
namespace {

using namespace nb::literals;

// Prints as `Name(field=value, ...)`.
template <class T>
void show_fields(nb::class_<T> type, std::vector<const char*> fields) {
  type.def("__repr__", [fields = std::move(fields)](nb::handle self) {
    nb::list parts;
    for (const char* field : fields)
      parts.append(nb::str("{}={!r}").format(field, self.attr(field)));
    return nb::str("{}({})").format(self.type().attr("__name__"),
                                    nb::str(", ").attr("join")(parts));
  });
}

void bind_tensor_info(nb::module_& module) {
  using T = TensorInfo;
  show_fields(
      nb::class_<T>(module, "TensorInfo", "A tensor as the model declares it.")
          .def_prop_ro("name", [](const T& t) { return to_text(t.name); })
          .def_ro("index", &T::index)
          .def_prop_ro("dtype", [](const T& t) { return numpy_dtype(t.type.dtype); })
          .def_prop_ro("type_name", [](const T& t) { return name_of(t.type.dtype); })
          .def_prop_ro("shape", [](const T& t) { return to_tuple(t.shape); })
          .def_prop_ro("shape_signature",
                       [](const T& t) { return to_tuple(Shape(t.shape_signature)); })
          .def_prop_ro("scales", [](const T& t) { return t.type.quantization.scales; })
          .def_prop_ro("zero_points", [](const T& t) { return t.type.quantization.zero_points; })
          .def_prop_ro("quantized_axis", [](const T& t) { return t.type.quantization.axis; })
          .def_prop_ro("block_size", [](const T& t) { return t.type.quantization.block_size; }),
      {"name", "dtype", "shape"});
}

void bind_reports(nb::module_& module) {
  show_fields(nb::class_<Placement>(module, "Placement", "Where one of the model's operators runs.")
                  .def_ro("subgraph", &Placement::subgraph)
                  .def_ro("index", &Placement::index)
                  .def_prop_ro("name", [](const Placement& p) { return to_text(p.name); })
                  .def_ro("backend", &Placement::backend)
                  .def_prop_ro("reason", [](const Placement& p) { return to_text(p.reason); }),
              {"subgraph", "index", "name", "backend", "reason"});
  show_fields(nb::class_<StepProfile>(module, "StepProfile", "One step of a run, and its time.")
                  .def_ro("backend", &StepProfile::backend)
                  .def_ro("kernel", &StepProfile::kernel)
                  .def_ro("operators", &StepProfile::operators)
                  .def_ro("multiply_adds", &StepProfile::multiply_adds)
                  .def_ro("seconds", &StepProfile::seconds),
              {"backend", "kernel", "operators", "multiply_adds", "seconds"});
}

void construct_options(Options* self, std::vector<std::string> backends, int threads,
                       bool keep_all_tensors, const nb::dict& custom_operators,
                       const std::string& precision) {
  Options options{std::move(backends), threads, keep_all_tensors};
  if (precision != "exact" && precision != "bfloat16") {
    throw Error(ErrorKind::invalid_argument, "the precision must be 'exact' or 'bfloat16'");
  }
  options.precision = precision == "exact" ? Precision::exact : Precision::bfloat16;
  for (const auto& [name, function] : custom_operators) {
    if (!nb::isinstance<nb::str>(name) || !nb::isinstance<nb::callable>(function)) {
      throw Error(ErrorKind::invalid_argument,
                  nb::str("custom_operators maps names to functions, not {!r} to {!r}")
                      .format(name, function)
                      .c_str());
    }
    options.custom_operators[nb::cast<std::string>(name)] =
        custom_operator(nb::borrow<nb::callable>(function));
  }
  new (self) Options(std::move(options));
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_tensor_info(module);
  bind_reports(module);

  nb::class_<Signature>(module, "Signature", "A named way into a model.")
      .def_prop_ro("key", [](const Signature& signature) { return to_text(signature.key); })
      .def_ro("subgraph", &Signature::subgraph)
      .def_ro("inputs", &Signature::inputs)
      .def_ro("outputs", &Signature::outputs);

  nb::class_<Options>(module, "Options")
      .def("__init__", &construct_options, "backends"_a, "threads"_a, "keep_all_tensors"_a,
           "custom_operators"_a, "precision"_a = "exact");

  nb::class_<Model>(module, "Model", "A checked network with its constants.")
      .def_static("load", &Model::load, nb::call_guard<nb::gil_scoped_release>())
      .def_static("from_bytes",
                  [](const nb::bytes& content) {
                    const std::span bytes(static_cast<const std::byte*>(content.data()),
                                          content.size());
                    const nb::gil_scoped_release release;
                    return Model::from_bytes(bytes);
                  })
      .def_prop_ro("inputs", &Model::inputs)
      .def_prop_ro("outputs", &Model::outputs)
      .def_prop_ro("signatures", &Model::signatures)
      .def_prop_ro("subgraph_count", &Model::subgraph_count)
      .def("tensors", &Model::tensors, "subgraph"_a = 0);
}

}  // namespace veery::python
