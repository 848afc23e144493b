// The operand types that an operation takes, written as a short text of forms such as
// "FHQS4: TTi>T". A form lists the inputs, then '>' and the outputs, a letter for each:
//
//   f h i u b  Scalars: float32, float16, int32, uint32, boolean.    m  A network.
//   F H I B    Tensors of the same.                                   ?  Any type.
//   Q S A      Asymmetric uint8, int8, uint16.      Y W C  Symmetric int8, int16, per-channel int8.
//
//   T  One type throughout the form, from those before the last colon. A digit there limits its
//   rank. s  A real scalar: h if T is H, or else f.       v  A value of T: as s, or i if it is no
//   float. K  A filter: T, or C if T is quantized.         D  A bias: T, or I if T is quantized. R
//   Boxes: T, or A if T is quantized.            N  Anchors: T, or W if T is quantized.
//
// A number repeats the letter before it, and '+' does so freely. A list may end at a '|'.
#pragma once

#include <string_view>

#include "frontends/nnapi/network.h"

namespace veery::nnapi {

// Throws unless the operands, which must exist, fit one of the forms.
void check_signature(std::string_view signature, const Network& network,
                     const Operation& operation);

}  // namespace veery::nnapi
