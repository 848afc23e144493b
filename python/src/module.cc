#include <nanobind/stl/string_view.h>

#include "arrays.h"
#include "bindings.h"
#include "signals.h"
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
    case ErrorKind::output_too_small:
      return "InvalidArgumentError";
    case ErrorKind::limit:
    case ErrorKind::timed_out:
      return "LimitError";
    case ErrorKind::cancelled:
      return "CancelledError";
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
  PyObject* text =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::list to_texts(std::span<const std::string> texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_text(text));
  return list;
}

Program compile(const Model& model, const Options& options) {
  const nb::gil_scoped_release release;
  return Program(model, options);
}

void show_fields(nb::handle type, std::vector<const char*> fields) {
  const auto show = [fields = std::move(fields)](nb::handle self) {
    nb::list parts;
    for (const char* field : fields) {
      parts.append(nb::str("{}={!r}").format(field, self.attr(field)));
    }
    return nb::str("{}({})").format(self.type().attr("__name__"),
                                    nb::str(", ").attr("join")(parts));
  };
  nb::cpp_function_def(show, nb::scope(type), nb::name("__repr__"), nb::is_method());
}

}  // namespace veery::python

NB_MODULE(_native, module) {
  using namespace veery::python;
  import_numpy();
  note_main_thread();
  nb::register_exception_translator(translate);
  // Networks in daemon threads or reference cycles may rightly outlive the interpreter.
  nb::set_leak_warnings(false);
  module.def("version", &veery::version);
  module.def("cpu_tier", &veery::cpu_tier, "The instruction set that the CPU backend uses here.");
  module.def("write_bytes", &write_bytes, nb::arg().none(), nb::arg().none());
  module.def("read_bytes", &read_bytes, nb::arg().none(), nb::arg(), nb::arg());
  bind_model(module);
  bind_placement(module);
  bind_builder(module);
  bind_network(module);
  bind_interpreter(module);
  bind_analysis(module);
}
