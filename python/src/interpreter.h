// The methods of LiteRT's Interpreter that a program calls on every run, with LiteRT's order of
// steps and its exception types. veery/interpreter.py adds the constructor and the details.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arrays.h"
#include "turn.h"
#include "veery/error.h"
#include "veery/session.h"

namespace veery::python {

[[noreturn]] void raise(PyObject* type, const std::string& message);

// LiteRT's exception type depends on the method, not on the cause.
template <class Action>
auto raising(PyObject* type, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    raise(type, error.what());
  }
}

class Interpreter {
 public:
  Interpreter(Model model, Options options);

  void read_weights();  // From now on, runs do not need the model's file.
  void allocate_tensors();
  void resize(int index, const std::vector<int64_t>& dims, bool strict);
  void set_tensor(int index, nb::handle value);
  void invoke();
  nb::object get_tensor(int index, int subgraph);
  // While one lives, nothing that could move or rewrite its memory is allowed.
  nb::object view(int index);
  void reset_all_variables();
  // The shape that a tensor has now, where that is known, and else the file's.
  nb::tuple current_shape(const TensorInfo& tensor, int subgraph);

  // Resizes, allocates and runs. Gives copies of the outputs, in the signature's order.
  std::vector<nb::object> run(const Signature& signature, const std::vector<InputArray>& inputs);

  const Model& model() const { return model_; }

 private:
  // All of these need the turn.
  Session& compiled();
  Session& session_of(const Signature& signature);
  Session* allocated(int subgraph);
  Session& require_allocated(PyObject* error_type, int subgraph = 0);
  void require_no_views() const;
  void allocate();
  void request_shape(size_t input, const Shape& shape);

  const Model model_;
  const Options options_;
  Turn turn_;
  std::optional<Session> main_;
  std::map<const Signature*, Session> signatures_;  // Those that have been called.
  std::vector<Shape> input_shapes_;                 // For the next allocation of the main graph.
  bool allocated_ = false;
  int views_ = 0;  // Guarded by the GIL.
};

void bind_signature_runner(nb::module_& module);

}  // namespace veery::python
