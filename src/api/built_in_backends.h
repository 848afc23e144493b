// The backends that are part of the library.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/backend.h"
#include "veery/program.h"

namespace veery {

// Whether or not this machine has them.
std::vector<std::string_view> built_in_backend_names();

// Throws a `backend` error, with the reason, if this machine lacks it, and `invalid_argument` if
// there is none of that name.
std::unique_ptr<const Backend> make_built_in_backend(std::string_view name, const Options& options);

}  // namespace veery
