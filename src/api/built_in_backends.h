// The backends that are part of the library.
#pragma once

#include <memory>
#include <string_view>

#include "runtime/backend.h"
#include "veery/program.h"

namespace veery {

// Throws if there is none of that name.
std::unique_ptr<const Backend> make_built_in_backend(std::string_view name, const Options& options);

}  // namespace veery
