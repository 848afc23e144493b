// Binds a model and its descriptions: tensors, operators, signatures and metadata.
#include "veery/model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "veery/error.h"

namespace veery::python {
namespace {

using namespace nb::literals;

void bind_tensor_info(nb::module_& module) {
  using T = TensorInfo;
  show_fields(
      nb::class_<T>(module, "TensorInfo", "A tensor as the model declares it.")
          .def_prop_ro("name", text_of(&T::name))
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

void bind_metadata(nb::module_& module) {
  using T = TensorMetadata;
  show_fields(nb::class_<T>(module, "TensorMetadata", "What the author says of an input or output.")
                  .def_prop_ro("name", text_of(&T::name))
                  .def_prop_ro("description", text_of(&T::description))
                  .def_ro("mean", &T::mean)
                  .def_ro("deviation", &T::deviation)
                  .def_ro("sample_rate", &T::sample_rate)
                  .def_prop_ro("labels", [](const T& t) { return to_texts(t.labels); }),
              {"name", "description"});
  show_fields(nb::class_<Metadata>(module, "Metadata", "What the author says of a model.")
                  .def_prop_ro("name", text_of(&Metadata::name))
                  .def_prop_ro("description", text_of(&Metadata::description))
                  .def_prop_ro("version", text_of(&Metadata::version))
                  .def_prop_ro("author", text_of(&Metadata::author))
                  .def_prop_ro("license", text_of(&Metadata::license))
                  .def_ro("inputs", &Metadata::inputs)
                  .def_ro("outputs", &Metadata::outputs),
              {"name", "version", "author", "license"});
}

LoadOptions load_options(const std::optional<std::string>& check_shapes) {
  if (!check_shapes) return {};
  if (check_shapes == "exact") return {ShapeCheck::exact};
  if (check_shapes == "ignoring_ones") return {ShapeCheck::ignoring_ones};
  throw Error(ErrorKind::invalid_argument, "check_shapes must be None, 'exact' or 'ignoring_ones'");
}

Model load(const std::filesystem::path& path, const std::optional<std::string>& check_shapes) {
  const nb::gil_scoped_release release;
  return Model::load_with(path, load_options(check_shapes));
}

Model from_bytes(const nb::bytes& content, const std::optional<std::string>& check_shapes) {
  const std::span bytes(static_cast<const std::byte*>(content.data()), content.size());
  const nb::gil_scoped_release release;
  return Model::from_bytes(bytes, load_options(check_shapes));
}

nb::bytes content_of(const Model& model) {
  const std::vector<std::byte> content = model.content();
  return nb::bytes(content.data(), content.size());
}

// By tensor index: (traversal order, block map, levels), where a level is its size if it is dense,
// and else (segments, indices).
nb::dict sparse_tensors(const Model& model, int subgraph) {
  nb::dict tensors;
  for (const auto& [index, sparsity] : model.sparse_tensors(subgraph)) {
    nb::list levels;
    for (const Sparsity::Level& level : sparsity.levels) {
      levels.append(level.sparse ? nb::object(nb::make_tuple(level.segments, level.indices))
                                 : nb::int_(level.dense_size));
    }
    tensors[nb::int_(index)] = nb::make_tuple(sparsity.traversal_order, sparsity.block_map, levels);
  }
  return tensors;
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_tensor_info(module);
  bind_metadata(module);

  show_fields(nb::class_<Signature>(module, "Signature", "A named way into a model.")
                  .def_prop_ro("key", text_of(&Signature::key))
                  .def_ro("subgraph", &Signature::subgraph)
                  .def_ro("inputs", &Signature::inputs)
                  .def_ro("outputs", &Signature::outputs),
              {"key", "inputs", "outputs"});

  show_fields(nb::class_<OperatorInfo>(module, "OperatorInfo", "An operator as the file has it.")
                  .def_prop_ro("name", text_of(&OperatorInfo::name))
                  .def_ro("inputs", &OperatorInfo::inputs)
                  .def_ro("outputs", &OperatorInfo::outputs),
              {"name", "inputs", "outputs"});

  const auto check_shapes = "check_shapes"_a = nb::none();
  nb::class_<Model>(module, "Model", "A checked network with its constants.")
      .def_static("load", &load, "path"_a, nb::kw_only(), check_shapes)
      .def_static("from_bytes", &from_bytes, "content"_a, nb::kw_only(), check_shapes)
      .def("__getstate__", &content_of)
      .def("__setstate__",
           [](Model* self, const nb::bytes& content) { new (self) Model(from_bytes(content, {})); })
      .def_prop_ro("inputs", &Model::inputs)
      .def_prop_ro("outputs", &Model::outputs)
      .def_prop_ro("signatures", &Model::signatures)
      .def_prop_ro("subgraph_count", &Model::subgraph_count)
      .def("subgraph", &Model::subgraph, "index"_a)
      .def("tensors", &Model::tensors, "subgraph"_a = 0)
      .def("operators", &Model::operators, "subgraph"_a = 0)
      .def("metadata", &Model::metadata)
      .def("_sparse_tensors", &sparse_tensors);
}

}  // namespace veery::python
