// A session with its inputs set, for the reports that run a model.
#pragma once

#include <span>

#include "veery/session.h"

namespace veery {

// With no inputs, it gets noise.
Session session_with_inputs(const Program& program, std::span<const Tensor> inputs,
                            std::string_view signature);

}  // namespace veery
