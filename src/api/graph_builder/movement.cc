// Operations that rearrange elements, or pick and place them by index.
#include "ops/movement.h"

#include "api/graph_builder/request.h"
#include "ops/checks.h"
#include "ops/indexing.h"
#include "ops/rearrange.h"
#include "ops/reinterpret.h"
#include "ops/scatter.h"
#include "ops/sparse_lookup.h"
#include "ops/unfold.h"
#include "ops/windows.h"

namespace veery::builder {
namespace {

using List = std::vector<int64_t>;
constexpr int kMostParts = 1 << 16;

// An operand that is left out is the real value zero, in the type of input `like`.
void zero_unless_given(Request& r, size_t position, size_t like) {
  if (r.has(position)) return;
  const ValueId zero = r.draft.reals(r.type(like), {}, std::array{0.0F});
  r.inputs.resize(std::max(r.inputs.size(), position + 1), kNoValue);
  r.inputs[position] = zero;
}

ops::Combiner combiner_of(Request& r, ops::Combiner usual = ops::Combiner::sum) {
  return r.choose("combiner", "replace sum product max min", usual);
}

ops::WindowLayout layout_of(Request& r) {
  return {r.get("window_axes", List{}), r.get("collapsed_axes", List{}), r.need<List>("start_axes"),
          r.need<int64_t>("vector_axis")};
}

// Scales along an axis follow it.
Ids transpose(Request& r) {
  TensorType type = r.type(0);
  const std::optional<Tensor> order = r.draft.known_data(r.input(1));
  if (type.quantization.scales.size() > 1 && order && ops::is_index(order->view())) {
    const List axes = ops::integers(order->view());
    const auto is_scaled = [&](int64_t axis) {
      return ops::resolve_axis(axis, static_cast<int>(axes.size())) == type.quantization.axis;
    };
    type.quantization.axis = static_cast<int>(std::ranges::find_if(axes, is_scaled) - axes.begin());
  }
  return r.emit(ops::Transpose{}, {type});
}

Ids strided_slice(Request& r) {
  return r.emit(ops::StridedSlice{r.get("begin_mask", 0U), r.get("end_mask", 0U),
                                  r.get("ellipsis_mask", 0U), r.get("new_axis_mask", 0U),
                                  r.get("shrink_axis_mask", 0U), r.flag("end_is_offset")});
}

Ids split(Request& r) {
  const int count = r.need<int>("count");
  require(count > 0 && count <= kMostParts, "it makes 1 to {} parts, not {}", kMostParts, count);
  return r.emit(ops::Split{}, Types(count, r.type(0)));
}

Ids pad(Request& r) {
  zero_unless_given(r, 2, 0);
  return r.emit(ops::Pad{});
}

Ids dilate(Request& r) {
  zero_unless_given(r, 2, 0);
  return r.emit(ops::Dilate{});
}

Ids diagonal(Request& r) {
  r.takes_at_most(2);
  zero_unless_given(r, 1, 0);
  std::swap(r.inputs[0], r.inputs[1]);
  return r.emit(ops::SetDiagonal{.fills = true});
}

Ids unfold(Request& r) {
  zero_unless_given(r, 1, 0);
  return r.emit(ops::Unfold{r.window<1>()[0], r.need<int64_t>("taps")});
}

Ids scatter_nd(Request& r) {
  zero_unless_given(r, 3, 1);
  return r.emit(ops::ScatterNd{combiner_of(r), r.flag("sparse")}, {r.type(1)});
}

Ids sparse_lookup(Request& r) {
  return r.emit(
      ops::SparseLookup{r.choose("divisor", "none weights norm", ops::SparseLookup::Divisor{})},
      {{DType::float32}});
}

auto space_to_depth(bool inverse) {
  return [inverse](Request& r) { return r.emit(ops::SpaceToDepth{r.need<int>("block"), inverse}); };
}

}  // namespace

Operations movement_operations() {
  return {
      {"reshape", as_is(ops::Reshape{})},
      {"squeeze",
       [](Request& r) { return r.emit(ops::Squeeze{r.get("axes", std::vector<int>{})}); }},
      {"expand_dims", as_is(ops::ExpandDims{})},
      {"transpose", transpose},
      {"reverse", as_is(ops::Reverse{})},
      {"slice", as_is(ops::Slice{})},
      {"strided_slice", strided_slice},
      {"split", split},
      {"concat", [](Request& r) { return r.emit(ops::Concat{r.need<int>("axis")}); }},
      {"tile", as_is(ops::Tile{})},
      {"broadcast_to", as_is(ops::BroadcastTo{})},
      {"pad", pad},
      {"mirror_pad", [](Request& r) { return r.emit(ops::MirrorPad{r.flag("repeats_edge")}); }},
      {"crop", as_is(ops::Crop{})},
      {"dilate", dilate},
      {"space_to_depth", space_to_depth(false)},
      {"depth_to_space", space_to_depth(true)},
      {"space_to_batch", as_is(ops::SpaceToBatch{false})},
      {"batch_to_space", as_is(ops::SpaceToBatch{true})},
      {"diagonal", diagonal},
      {"set_diagonal", as_is(ops::SetDiagonal{})},
      {"unfold", unfold},
      {"overlap_add",
       [](Request& r) {
         return r.emit(
             ops::OverlapAdd{r.window<3>(), r.need<std::array<int64_t, 3>>("taps"), r.clamp()});
       }},
      {"bitcast", [](Request& r) { return r.emit(ops::Bitcast{}, {r.stated_result()}); }},
      {"shape_of", giving(DType::int32, ops::ShapeOf{})},
      {"broadcast_shapes", as_is(ops::BroadcastShapes{})},

      {"gather",
       [](Request& r) {
         return r.emit(ops::Gather{r.get("axis", 0), r.get("batch_dims", 0)});
       }},
      {"gather_nd", as_is(ops::GatherNd{})},
      {"where", giving(DType::int64, ops::Where{})},
      {"scatter_nd", scatter_nd},
      {"reduce_segments",
       [](Request& r) {
         return r.emit(ops::ReduceSegments{combiner_of(r), r.flag("sorted")});
       }},
      {"one_hot", [](Request& r) { return r.emit(ops::OneHot{r.get("axis", -1)}, {r.type(2)}); }},
      {"update_slice", as_is(ops::UpdateSlice{})},
      {"reverse_sequence",
       [](Request& r) {
         return r.emit(ops::ReverseSequence{r.get("sequence_axis", 1), r.get("batch_axis", 0)});
       }},
      {"sparse_lookup", sparse_lookup},
      {"gather_windows",
       [](Request& r) {
         return r.emit(ops::GatherWindows{layout_of(r), r.need<Shape>("window")});
       }},
      {"scatter_windows",
       [](Request& r) {
         return r.emit(ops::ScatterWindows{layout_of(r), combiner_of(r, ops::Combiner::replace)});
       }},
      {"reduce_window", [](Request& r) { return r.emit(ops::ReduceWindow{combiner_of(r)}); }},
  };
}

}  // namespace veery::builder
