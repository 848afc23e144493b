#include "runtime/settled_limits.h"

#include <charconv>
#include <cstdlib>

#include "graph/fail.h"
#include "runtime/resources.h"

namespace veery {
namespace {

Limit settle(std::string_view name, std::optional<uint64_t> given, double value) {
  if (given) return {name, *given};
  const std::string variable = Limit{name}.variable();
  const char* setting = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe)
  if (const std::string_view text = setting != nullptr ? setting : ""; !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || !(value >= 0)) {
      fail(ErrorKind::invalid_argument, "{} must be a number such as 500, 8e9 or inf, not '{}'",
           variable, text);
    }
  }
  return {name, value < 0x1p64 ? static_cast<uint64_t>(value) : UINT64_MAX};
}

// Both grow with the model, so that a large one has room and a tiny file cannot ask for much.
double default_memory(const Module& module) {
  return std::min(0x1p32 + 16 * static_cast<double>(module.stored_bytes),
                  static_cast<double>(available_memory()));
}

double default_operations(const Module& module) {
  return 1e12 + 1e7 * static_cast<double>(module.stored_bytes);
}

}  // namespace

SettledLimits::SettledLimits(const Limits& given, const Module& module)
    : memory(settle("max_memory", given.max_memory, default_memory(module))),
      operations(settle("max_operations", given.max_operations, default_operations(module))),
      loop_rounds(settle("max_loop_rounds", given.max_loop_rounds, 1e7)),
      subgraph_depth(settle("max_subgraph_depth", given.max_subgraph_depth, 64)) {}

}  // namespace veery
