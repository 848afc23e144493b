// Quantizes float activations at run time, for products whose weights are 8-bit.
#pragma once

#include "backends/cpu/lowering.h"

namespace veery::cpu {

// Returns the plane of bytes, and a plane with one Affine for each `pixels_per_scale` of them.
std::pair<PlaneId, PlaneId> quantize_dynamically(Lowering& lowering, PlaneId input,
                                                 int64_t pixels_per_scale);

}  // namespace veery::cpu
