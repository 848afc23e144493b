// The backend for the vector unit (HVX) of Qualcomm's Hexagon DSP. It runs 8-bit networks.
#pragma once

#include <memory>

#include "runtime/backend.h"

namespace veery {
namespace hexagon {
struct Target;
}

// Under qemu-hexagon. Without it, or the DSP's program, this throws a `backend` error that says so.
std::unique_ptr<const Backend> make_hexagon_backend();
std::unique_ptr<const Backend> make_hexagon_backend(hexagon::Target target);

}  // namespace veery
