// Operators that are several primitives, and that more than one frontend has.
#pragma once

#include "ops/composer.h"

namespace veery::ops {

// Shapes as values of the graph, so that they follow a resize. Planning computes them.
ValueId shape_of(Composer& graph, ValueId id);
// Those of `id` in [first, last).
ValueId dimensions(Composer& graph, ValueId id, int first, int last);
// One shape from lists of dimensions.
ValueId joined(Composer& graph, const Composer::Inputs& parts);
ValueId reshaped(Composer& graph, ValueId id, const Composer::Inputs& parts);

// From [1, KH, KW, O] to Conv's [O, KH, KW, 1].
ValueId depthwise_weights(Composer& graph, ValueId weights);
// Each box's best score among the last `classes`, as DetectionPostProcess takes it.
ValueId best_scores(Composer& graph, ValueId scores, int classes);

// The parts side by side along a new axis.
void add_stack(Composer& graph, Composer::Inputs parts, int axis, ValueId output);
// Borders for the spatial axes alone, with none added for the batch and the channels.
ValueId image_borders(Composer& graph, ValueId spatial);
// The input, padded with zeros along its spatial axes, for SpaceToBatch.
ValueId padded_image(Composer& graph, ValueId input, ValueId spatial_borders);
void add_l2_normalization(Composer& graph, ValueId input, int axis, ValueId output);
// From the sums of the input, cell, forget and output gates, side by side.
void add_basic_lstm_cell(Composer& graph, ValueId sums, ValueId last_cell, ValueId cell,
                         ValueId output);

}  // namespace veery::ops
