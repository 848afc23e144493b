// The call of LiteRT's SignatureRunner: arrays by keyword in, a dict of copies out.
#include <numeric>

#include "bindings.h"
#include "interpreter.h"

namespace veery::python {
namespace {

class SignatureRunner {
 public:
  SignatureRunner(Interpreter& interpreter, size_t position)
      : interpreter_(interpreter),
        signature_(interpreter.model().signatures().at(position)),
        output_order_(signature_.outputs.size()) {
    for (const TensorInfo& input : signature_.inputs) input_names_.append(to_text(input.name));
    for (const TensorInfo& output : signature_.outputs) output_names_.append(to_text(output.name));
    std::iota(output_order_.begin(), output_order_.end(), 0);
    std::ranges::sort(output_order_, {}, [&](size_t i) { return signature_.outputs[i].name; });
  }

  nb::dict call(const nb::kwargs& named) {
    if (named.size() != signature_.inputs.size()) refuse(named);
    std::vector<InputArray> inputs;
    inputs.reserve(named.size());
    for (const nb::handle name : input_names_) {
      PyObject* value = PyDict_GetItem(named.ptr(), name.ptr());
      if (value == nullptr) refuse(named);
      const TensorInfo& input = signature_.inputs[inputs.size()];
      raising(PyExc_ValueError, [&] { inputs.emplace_back(value, input); });
    }
    const std::vector<nb::object> outputs = interpreter_.run(signature_, inputs);
    nb::dict result;
    for (const size_t i : output_order_) result[nb::object(output_names_[i])] = outputs[i];
    return result;
  }

 private:
  [[noreturn]] void refuse(const nb::kwargs& named) const {
    raise(PyExc_ValueError, nb::str("signature {!r} takes {}, not {}")
                                .format(to_text(signature_.key), input_names_, named.keys())
                                .c_str());
  }

  Interpreter& interpreter_;
  const Signature& signature_;
  nb::list input_names_;
  nb::list output_names_;
  std::vector<size_t> output_order_;  // By name, as LiteRT has them.
};

}  // namespace

void bind_signature_runner(nb::module_& module) {
  // The Python subclass keeps the interpreter alive, where the garbage collector can see it.
  nb::class_<SignatureRunner>(module, "SignatureRunner")
      .def(nb::init<Interpreter&, size_t>())
      .def("__call__", &SignatureRunner::call);
}

}  // namespace veery::python
