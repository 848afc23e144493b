// Tensors that recurrent operators update in place. A value is written only once, so such a tensor
// lives in the session's state, and whatever else reads it gets a copy of that.
#pragma once

#include "frontends/tflite/lowering.h"
#include "ops/state.h"

namespace veery::tflite {

// The state of one of the operator's inputs. If an earlier operator or the caller gives the tensor
// a value, each run starts from that.
ops::State state_of(Lowering& op, size_t input, int64_t rows = 1, int64_t columns = 1);

// Once all of a graph's operators are lowered.
void connect_states(const ModuleScope& scope, Graph& graph);

}  // namespace veery::tflite
