#include "backends/opencl/lowering.h"

#include "backends/opencl/elementwise.h"
#include "graph/fail.h"
#include "ops/broadcast.h"

namespace veery::opencl {

int narrow(int64_t count) {
  if (std::abs(count) > 2 * kMostElements) {
    fail(ErrorKind::limit, "a size of {} is too large for the OpenCL kernels", count);
  }
  return static_cast<int>(count);
}

Format format_of(DType dtype) {
  if (dtype == DType::float32) return kFloat;
  if (!is_integer(dtype) || veery::size_of(dtype) != 1) return kOpaque;
  return range_of(dtype).lowest < 0 ? kSignedByte : kUnsignedByte;
}

bool is_byte(const TensorType& type) {
  return type.dtype == DType::int8 || type.dtype == DType::uint8;
}

void require_real(const TensorType& type) {
  if (type.dtype == DType::float32) return;
  require_supported(is_byte(type), "no kernel for {}", type.dtype);
  require_supported(type.per_tensor(), "no kernel for {} without exactly one scale", type.dtype);
  const IntegerRange range = range_of(type.dtype);
  require_supported(type.zero_point() >= range.lowest && type.zero_point() <= range.highest,
                    "no kernel for a zero point outside {}", type.dtype);
}

Affine affine_of(const TensorType& type) {
  return is_byte(type) ? Affine{type.scale(), static_cast<float>(type.zero_point())} : Affine{1, 0};
}

Rounding rounding_to(const TensorType& type, ops::Clamp clamp) {
  Rounding rounding = kUnchanged;
  if (is_byte(type)) {
    rounding = rounding_of_steps(type, type.zero_point(), {});
    rounding.multiplier = 1.0F / type.scale();
  }
  rounding.low = clamp.low;
  rounding.high = clamp.high;
  return rounding;
}

Rounding rounding_of_steps(const TensorType& type, int zero_point, ops::Clamp clamp) {
  const IntegerRange range = ops::clamped_range(type, clamp);
  return {.low = kUnchanged.low,
          .high = kUnchanged.high,
          .quantizes = 1,
          .multiplier = 1,
          .zero = static_cast<float>(zero_point),
          .lowest = static_cast<float>(range.lowest),
          .highest = static_cast<float>(range.highest)};
}

void require_small(const ops::WindowAxis& axis, int64_t taps) {
  constexpr int64_t kFarthest = int64_t{1} << 24;
  require_supported(
      std::max<int64_t>({axis.stride, axis.before, axis.after, taps * axis.dilation}) <= kFarthest,
      "no kernel for a window, stride or padding of over {} pixels", kFarthest);
}

Sweep sweep_of(const ops::WindowAxis& axis, int64_t input, int64_t taps) {
  require_small(axis, taps);
  const ops::Sweep sweep = axis.sweep(input, taps);
  return {narrow(input), narrow(sweep.output), narrow(taps),
          axis.stride,   axis.dilation,        narrow(sweep.before)};
}

Lowering::Lowering(PlanBuilder& builder, Device& device, NodeRun nodes, Format floats)
    : builder_(builder), device_(device), nodes_(nodes), floats_(floats) {
  for (const Node* node : nodes) {
    for (const ValueId id : node->inputs) ++reads_[id];
  }
}

bool Lowering::advance() {
  const auto has_elements = [&](ValueId id) { return shape(id).element_count() > 0; };
  while (++position_ < nodes_.size()) {
    if (std::ranges::any_of(node().outputs, has_elements)) return true;
  }
  return false;
}

CommandList Lowering::finish() {
  for (const ValueId id : escaping_) add_copy(id, places_.at(id), false);
  return std::move(list_);
}

void Lowering::add_copy(ValueId value, Access access, bool to_device) {
  list_.commands.push_back(
      {Copy{builder_.buffer(value), access, builder_.view(value).byte_size(), to_device},
       {.kernel = fmt::format("copy tensor {} {} opencl", value, to_device ? "to" : "from"),
        .transfer = Transfer::copy}});
}

Access Lowering::input(ValueId value) {
  if (const auto known = places_.find(value); known != places_.end()) return known->second;
  TensorView view = builder_.view(value);
  const Format format = format_of(view.dtype());
  const auto& constant = builder_.graph().values[value].constant;
  const std::shared_ptr<const Buffer> loaded = constant ? constant->load() : nullptr;
  if (loaded) view.data = loaded->data();
  if (view.data != nullptr || view.element_count() == 0) {
    narrow(view.element_count());
    return places_[value] = {kConstants, list_.add_constants({view.bytes(), view.byte_size()}),
                             format};
  }
  const Access access = places_[value] = temporary(view.element_count(), view.dtype(), format);
  add_copy(value, access, true);
  return access;
}

Access Lowering::input(ValueId value, Format format) {
  const Access held = input(value);
  const int64_t elements = shape(value).element_count();
  if (held.format == format || elements == 0) return {held.space, held.offset, format};
  const auto [entry, is_new] = converted_.try_emplace(value);
  if (is_new) {
    Launch conversion = elementwise_launch(*this, held, {elements}, {elements});
    entry->second = conversion.job.output = temporary(elements, type(value).dtype, format);
    add(format == kHalf ? "to half" : "to float", std::move(conversion));
  }
  return entry->second;
}

Format Lowering::format_for(ValueId result) const {
  const Format format = format_of(type(result).dtype);
  return format == kFloat && !builder_.escapes(result) ? floats_ : format;
}

Access Lowering::temporary(int64_t elements, DType dtype, Format format) {
  if (elements > kMostElements) {
    fail(ErrorKind::limit, "a tensor of {} elements is past the OpenCL backend's limit of {}",
         elements, kMostElements);
  }
  list_.block_bytes.push_back(elements * size_of(dtype, format));
  return {kArena, static_cast<unsigned>(list_.block_bytes.size() - 1), format};
}

Access Lowering::output(ValueId value, Format format) {
  const Access access = temporary(shape(value).element_count(), type(value).dtype, format);
  define(value, access);
  return access;
}

void Lowering::define(ValueId value, Access access) {
  places_[value] = access;
  if (builder_.escapes(value)) escaping_.push_back(value);
}

Layout Lowering::layout(std::span<const MoveAxis> outermost_first) {
  std::vector<Axis> axes;
  for (const auto& [count, from_stride, to_stride] : outermost_first) {
    axes.insert(axes.begin(), {narrow(count), narrow(from_stride), narrow(to_stride)});
  }
  if (axes.empty()) axes.push_back({1, 0, 0});
  return {constants(axes), static_cast<int>(axes.size())};
}

Layout Lowering::layout(const Shape& whole, std::span<const int64_t> strides) {
  const ops::Strides dense = ops::strides_of(whole);
  Move move;
  for (int axis = 0; axis < whole.rank() && whole.element_count() > 0; ++axis) {
    move.axes.push_back({whole[axis], strides[axis], dense[axis]});
  }
  return layout(simplified(move).axes);
}

void Lowering::add(Launch launch, StepInfo info) {
  list_.commands.push_back({std::move(launch), std::move(info)});
}

}  // namespace veery::opencl
