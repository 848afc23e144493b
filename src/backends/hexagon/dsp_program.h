// The program of dsp/, which the build puts into the library.
#pragma once

#include <cstddef>
#include <span>

namespace veery::hexagon {

// A static executable for Linux on Hexagon; empty if the build lacked the tools.
std::span<const std::byte> dsp_program();

}  // namespace veery::hexagon
