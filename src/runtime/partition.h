// Divides a schedule's nodes among backends, compiles them, and decides how values cross between
// them.
#pragma once

#include <vector>

#include "runtime/backend_choice.h"
#include "runtime/schedule.h"

namespace veery {

// Gives each node to the first of its candidates that takes it, and fills in the placements.
void partition(Schedule& schedule, const BackendChoice& choice);

enum class OnFailure { fail, hand_over };

// After partition(). Nodes that are handed over go to their next candidates, with the reason in
// their placements.
void compile(Schedule& schedule, const BackendChoice& choice, OnFailure on_failure);

std::vector<Support> ask_every_backend(const Schedule& schedule, const BackendChoice& choice);

}  // namespace veery
