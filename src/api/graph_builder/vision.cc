// Operations on images and boxes, among them Compute Library's that TFLite lacks.
#include <cmath>

#include "api/graph_builder/request.h"
#include "ops/class_suppression.h"
#include "ops/detection.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/keypoints.h"
#include "ops/movement.h"
#include "ops/proposals.h"
#include "ops/rearrange.h"
#include "ops/reduction.h"
#include "ops/roi_align.h"
#include "ops/roi_pool.h"
#include "ops/shuffle.h"
#include "ops/single_shot.h"
#include "ops/suppression.h"
#include "ops/unpool.h"

namespace veery::builder {
namespace {

using Pair = std::array<int, 2>;
using RealPair = std::array<float, 2>;
using Reals = std::vector<float>;
const TensorType kFloat{DType::float32};

bool channels_first(Request& r) { return r.choose("layout", "nhwc nchw", false); }

// Adds a primitive whose first input and output are NHWC, in the caller's layout.
Ids emit_in_layout(Request& r, Op op) {
  if (!channels_first(r)) return r.emit(std::move(op));
  Draft& draft = r.draft;
  const ValueId image = draft.compute(ops::Transpose{}, {r.input(0), draft.integers({0, 2, 3, 1})});
  r.inputs[0] = image;
  const ValueId result = r.emit(std::move(op))[0];
  return {draft.compute(ops::Transpose{}, {result, draft.integers({0, 3, 1, 2})})};
}

ValueId converted(Draft& draft, ValueId value, const TensorType& type, ops::Clamp clamp = {}) {
  if (draft.type(value) == type && clamp == ops::Clamp{}) return value;
  return draft.compute(ops::Unary{.clamp = clamp}, {value}, type);
}

// The size of the first input's channel axis, if that is known.
std::optional<int64_t> channel_count(Request& r) {
  const std::optional<Shape> shape = r.draft.shape(r.input(0));
  if (!shape) return std::nullopt;
  const int axis = shape->rank() - (channels_first(r) ? 3 : 1);
  require(axis >= 0, "shape {} has no channels", *shape);
  return (*shape)[axis];
}

auto pool(ops::Pool::Kind kind) {
  return [kind](Request& r) {
    return r.emit(ops::Pool{kind, r.need<Pair>("size"), r.window(), r.clamp()});
  };
}

Ids resize(Request& r) {
  const bool corners = r.flag("align_corners");
  return r.emit(ops::Resize{r.choose("interpolation", "nearest bilinear", true), corners,
                            r.get("half_pixel_centers", !corners)});
}

Ids channel_shuffle(Request& r) {
  return r.emit(
      ops::ChannelShuffle{r.need<int>("groups"), r.get("axis", channels_first(r) ? -3 : -1)});
}

Ids normalize_planar_yuv(Request& r) {
  r.takes_at_most(3);
  Draft& draft = r.draft;
  const std::optional<int64_t> channels = channel_count(r);
  const auto per_channel = [&](size_t position) {
    const std::optional<Shape> shape = draft.shape(r.input(position));
    require(!channels || !shape || *shape == Shape{*channels},
            "the mean and the deviation need one value for each of {} channels",
            channels.value_or(0));
    const ValueId real = converted(draft, r.input(position), kFloat);
    return channels_first(r) ? draft.compute(ops::Reshape{}, {real, draft.integers({-1, 1, 1})})
                             : real;
  };
  const ValueId mean = per_channel(1);
  const ValueId deviation = per_channel(2);
  ValueId x = converted(draft, r.input(0), kFloat);
  x = draft.compute(ops::Binary{ops::Binary::Kind::sub}, {x, mean});
  x = draft.compute(ops::Binary{ops::Binary::Kind::div}, {x, deviation});
  return {converted(draft, x, r.result(r.type(0)))};
}

Ids yolo(Request& r) {
  r.takes_at_most(1);
  Draft& draft = r.draft;
  const int64_t period = int64_t{r.need<int>("classes")} + 5;
  const std::optional<int64_t> channels = channel_count(r);
  if (!channels) fail(ErrorKind::unsupported, "the shape of its input must not depend on data");
  require(period > 5 && *channels % period == 0, "{} channels do not hold boxes of {} classes",
          *channels, period - 5);
  Reals is_size(*channels);
  for (int64_t c = 0; c < *channels; c += period) is_size[c + 2] = is_size[c + 3] = 1;
  const ValueId mask = draft.reals(
      {DType::boolean}, channels_first(r) ? Shape{*channels, 1, 1} : Shape{*channels}, is_size);
  const Activation activation = read_activation(r, "", "logistic");
  const ValueId x = converted(draft, r.input(0), kFloat);
  const ValueId activated = activation.function ? draft.compute(*activation.function, {x})
                                                : converted(draft, x, kFloat, activation.clamp);
  return {converted(draft, draft.compute(ops::Select{}, {mask, x, activated}, kFloat),
                    r.result(r.type(0)))};
}

Ids priorbox(Request& r) {
  return r.emit(ops::PriorBoxes{r.need<Reals>("min_sizes"), r.get("max_sizes", Reals{}),
                                r.get("aspect_ratios", Reals{}), r.get("flip", true),
                                r.flag("clip"), r.get("variances", Reals{0.1F}),
                                r.get("offset", 0.5F), r.get("image_size", RealPair{}),
                                r.get("steps", RealPair{}), channels_first(r)},
                {kFloat});
}

Ids detection_output(Request& r) {
  const ops::DetectionOutput usual;
  return r.emit(ops::DetectionOutput{
      r.need<int>("classes"), r.need<int>("keep_top_k"), r.need<float>("nms_threshold"),
      r.choose("code_type", "corner corner_size center_size", usual.coding),
      r.get("share_location", true), r.flag("variance_encoded_in_target"),
      r.get("background_label_id", -1), r.get("confidence_threshold", usual.score_limit),
      r.get("top_k", -1), r.get("eta", 1.0F)});
}

ops::BoxDecoding caffe2_decoding() { return {.extra = 1, .most_growth = std::log(1000.0F / 16)}; }

// The image's height and width in whole pixels, once divided by `scale`.
ValueId image_size(Request& r, float scale) {
  auto size = r.need<RealPair>("image_size");
  require(scale > 0, "the scale cannot be {}", scale);
  for (float& side : size) {
    require(side / scale >= 0.5F, "the image cannot be {} pixels across", side / scale);
    side = std::floor(side / scale + 0.5F);
  }
  return r.draft.reals(kFloat, {1, 2}, size);
}

Ids bounding_box_transform(Request& r) {
  r.takes_at_most(2);
  const float scale = r.get("scale", 1.0F);
  ops::BoxTransform op{caffe2_decoding(), scale, r.flag("apply_scale") ? scale : 1};
  op.decoding.weights = r.get("weights", op.decoding.weights);
  op.decoding.most_growth = r.get("clip", op.decoding.most_growth);
  op.decoding.removes_extra = r.flag("correct_transform_coords");
  r.inputs = {r.input(0), r.input(1), image_size(r, scale)};
  return r.emit(op);
}

Ids roi_align(Request& r) {
  return emit_in_layout(r,
                        ops::RoiAlign{r.need<Pair>("size"), r.get("spatial_scale", RealPair{1, 1}),
                                      r.get("sampling_ratio", Pair{})});
}

Ids roi_pool(Request& r) {
  return emit_in_layout(r,
                        ops::RoiPool{r.need<Pair>("size"), r.get("spatial_scale", RealPair{1, 1})});
}

Ids class_suppression(Request& r) {
  const float least = r.get("score_threshold", 0.0F);
  // A hidden box has a score of zero, which must not reach the second threshold by default.
  const ops::ClassSuppression op{
      r.choose("decay", "hard linear gaussian", ops::ClassSuppression::Decay{}),
      r.get("overlap_threshold", 0.5F),
      r.get("sigma", 1.0F),
      least,
      r.get("decayed_threshold", std::max(least, std::numeric_limits<float>::min())),
      r.get("max_detections", -1)};
  return r.emit(op, {r.type(0), r.type(1), {DType::int32}, {DType::int32}});
}

Ids generate_proposals(Request& r) {
  r.takes_at_most(3);
  Draft& draft = r.draft;
  const float stride = 1 / r.get("spatial_scale", 1.0F);
  const int before = r.get("pre_nms_top_n", 6000);
  const int after = r.get("post_nms_top_n", 300);
  require(before > 0 && after > 0, "the numbers of proposals must be positive");
  const ops::Proposals op{.decoding = caffe2_decoding(),
                          .stride = {stride, stride},
                          .score_limit = 0,
                          .most_kept = std::min(before, after),
                          .overlap_limit = r.get("nms_threshold", 0.7F),
                          .least_side = r.get("min_size", 16.0F) * r.get("image_scale", 1.0F),
                          .sizes_intersections = r.flag("min_size_of_intersections")};
  const auto as_batch = [&](size_t position) {
    const std::optional<Shape> shape = draft.shape(r.input(position));
    require(!shape || shape->rank() == 3, "input {} must have 3 dimensions", position);
    return draft.compute(ops::ExpandDims{}, {r.input(position), draft.integers({0})});
  };
  const TensorType boxes =
      r.result(r.type(0).quantized() ? TensorType{DType::uint16, {{0.125F}, {0}}} : r.type(0));
  const Ids found =
      draft.add_node(op, {as_batch(0), as_batch(1), r.input(2), image_size(r, 1)},
                     {r.result(r.type(0), 1), boxes, {DType::int32}, r.result({DType::uint32}, 2)});
  // The column in front is the image's index, which roi_align takes as a stored value.
  const Tensor zero(boxes, {});
  const ValueId column = draft.integers({0, 0, 1, 0}, Shape{2, 2});
  return {draft.compute(ops::Pad{}, {found[1], column, draft.constant(zero.view())}), found[0],
          found[3]};
}

Ids non_max_suppression(Request& r) {
  Types types{{DType::int32}, {DType::int32}};
  if (r.inputs.size() > 5) types.insert(types.begin() + 1, kFloat);
  return r.emit(ops::NonMaxSuppression{}, types);
}

Ids detection_post_process(Request& r) {
  r.takes_at_most(3);
  const ops::DetectionPostProcess op{r.need<int>("classes"),
                                     r.need<int>("max_detections"),
                                     r.get("classes_per_detection", 1),
                                     r.flag("per_class"),
                                     r.get("detections_per_class", 100),
                                     r.get("score_threshold", 0.0F),
                                     r.get("overlap_threshold", 0.5F),
                                     r.get("scales", std::array<float, 4>{1, 1, 1, 1})};
  r.inputs = {r.input(0), r.input(1), r.input(2)};
  if (!op.per_class) {
    Draft& draft = r.draft;
    const ValueId begin = draft.integers({0, -int64_t{op.classes}});  // [..., -classes:]
    const ValueId scores = draft.compute(ops::StridedSlice{.end_mask = 0b10, .ellipsis_mask = 0b01},
                                         {r.input(1), begin, begin, draft.integers({1, 1})});
    const ValueId best =
        draft.compute(ops::Reduce{ops::Reduce::Kind::max}, {scores, draft.integers({-1})});
    r.inputs.push_back(converted(draft, best, kFloat));
  }
  return r.emit(op, Types(4, kFloat));
}

}  // namespace

Operations vision_operations() {
  return {
      {"max_pool", pool(ops::Pool::Kind::max)},
      {"average_pool", pool(ops::Pool::Kind::average)},
      {"pool_positions",
       [](Request& r) {
         return r.emit(ops::PoolPositions{r.need<Pair>("size"), r.window()});
       }},
      {"unpool", [](Request& r) { return r.emit(ops::Unpool{r.need<Pair>("size")}); }},
      {"resize", resize},
      {"non_max_suppression", non_max_suppression},
      {"detection_post_process", detection_post_process},
      {"class_suppression", class_suppression},
      {"roi_pool", roi_pool},
      {"heatmap_peaks",
       [](Request& r) {
         return r.emit(ops::HeatmapPeaks{}, {r.type(0), r.type(1)});
       }},

      {"channel_shuffle", channel_shuffle},
      {"reorg",
       [](Request& r) { return emit_in_layout(r, ops::SpaceToDepth{r.need<int>("stride")}); }},
      {"normalize_planar_yuv", normalize_planar_yuv},
      {"yolo", yolo},
      {"priorbox", priorbox},
      {"detection_output", detection_output},
      {"bounding_box_transform", bounding_box_transform},
      {"roi_align", roi_align},
      {"generate_proposals", generate_proposals},
  };
}

}  // namespace veery::builder
