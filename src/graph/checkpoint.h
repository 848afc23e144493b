// Lets a run end in the middle of a primitive.
#pragma once

namespace veery {

// Throws if this thread's run must end, and does nothing outside a run or on a worker. It costs a
// few nanoseconds, so call it for each row of a loop that can be long. `steps` counts work that
// ops::work_of cannot see in the shapes, such as the pairs of boxes compared, towards
// max_operations.
void checkpoint(double steps = 0);

// What one step of scalar code counts as.
constexpr double kOperationsPerStep = 16;

}  // namespace veery
