// An answer as a picture: boxes or segments over the input, or the image that the model made.
#pragma once

#include "answer.h"

namespace veery::cli {

// Refuses an answer that has nothing to draw.
Picture draw(const Answer& answer, const std::optional<Sight>& sight);

}  // namespace veery::cli
