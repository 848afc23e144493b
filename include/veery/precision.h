// How much accuracy a program may give up for speed.
#pragma once

namespace veery {

// All but `exact` are refused unless one of the program's backends has that arithmetic.
enum class Precision {
  exact,
  // Larger float convolutions and products round their factors to 8 significant bits. The CPU
  // backend has it with AVX-512 BF16.
  bfloat16,
  // Float arithmetic may have 11 significant bits, and overflow above 65504.
  float16,
};

}  // namespace veery
