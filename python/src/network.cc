#include "network.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "signals.h"
#include "veery/error.h"

namespace veery::python {
namespace {

// A larger input is read where the caller has it. A smaller one is copied sooner than it is bound.
constexpr size_t kLargestCopiedBytes = 16384;

[[noreturn]] void refuse_call(const std::string& problem, const std::vector<TensorInfo>& inputs) {
  std::string names;
  for (const TensorInfo& input : inputs) names += (names.empty() ? "'" : ", '") + input.name + "'";
  throw Error(ErrorKind::invalid_argument,
              problem + "; the model takes " + (names.empty() ? "none" : names));
}

}  // namespace

Network::Network(const Program& program, bool real_values, nb::object load)
    : program_(program),
      session_(interruptible_session(program)),
      turn_(std::make_shared<Turn>()),
      real_values_(real_values),
      load_(std::move(load)) {}

Network::Network(const Network& parent, const std::string& key)
    : program_(parent.program_),
      session_(parent.session_.signature(key)),
      turn_(parent.turn_),
      key_(key),
      real_values_(parent.real_values_),
      load_(parent.load_) {}

Network Network::signature(const std::string& key) const {
  const auto turn = take_turn();
  return {*this, key};
}

Network Network::clone() const {
  Network fresh(program_, real_values_, load_);
  return key_ ? fresh.signature(*key_) : std::move(fresh);
}

size_t Network::position_of(std::string_view name) const {
  const std::vector<TensorInfo>& inputs = session_.inputs();
  auto found = std::ranges::find(inputs, name, &TensorInfo::name);
  // The main graph also answers to its signatures' names: "image" for "serving_default_image:0".
  for (const Signature& signature : program_.model().signatures()) {
    if (found != inputs.end() || key_ || signature.subgraph != 0) continue;
    const auto alias = std::ranges::find(signature.inputs, name, &TensorInfo::name);
    if (alias == signature.inputs.end()) continue;
    found = std::ranges::find(inputs, alias->index, &TensorInfo::index);
  }
  if (found == inputs.end()) refuse_call("no input is named '" + std::string(name) + "'", inputs);
  return found - inputs.begin();
}

std::vector<InputArray> Network::gather(const nb::args& positional, const nb::kwargs& named) const {
  const std::vector<TensorInfo>& inputs = session_.inputs();
  if (const size_t count = positional.size() + named.size(); count != inputs.size()) {
    refuse_call("got " + std::to_string(count) + (count == 1 ? " input" : " inputs"), inputs);
  }
  std::vector<nb::handle> given(inputs.size());
  for (size_t i = 0; i < positional.size(); ++i) given[i] = positional[i];
  for (const auto& [name, value] : named) {
    const size_t position = position_of(nb::cast<std::string_view>(name));
    if (given[position])
      refuse_call("input '" + inputs[position].name + "' is given twice", inputs);
    given[position] = value;
  }
  std::vector<InputArray> values;
  values.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    values.emplace_back(given[i], inputs[i], "input", real_values_ && inputs[i].type.quantized());
  }
  return values;
}

void Network::set_inputs(const std::vector<InputArray>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const TensorView& value = values[i].view();
    if (value.dtype() != session_.inputs()[i].type.dtype) {
      session_.resize_input(i, value.shape);
      assign_real_values(session_.input(i), value.as<const float>());
    } else if (value.byte_size() > kLargestCopiedBytes && value.dtype() != DType::string) {
      session_.bind_input(i, value);
    } else {
      session_.set_input(i, value);
    }
  }
}

nb::object Network::output(size_t position) {
  const TensorView tensor = session_.output(position);
  if (!real_values_ || !tensor.type->quantized()) return copy_to_numpy(tensor);
  std::vector<float> values = real_values(tensor);
  return copy_to_numpy({&real_type(), tensor.shape, values.data()});
}

nb::object Network::call(const nb::args& positional, const nb::kwargs& named) {
  const std::vector<InputArray> values = gather(positional, named);
  const auto turn = take_turn();
  const Unbinding unbinding(session_);
  {
    const nb::gil_scoped_release release;
    set_inputs(values);
    session_.run();
  }
  const size_t count = session_.outputs().size();
  if (count == 1) return output(0);
  nb::list outputs;
  for (size_t i = 0; i < count; ++i) outputs.append(output(i));
  return nb::tuple(outputs);
}

std::vector<StepProfile> Network::profile(const nb::args& positional, const nb::kwargs& named) {
  const bool has_none = positional.size() + named.size() == 0;
  const auto values = has_none ? std::vector<InputArray>() : gather(positional, named);
  const auto turn = take_turn();
  const Unbinding unbinding(session_);
  const nb::gil_scoped_release release;
  set_inputs(values);
  return session_.profile();
}

nb::list Network::output_shapes(const std::vector<std::vector<int64_t>>& input_shapes) {
  if (input_shapes.size() != session_.inputs().size()) {
    refuse_call("got " + std::to_string(input_shapes.size()) + " shapes", session_.inputs());
  }
  const auto turn = take_turn();
  for (size_t i = 0; i < input_shapes.size(); ++i) session_.resize_input(i, Shape(input_shapes[i]));
  session_.prepare();
  nb::list shapes;
  for (size_t i = 0; i < session_.outputs().size(); ++i) {
    shapes.append(to_tuple(session_.output(i).shape));
  }
  return shapes;
}

nb::object Network::labels() {
  if (labels_) return labels_;
  const Metadata metadata = program_.model().metadata();
  for (const TensorMetadata& output : metadata.outputs) {
    if (!output.labels.empty()) return labels_ = nb::tuple(to_texts(output.labels));
  }
  return labels_ = nb::tuple();
}

nb::tuple Network::reduce() const {
  const nb::object partial = nb::module_::import_("functools").attr("partial");
  return nb::make_tuple(partial(load_, nb::arg("signature") = key_),
                        nb::make_tuple(program_.model()));
}

void bind_network(nb::module_& module) {
  nb::class_<Network> network(module, "Network", "A compiled model, callable on numpy arrays.");
  bind_bound_arrays(module, network);
  network
      .def("__init__",
           [](Network* self, const Model& model, const Options& options, bool real_values,
              nb::object load) {
             new (self) Network(compile(model, options), real_values, std::move(load));
           })
      .def("__reduce__", &Network::reduce)
      .def("__call__", &Network::call, "Returns the one output, or a tuple of several.")
      .def("profile", &Network::profile,
           "Runs once, timing each step. Without inputs, on arbitrary ones of the last shapes.")
      .def("output_shapes", &Network::output_shapes, nb::arg("input_shapes"),
           "What these inputs would give. A shape that depends on data needs a run.")
      .def("signature", &Network::signature, nb::arg("key"),
           "One of the model's signatures. It shares this network's variables.")
      .def("clone", &Network::clone, "A network with the same weights and fresh state.")
      .def(
          "placements", [](const Network& self) { return self.program().placements(); },
          "Where each operator runs, and why.")
      .def(
          "reset_state",
          [](Network& self) {
            const auto turn = self.take_turn();
            self.session().reset_state();
          },
          "Returns variables and all other state to what a new network has.")
      .def(
          "cancel", [](Network& self) { self.session().cancel(); },
          "Ends the call that another thread is making, if any, with CancelledError.")
      .def_prop_ro("labels", &Network::labels, "The class names in the model's metadata, if any.")
      .def_prop_ro("inputs", [](Network& self) { return self.session().inputs(); })
      .def_prop_ro("outputs", [](Network& self) { return self.session().outputs(); })
      .def_prop_ro("model", [](const Network& self) { return self.program().model(); });
}

}  // namespace veery::python
