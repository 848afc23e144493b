#include "api/built_in_backends.h"

#include <fmt/format.h>

#include "backends/cpu/cpu_backend.h"
#include "backends/hexagon/hexagon_backend.h"
#include "backends/opencl/opencl_backend.h"
#include "backends/reference/reference_backend.h"
#include "graph/fail.h"

namespace veery {

std::vector<std::string_view> built_in_backend_names() {
  return {"cpu", "opencl", "hexagon", "reference"};
}

std::unique_ptr<const Backend> make_built_in_backend(std::string_view name,
                                                     const Options& options) {
  if (name == "cpu")
    return make_cpu_backend(cpu::chosen_tier(), options.threads, options.precision);
  if (name == "opencl") return make_opencl_backend(options.precision);
  if (name == "hexagon") return make_hexagon_backend();
  if (name == "reference") return make_reference_backend();
  fail(ErrorKind::invalid_argument, "unknown backend '{}': choose from {}", name,
       fmt::join(built_in_backend_names(), ", "));
}

}  // namespace veery
