#include <nanobind/stl/string_view.h>

#include "arrays.h"
#include "bindings.h"
#include "veery/error.h"
#include "veery/program.h"

namespace veery::python {
namespace {

const char* class_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_model:
      return "InvalidModelError";
    case ErrorKind::unsupported:
      return "UnsupportedError";
    case ErrorKind::invalid_argument:
      return "InvalidArgumentError";
    case ErrorKind::limit:
      return "LimitError";
    case ErrorKind::backend:
      break;
  }
  return "BackendError";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("veery.errors").attr(class_name(error.kind()));
    PyErr_SetObject(type.ptr(), to_text(error.what()).ptr());
  }
}

}  // namespace

nb::str to_text(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

}  // namespace veery::python

NB_MODULE(_native, module) {
  using namespace veery::python;
  import_numpy();
  nb::register_exception_translator(translate);
  // Networks in daemon threads or reference cycles may rightly outlive the interpreter.
  nb::set_leak_warnings(false);
  module.def("version", &veery::version);
  module.def("cpu_tier", &veery::cpu_tier, "The instruction set that the CPU backend uses here.");
  bind_model(module);
  bind_network(module);
  bind_interpreter(module);
}
