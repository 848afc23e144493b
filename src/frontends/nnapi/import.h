// Lowers a finished network to a module.
//
// NNAPI lets each execution omit an input, or give a parameter such as a stride through one. So a
// module holds for the executions that agree with what its lowering assumed, and others need their
// own. Nearly all models assume nothing but that no input is omitted.
#pragma once

#include "frontends/nnapi/network.h"

namespace veery {
struct Module;
}

namespace veery::nnapi {

// What an execution gives for one input.
struct Argument {
  Dimensions dimensions{};
  std::span<const std::byte> data{};  // None if it is omitted.
};

struct Assumption {
  bool omitted = false;
  std::optional<Dimensions> dimensions{};
  std::optional<std::vector<std::byte>> data{};

  bool holds_for(const Argument& argument) const;
};

// In rising order of concern.
enum class Outcome : uint8_t {
  lowered,
  waiting,  // For an execution's arguments.
  refused,  // Compiling the module gives the reason.
};

struct ImportNotes {
  std::vector<Assumption> assumptions;  // For each input.
  std::vector<Outcome> outcomes;        // For each operation, as they were added.
};

// `arguments` are for all inputs or, before any execution, for none. The module's inputs are those
// that are not omitted.
Module import_network(const Network& network, std::span<const Argument> arguments,
                      ImportNotes& notes);

}  // namespace veery::nnapi
