// The checks that most primitives share, so that one fault has one wording.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/fail.h"
#include "graph/op.h"
#include "graph/types.h"
#include "ops/numerics.h"

namespace veery::ops {

// The first `required` inputs must be there, and at most `optional` more may follow.
void require_counts(const Operands& operands, size_t required, size_t optional = 0,
                    size_t outputs = 1);
// Refuses the operands' mix of types unless `supported`.
void require_types(const Operands& operands, bool supported);
// The inputs whose bits are set, where present, must be int32 or int64.
void require_indices(const Operands& operands, uint32_t inputs);
void require_rank(const TensorView& tensor, int rank, std::string_view what);
void require_scalar(const TensorView& tensor, std::string_view what);  // One element, in any rank.
void check_clamp(Clamp clamp);
// Throws unless the tensor has as many scales as its shape needs.
void check_quantization(const TensorView& tensor);

bool is_index(const TensorView& tensor);
// A float or an integer of at least 8 bits that an int64 holds, with at most one scale.
bool is_number(const TensorView& tensor);
// An integer that stands for itself. The scale of one with 32 bits or more is only a remark.
bool is_plain_integer(const TensorView& tensor);
// A number that is not a plain integer.
bool is_real(const TensorView& tensor);

// In [0, rank), where a negative axis counts from the end.
int resolve_axis(int64_t axis, int rank);
// Returns `size` if it can be a dimension.
int64_t checked_dimension(int64_t size);

// The data of a shape operand.
std::vector<int64_t> integers(const TensorView& tensor);
std::vector<int64_t> integers(const TensorView& tensor, int64_t count, std::string_view what);

}  // namespace veery::ops
