// Every primitive that describes itself as moves, and the copies that other routines need.
#pragma once

#include "backends/opencl/lowering.h"

namespace veery::opencl {

constexpr KernelName kMove{"move.cl", "move"};

void add_move(Lowering& lowering, std::string name, const Move& move, DType dtype, Access from,
              Access to);

}  // namespace veery::opencl
