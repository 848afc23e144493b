// Takes the place of a source operator that Veery cannot run, so that the model still loads and
// compiling it can report all such operators at once.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/fail.h"
#include "graph/op.h"

namespace veery::ops {

struct StandIn {
  static constexpr std::string_view kName = "stand_in";
  static constexpr bool kHasEffects = true;
  std::string reason;  // With the way out, where there is one.
  // Set for a custom operator that a function of the user's could compute.
  std::optional<std::vector<std::byte>> custom_options{};

  void check(const Operands& /*operands*/) const {}
  void evaluate(const Operands& /*operands*/, Host& /*host*/) const {
    fail(ErrorKind::unsupported, "{}", reason);
  }
};

}  // namespace veery::ops
