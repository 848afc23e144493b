// The fixed-point LSTM, for take_recurrent().
#pragma once

#include "backends/cpu/cpu_node.h"

namespace veery::cpu {

std::unique_ptr<CpuNode> take_integer_lstm(const NodeContext& context);

}  // namespace veery::cpu
