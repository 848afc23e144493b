// The methods of LiteRT's Interpreter that a program calls on every run, with LiteRT's order of
// steps and its exception types. veery/interpreter.py adds the constructor and the details.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "bindings.h"
#include "network.h"
#include "veery/error.h"

namespace veery::python {
namespace {

using namespace nb::literals;

[[noreturn]] void raise(PyObject* type, const std::string& message) {
  PyErr_SetObject(type, to_text(message).ptr());
  throw nb::python_error();
}

// LiteRT's exception type depends on the method, not on the cause.
template <class Action>
auto raising(PyObject* type, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    raise(type, error.what());
  }
}

std::optional<size_t> position_in(const std::vector<TensorInfo>& tensors, int index) {
  const auto found = std::ranges::find(tensors, index, &TensorInfo::index);
  if (found == tensors.end()) return std::nullopt;
  return found - tensors.begin();
}

class Interpreter {
 public:
  Interpreter(Model model, Options options)
      : model_(std::move(model)), options_(std::move(options)) {
    for (const TensorInfo& input : model_.inputs()) input_shapes_.push_back(input.shape);
  }

  void allocate_tensors() {
    const auto turn = network().take_turn();
    allocated_ = false;
    raising(PyExc_RuntimeError, [&] {
      for (size_t i = 0; i < input_shapes_.size(); ++i) session().resize_input(i, input_shapes_[i]);
      session().prepare();
    });
    allocated_ = true;
  }

  void resize(int index, const std::vector<int64_t>& dims, bool strict) {
    const size_t position = input_position(index, PyExc_RuntimeError);
    const TensorInfo& input = model_.inputs()[position];
    const Shape shape = raising(PyExc_RuntimeError, [&] { return Shape(dims); });
    const auto allows = [](int64_t declared, int64_t dim) {
      return declared < 0 || declared == dim;
    };
    if (strict && !std::ranges::equal(input.shape_signature, dims, allows)) {
      raise(PyExc_RuntimeError, "a strict resize changes only the dimensions that are -1 in " +
                                    to_string(Shape(input.shape_signature)) + ", so input '" +
                                    input.name + "' cannot become " + to_string(shape));
    }
    if (shape != input_shapes_[position]) allocated_ = false;
    input_shapes_[position] = shape;
  }

  void set_tensor(int index, nb::handle value) {
    const size_t position = input_position(index, PyExc_ValueError);
    const TensorInfo& input = model_.inputs()[position];
    raising(PyExc_ValueError, [&] {
      const InputArray array(value, input);
      const auto turn = take_turn(PyExc_ValueError);
      if (array.view().shape != input_shapes_[position]) {
        raise(PyExc_ValueError, "input '" + input.name + "' has shape " +
                                    to_string(input_shapes_[position]) + ", not " +
                                    to_string(array.view().shape));
      }
      session().set_input(position, array.view());
    });
  }

  void invoke() {
    const auto turn = take_turn(PyExc_RuntimeError);
    raising(PyExc_RuntimeError, [&] {
      const nb::gil_scoped_release release;
      session().run();
    });
  }

  nb::object get_tensor(int index, int subgraph) {
    return raising(PyExc_ValueError, [&] {
      const auto output = subgraph == 0 ? position_in(model_.outputs(), index) : std::nullopt;
      if (!output || !allocated_) {
        if (const auto constant = model_.constant(index, subgraph)) return copy(constant->view());
      }
      if (subgraph != 0) raise(PyExc_ValueError, "outside subgraph 0, only constants can be read");
      const auto turn = take_turn(PyExc_ValueError);
      return copy(output ? session().output(*output) : session().tensor(index));
    });
  }

  void reset_all_variables() {
    if (!network_) return;
    const auto turn = network_->take_turn();
    raising(PyExc_RuntimeError, [&] { session().reset_state(); });
  }

  // The shape that a tensor of the main graph has now, where that is known.
  nb::tuple current_shape(const TensorInfo& tensor) {
    if (const auto input = position_in(model_.inputs(), tensor.index)) {
      return to_tuple(input_shapes_[*input]);
    }
    if (!allocated_) return to_tuple(tensor.shape);
    const auto turn = network_->take_turn();
    try {
      return to_tuple(session().tensor(tensor.index).shape);
    } catch (const Error&) {
      return to_tuple(tensor.shape);  // A constant, or a tensor that no run has kept.
    }
  }

  // Compiles on first use: LiteRT's constructor accepts a model that it cannot run.
  Network& network() {
    if (network_) return *network_;
    const Program program = raising(PyExc_RuntimeError, [&] {
      const nb::gil_scoped_release release;
      return Program(model_, options_);
    });
    if (!network_) raising(PyExc_RuntimeError, [&] { network_.emplace(program); });
    return *network_;
  }

 private:
  Session& session() { return network_->session(); }

  static nb::object copy(const TensorView& tensor) {
    nb::object array = copy_to_numpy(tensor);
    return tensor.shape.rank() == 0 ? nb::object(array[nb::tuple()]) : array;
  }

  size_t input_position(int index, PyObject* error_type) const {
    const auto position = position_in(model_.inputs(), index);
    if (!position) raise(error_type, "tensor " + std::to_string(index) + " is not an input");
    return *position;
  }

  std::unique_lock<Turn> take_turn(PyObject* error_type) const {
    if (!allocated_) raise(error_type, "the tensors have no memory: call allocate_tensors() first");
    return network_->take_turn();
  }

  const Model model_;
  const Options options_;
  std::vector<Shape> input_shapes_;
  std::optional<Network> network_;
  bool allocated_ = false;
};

}  // namespace

void bind_interpreter(nb::module_& module) {
  nb::class_<Interpreter>(module, "Interpreter")
      .def(nb::init<Model, Options>())
      .def("allocate_tensors", &Interpreter::allocate_tensors)
      .def("set_tensor", &Interpreter::set_tensor, "tensor_index"_a, "value"_a.none())
      .def("invoke", &Interpreter::invoke)
      .def("get_tensor", &Interpreter::get_tensor, "tensor_index"_a, "subgraph_index"_a = 0)
      .def("reset_all_variables", &Interpreter::reset_all_variables)
      .def("_resize", &Interpreter::resize)
      .def("_current_shape", &Interpreter::current_shape)
      .def("_network", &Interpreter::network, nb::rv_policy::reference_internal);
}

}  // namespace veery::python
