// The parts of the extension module, and what they share.
#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "veery/program.h"

namespace veery::python {

namespace nb = nanobind;

void bind_builder(nb::module_& module);
void bind_model(nb::module_& module);
void bind_placement(nb::module_& module);
void bind_network(nb::module_& module);
void bind_interpreter(nb::module_& module);
void bind_analysis(nb::module_& module);

// A name or message, which holds whatever bytes the model's file did.
nb::str to_text(std::string_view bytes);
nb::list to_texts(std::span<const std::string> texts);

// The getter of a property that is such text.
template <class T>
auto text_of(std::string T::*member) {
  return [member](const T& self) { return to_text(self.*member); };
}

// Releases the GIL meanwhile.
Program compile(const Model& model, const Options& options);

// Makes instances print as `Name(field=value, ...)`.
void show_fields(nb::handle type, std::vector<const char*> fields);

}  // namespace veery::python
