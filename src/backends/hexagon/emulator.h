// The transport to a DSP that is a child process: the library's program under qemu-hexagon.
#pragma once

#include <filesystem>

#include "backends/hexagon/transport.h"

namespace veery::hexagon {

// Throws a `backend` error that says what is missing, the program or the emulator on PATH.
std::filesystem::path find_emulator();

Target emulated_by(const std::filesystem::path& emulator);

}  // namespace veery::hexagon
