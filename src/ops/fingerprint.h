// FarmHash's Fingerprint64, whose values are fixed for good and which trained models depend on.
#pragma once

#include <cstdint>
#include <string_view>

namespace veery::ops {

uint64_t fingerprint(std::string_view bytes);

}  // namespace veery::ops
