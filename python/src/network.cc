#include "network.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "veery/error.h"

namespace veery::python {
namespace {

[[noreturn]] void refuse_call(const std::string& problem, const std::vector<TensorInfo>& inputs) {
  std::string names;
  for (const TensorInfo& input : inputs) names += (names.empty() ? "'" : ", '") + input.name + "'";
  throw Error(ErrorKind::invalid_argument,
              problem + "; the model takes " + (names.empty() ? "none" : names));
}

}  // namespace

void Turn::lock() {
  if (holder_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
    throw Error(ErrorKind::invalid_argument,
                "a network cannot be used from inside its own run; use a clone()");
  }
  if (!mutex_.try_lock()) {
    const nb::gil_scoped_release release;
    mutex_.lock();
  }
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

void Turn::unlock() {
  holder_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

Network::Network(const Program& program)
    : program_(program), session_(program), turn_(std::make_shared<Turn>()) {}

Network::Network(const Network& parent, const std::string& key)
    : program_(parent.program_),
      session_(parent.session_.signature(key)),
      turn_(parent.turn_),
      key_(key) {}

Network Network::signature(const std::string& key) const {
  const auto turn = take_turn();
  return {*this, key};
}

Network Network::clone() const {
  Network fresh(program_);
  return key_ ? fresh.signature(*key_) : std::move(fresh);
}

std::unique_lock<Turn> Network::take_turn() const { return std::unique_lock(*turn_); }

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
  for (size_t i = 0; i < inputs.size(); ++i) values.emplace_back(given[i], inputs[i]);
  return values;
}

void Network::set_inputs(const std::vector<InputArray>& values) {
  for (size_t i = 0; i < values.size(); ++i) session_.set_input(i, values[i].view());
}

nb::object Network::call(const nb::args& positional, const nb::kwargs& named) {
  const std::vector<InputArray> values = gather(positional, named);
  const auto turn = take_turn();
  {
    const nb::gil_scoped_release release;
    set_inputs(values);
    session_.run();
  }
  const size_t count = session_.outputs().size();
  if (count == 1) return copy_to_numpy(session_.output(0));
  nb::list outputs;
  for (size_t i = 0; i < count; ++i) outputs.append(copy_to_numpy(session_.output(i)));
  return nb::tuple(outputs);
}

std::vector<StepProfile> Network::profile(const nb::args& positional, const nb::kwargs& named) {
  const bool keeps_inputs = positional.size() + named.size() == 0;
  const auto values = keeps_inputs ? std::vector<InputArray>() : gather(positional, named);
  const auto turn = take_turn();
  const nb::gil_scoped_release release;
  set_inputs(values);
  return session_.profile();
}

void bind_network(nb::module_& module) {
  nb::class_<Network>(module, "Network", "A compiled model, callable on numpy arrays.")
      .def("__init__",
           [](Network* self, const Model& model, const Options& options) {
             const nb::gil_scoped_release release;
             new (self) Network(Program(model, options));
           })
      .def("__call__", &Network::call, "Returns the one output, or a tuple of several.")
      .def("profile", &Network::profile,
           "Runs once, on these inputs or the last, timing each step.")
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
      .def_prop_ro("inputs", [](Network& self) { return self.session().inputs(); })
      .def_prop_ro("outputs", [](Network& self) { return self.session().outputs(); })
      .def_prop_ro("model", [](const Network& self) { return self.program().model(); });
}

}  // namespace veery::python
