// The primitives that plugins are offered, under the names and attributes of docs/backends.md.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "graph/op.h"

namespace veery::plugin {

struct Operation {
  const char* name = nullptr;
  std::vector<std::pair<const char*, std::vector<double>>> attributes{};
};

std::optional<Operation> operation_of(const Op& op);

}  // namespace veery::plugin
