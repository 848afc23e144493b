#include "graph/levers.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "graph/fail.h"

namespace veery {
namespace {

// In the order of Lever.
constexpr std::array<std::string_view, static_cast<size_t>(Lever::parallel_packing) + 1> kNames{
    "depthwise_dot", "window_runs",   "joined_pixels", "epilogues",        "prologues",
    "tables",        "padding",       "views",         "transposes",       "chains",
    "attention",     "normalization", "winograd",      "integer_winograd", "strides",
    "dilation",      "four_bit",      "spinning",      "thread_cap",       "parallel_packing"};

}  // namespace

bool is_on(Lever lever) {
  const char* setting = std::getenv("VEERY_DISABLE");  // NOLINT(concurrency-mt-unsafe)
  if (setting == nullptr) return true;
  bool on = true;
  std::istringstream list(setting);
  for (std::string name; std::getline(list, name, ',');) {
    if (std::ranges::find(kNames, name) == kNames.end()) {
      fail(ErrorKind::invalid_argument, "VEERY_DISABLE holds the unknown name '{}'", name);
    }
    on &= name != kNames[static_cast<size_t>(lever)];
  }
  return on;
}

}  // namespace veery
