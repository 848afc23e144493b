// Brings a recurrent operator's weights into the forms that ops/recurrent.h takes.
#pragma once

#include "frontends/tflite/lowering.h"
#include "ops/recurrent.h"

namespace veery::tflite {

// One tensor from parts of equal shape, one after another. kNoValue if all are omitted.
ValueId stacked(Lowering& op, const Lowering::Inputs& parts);
// As float32, by its own scale or by the one that the operator implies. kNoValue stays.
ValueId as_reals(Lowering& op, ValueId id);
ValueId as_reals(Lowering& op, ValueId id, float scale);

ops::Activation activation_of(schema::ActivationFunctionType activation);

template <class Options>
ops::RowQuantizer quantizer_of(const Options& options) {
  return {.symmetric = !options.asymmetric_quantize_inputs()};
}

// What the two directions of a bidirectional operator read. An auxiliary input without weights of
// its own is the backward direction's input.
struct DirectionInputs {
  ValueId input;
  ValueId second = kNoValue;
};
// Calls `add(backward, inputs, output)` for each direction, and joins the outputs if `merge`.
void add_directions(Lowering& op, ValueId auxiliary, bool has_auxiliary_weights, bool merge,
                    const std::function<void(bool, DirectionInputs, ValueId)>& add);

}  // namespace veery::tflite
