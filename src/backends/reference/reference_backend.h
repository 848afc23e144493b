// Runs every node by its primitive's own evaluation, one step each.
#pragma once

#include "runtime/backend.h"

namespace veery {

std::unique_ptr<const Backend> make_reference_backend();

}  // namespace veery
