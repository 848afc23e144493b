#include "interpreter.h"

#include <nanobind/stl/vector.h>

#include <cstring>

#include "bindings.h"
#include "signals.h"

namespace veery::python {
namespace {

using namespace nb::literals;

std::optional<size_t> position_in(const std::vector<TensorInfo>& tensors, int index) {
  const auto found = std::ranges::find(tensors, index, &TensorInfo::index);
  if (found == tensors.end()) return std::nullopt;
  return found - tensors.begin();
}

nb::object copy(const TensorView& tensor) {
  nb::object array = copy_to_numpy(tensor);
  return tensor.shape.rank() == 0 ? nb::object(array[nb::tuple()]) : array;
}

void require_shape(const TensorInfo& tensor, const Shape& shape, const Shape& given) {
  if (given == shape) return;
  raise(PyExc_ValueError,
        "tensor '" + tensor.name + "' has shape " + to_string(shape) + ", not " + to_string(given));
}

}  // namespace

void raise(PyObject* type, const std::string& message) {
  PyErr_SetObject(type, to_text(message).ptr());
  throw nb::python_error();
}

Interpreter::Interpreter(Model model, Options options)
    : model_(std::move(model)), options_(std::move(options)) {
  for (const TensorInfo& input : model_.inputs()) input_shapes_.push_back(input.shape);
}

void Interpreter::read_weights() {
  const std::unique_lock turn(turn_);
  try {
    compiled();
  } catch (const Error&) {
    // LiteRT's constructor accepts a model that it cannot run. The first use reports this.
  }
}

Session& Interpreter::compiled() {
  if (!main_) main_.emplace(interruptible_session(compile(model_, options_)));
  return *main_;
}

Session& Interpreter::session_of(const Signature& signature) {
  const auto found = signatures_.find(&signature);
  if (found != signatures_.end()) return found->second;
  return signatures_.emplace(&signature, compiled().signature(signature.key)).first->second;
}

Session* Interpreter::allocated(int subgraph) {
  if (subgraph == 0) return allocated_ ? &compiled() : nullptr;
  for (auto& [signature, session] : signatures_) {
    if (signature->subgraph == subgraph) return &session;
  }
  return nullptr;
}

Session& Interpreter::require_allocated(PyObject* error_type, int subgraph) {
  if (Session* session = allocated(subgraph)) return *session;
  raise(error_type, subgraph == 0 ? "the tensors have no memory: call allocate_tensors() first"
                                  : "subgraph " + std::to_string(subgraph) +
                                        " has no memory until a signature of its own is called");
}

void Interpreter::require_no_views() const {
  if (views_ == 0) return;
  raise(PyExc_RuntimeError,
        "an array from tensor() still refers to the interpreter's memory: keep the function that "
        "tensor() returns, not the array or a slice of it");
}

void Interpreter::request_shape(size_t input, const Shape& shape) {
  if (shape == input_shapes_[input]) return;
  allocated_ = false;
  input_shapes_[input] = shape;
}

void Interpreter::allocate() {
  if (allocated_) return;
  Session& session = compiled();
  for (size_t i = 0; i < input_shapes_.size(); ++i) session.resize_input(i, input_shapes_[i]);
  session.prepare();
  session.reset_variable_tensors();
  allocated_ = true;
}

void Interpreter::allocate_tensors() {
  const std::unique_lock turn(turn_);
  require_no_views();
  raising(PyExc_RuntimeError, [&] { allocate(); });
}

void Interpreter::resize(int index, const std::vector<int64_t>& dims, bool strict) {
  const std::unique_lock turn(turn_);
  require_no_views();
  raising(PyExc_RuntimeError, [&] {
    const Shape shape(dims);
    const std::string tensor = "tensor " + std::to_string(index);
    if (model_.constant(index)) raise(PyExc_RuntimeError, tensor + " is a constant");
    if (std::ranges::any_of(dims, [](int64_t dim) { return dim < 0; })) {
      raise(PyExc_RuntimeError, tensor + " cannot have shape " + to_string(shape));
    }
    // Programs resize outputs too. As in LiteRT, their shapes follow from the inputs' anyway.
    const auto position = position_in(model_.inputs(), index);
    if (!position) return;
    const TensorInfo& input = model_.inputs()[*position];
    const auto allows = [](int64_t declared, int64_t dim) {
      return declared < 0 || declared == dim;
    };
    if (strict && !std::ranges::equal(input.shape_signature, dims, allows)) {
      raise(PyExc_RuntimeError, "a strict resize changes only the dimensions that are -1 in " +
                                    to_string(Shape(input.shape_signature)) + ", so input '" +
                                    input.name + "' cannot become " + to_string(shape));
    }
    request_shape(*position, shape);
  });
}

void Interpreter::set_tensor(int index, nb::handle value) {
  raising(PyExc_ValueError, [&] {
    if (const auto position = position_in(model_.inputs(), index)) {
      const TensorInfo& input = model_.inputs()[*position];
      const InputArray array(value, input);
      const std::unique_lock turn(turn_);
      Session& session = require_allocated(PyExc_ValueError);
      require_shape(input, input_shapes_[*position], array.view().shape);
      session.set_input(*position, array.view());
      return;
    }
    const auto position = position_in(model_.outputs(), index);
    if (!position || model_.outputs()[*position].type.dtype == DType::string) {
      raise(PyExc_ValueError,
            "tensor " + std::to_string(index) + " is neither an input nor a numeric output");
    }
    const TensorInfo& output = model_.outputs()[*position];
    const InputArray array(value, output, "output");
    const std::unique_lock turn(turn_);
    const TensorView memory = require_allocated(PyExc_ValueError).output(*position);
    require_shape(output, memory.shape, array.view().shape);
    std::memmove(memory.data, array.view().data, memory.byte_size());
  });
}

void Interpreter::invoke() {
  const std::unique_lock turn(turn_);
  require_no_views();
  Session& session = require_allocated(PyExc_RuntimeError);
  raising(PyExc_RuntimeError, [&] {
    const nb::gil_scoped_release release;
    session.run();
  });
}

std::vector<nb::object> Interpreter::run(const Signature& signature,
                                         const std::vector<InputArray>& inputs) {
  const std::unique_lock turn(turn_);
  require_no_views();
  return raising(PyExc_RuntimeError, [&] {
    Session& session = session_of(signature);
    if (signature.subgraph == 0) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        const auto position = position_in(model_.inputs(), signature.inputs[i].index);
        if (position) request_shape(*position, inputs[i].view().shape);
      }
      allocate();
    }
    {
      const nb::gil_scoped_release release;
      for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i].view());
      session.run();
    }
    std::vector<nb::object> outputs(signature.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = copy(session.output(i));
    return outputs;
  });
}

nb::object Interpreter::get_tensor(int index, int subgraph) {
  const std::unique_lock turn(turn_);
  return raising(PyExc_ValueError, [&] {
    if (const auto constant = model_.constant(index, subgraph)) return copy(constant->view());
    Session& session = require_allocated(PyExc_ValueError, subgraph);
    if (const auto held = session.held_tensor(index)) return copy(*held);
    return copy([&] {
      const nb::gil_scoped_release release;
      return session.tensor(index);
    }());
  });
}

nb::object Interpreter::view(int index) {
  const std::unique_lock turn(turn_);
  return raising(PyExc_ValueError, [&] {
    if (const auto constant = model_.constant(index)) {
      nb::object array = copy_to_numpy(constant->view());
      array.attr("setflags")("write"_a = false);  // Packed weights would not follow a write.
      return constant->view().shape.rank() == 0 ? nb::object(array[nb::tuple()]) : array;
    }
    Session& session = require_allocated(PyExc_ValueError);
    const auto position = position_in(model_.inputs(), index);
    const TensorView tensor = position ? session.input(*position) : session.tensor(index);
    if (tensor.dtype() == DType::string) {
      raise(PyExc_ValueError, "strings have no view; use get_tensor() and set_tensor()");
    }
    if (tensor.shape.rank() == 0) return copy(tensor);
    nb::capsule owner(nb::find(this).release().ptr(), [](void* held) noexcept {
      const nb::object self = nb::steal(static_cast<PyObject*>(held));
      --nb::inst_ptr<Interpreter>(self)->views_;
    });
    ++views_;
    return view_as_numpy(tensor, std::move(owner));
  });
}

void Interpreter::reset_all_variables() {
  const std::unique_lock turn(turn_);
  if (main_) main_->reset_variable_tensors();
}

nb::tuple Interpreter::current_shape(const TensorInfo& tensor, int subgraph) {
  const std::unique_lock turn(turn_);
  const auto input = subgraph == 0 ? position_in(model_.inputs(), tensor.index) : std::nullopt;
  if (input) return to_tuple(input_shapes_[*input]);
  Session* session = allocated(subgraph);
  const auto shape = session != nullptr ? session->shape(tensor.index) : std::nullopt;
  return to_tuple(shape.value_or(tensor.shape));
}

void bind_interpreter(nb::module_& module) {
  nb::class_<Interpreter>(module, "Interpreter")
      .def(nb::init<Model, Options>())
      .def("allocate_tensors", &Interpreter::allocate_tensors)
      .def("set_tensor", &Interpreter::set_tensor, "tensor_index"_a, "value"_a.none())
      .def("invoke", &Interpreter::invoke)
      .def("get_tensor", &Interpreter::get_tensor, "tensor_index"_a, "subgraph_index"_a = 0)
      .def("reset_all_variables", &Interpreter::reset_all_variables)
      .def("_read_weights", &Interpreter::read_weights)
      .def("_view", &Interpreter::view)
      .def("_resize", &Interpreter::resize)
      .def("_current_shape", &Interpreter::current_shape);
  bind_signature_runner(module);
}

}  // namespace veery::python
