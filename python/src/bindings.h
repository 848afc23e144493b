// The parts of the extension module, and what they share.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace veery::python {

namespace nb = nanobind;

void bind_model(nb::module_& module);
void bind_network(nb::module_& module);
void bind_interpreter(nb::module_& module);

// A name or message, which holds whatever bytes the model's file did.
nb::str to_text(std::string_view bytes);

}  // namespace veery::python
