// Elementwise nodes, which run in the epilogue of the kernel before them where they can.
#pragma once

#include "backends/opencl/lowering.h"

namespace veery::opencl {

constexpr KernelName kElementwise{"elementwise.cl", "elementwise", "RARE_FUNCTIONS"};

// A launch whose results, before its epilogue, are the input's stored values.
Launch elementwise_launch(Lowering& lowering, Access input, const Shape& shape, const Shape& whole);

// Adds the launch that computes the current node, with as many of the next as its epilogue can.
void add_with_epilogue(Lowering& lowering, std::string name, Launch launch);

}  // namespace veery::opencl
