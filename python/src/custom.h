// Python functions as custom operators.
#pragma once

#include <nanobind/nanobind.h>

#include "veery/custom_operator.h"

namespace veery::python {

// The result may be copied, called and destroyed without the GIL.
CustomOperator custom_operator(nanobind::callable function);

}  // namespace veery::python
