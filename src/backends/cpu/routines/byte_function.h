// An elementwise node whose operands all follow from one 8-bit plane has only 256 cases. The
// reference computes those while planning, every rounding included, and a run looks them up.
#pragma once

#include "backends/cpu/lowering.h"

namespace veery::cpu {

// Returns false if the node must be computed; even then it notes a float result's 256 cases.
bool lower_as_byte_function(Lowering& lowering, const Node& node);

}  // namespace veery::cpu
