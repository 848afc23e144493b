// Runs a network on the caller's own arrays. They are bound to the session only during a run, so
// any number of sets, and ordinary calls, can share one network.
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "network.h"
#include "veery/error.h"

namespace veery::python {
namespace {

class BoundArrays {
 public:
  BoundArrays(Network& network, nb::handle inputs, nb::handle outputs)
      : network_(network),
        inputs_(hold(inputs, network.session().inputs(), Access::read)),
        outputs_(hold(outputs, network.session().outputs(), Access::write)) {}

  void run() {
    with_arrays([](Session& session) { session.run(); });
  }

  std::vector<StepProfile> profile() {
    std::vector<StepProfile> steps;
    with_arrays([&](Session& session) { steps = session.profile(); });
    return steps;
  }

 private:
  std::vector<TensorView> hold(nb::handle given, const std::vector<TensorInfo>& tensors,
                               Access access) {
    const bool several = nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given);
    const nb::tuple arrays = several ? nb::tuple(given) : nb::make_tuple(given);
    if (arrays.size() != tensors.size()) {
      throw Error(ErrorKind::invalid_argument,
                  std::string("there must be one array for each ") +
                      (access == Access::read ? "input: " : "output: ") +
                      std::to_string(tensors.size()) + ", not " + std::to_string(arrays.size()));
    }
    arrays_.append(arrays);
    std::vector<TensorView> views;
    for (size_t i = 0; i < tensors.size(); ++i) {
      views.push_back(memory_of(arrays[i], tensors[i], access));
    }
    return views;
  }

  template <class Action>
  void with_arrays(const Action& action) {
    const auto turn = network_.take_turn();
    const nb::gil_scoped_release release;
    Session& session = network_.session();
    const Unbinding unbinding(session);
    for (size_t i = 0; i < inputs_.size(); ++i) session.bind_input(i, inputs_[i]);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      session.bind_output(i, {outputs_[i].bytes(), outputs_[i].byte_size()});
    }
    action(session);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Shape shape = session.output(i).shape;
      if (shape.element_count() == outputs_[i].element_count()) continue;
      throw Error(ErrorKind::invalid_argument,
                  "output '" + session.outputs()[i].name + "' has shape " + to_string(shape) +
                      ", which does not fill its array of shape " + to_string(outputs_[i].shape));
    }
  }

  Network& network_;
  nb::list arrays_;  // Keeps their memory alive.
  std::vector<TensorView> inputs_;
  std::vector<TensorView> outputs_;
};

}  // namespace

void bind_bound_arrays(nb::module_& module, nb::class_<Network>& network) {
  nb::class_<BoundArrays>(module, "BoundArrays", "A network with arrays that it uses in place.")
      .def("run", &BoundArrays::run, "Reads the input arrays as they are now; fills the outputs.")
      .def("profile", &BoundArrays::profile, "Runs once, timing each step.");
  network.def(
      "bind",
      [](Network& self, nb::handle inputs, nb::handle outputs) {
        return BoundArrays(self, inputs, outputs);
      },
      nb::arg("inputs"), nb::arg("outputs"), nb::keep_alive<0, 1>(),
      "Prepares runs that read and write these arrays, with no copy where that is safe.");
}

}  // namespace veery::python
