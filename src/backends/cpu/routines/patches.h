// Copies each window of an image into a row, which makes a convolution a plain matrix product. It
// serves the GEMM hint; left to itself, the backend reads windows in place.
#pragma once

#include "backends/cpu/routines/image_window.h"

namespace veery::cpu {

// A row is [group][row of taps][tap][channel of the group], with real zeros outside the image.
PlaneId add_patches(Lowering& lowering, PlaneId image, const TensorType& type,
                    const ImageWindow& window, int64_t groups);

}  // namespace veery::cpu
