#include "ops/unfold.h"

#include "ops/checks.h"
#include "ops/movement_parts.h"

namespace veery::ops {
namespace {

// The first tap of a window whose position is not before `position`.
int64_t first_tap_from(const Sweep& sweep, int64_t index, int64_t position) {
  const int64_t distance = std::max<int64_t>(position - sweep.position(index, 0), 0);
  return std::min(divide_up(distance, sweep.dilation), sweep.taps);
}

std::array<Sweep, 3> sweeps_of(const OverlapAdd& add, const Shape& output) {
  std::array<Sweep, 3> sweeps;
  for (int i = 0; i < 3; ++i) sweeps[i] = add.window[i].sweep(output[i + 1], add.taps[i]);
  return sweeps;
}

}  // namespace

void Unfold::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, 0);
  axis.check();
  require(checked_dimension(taps) > 0, "the window is empty");
}

void Unfold::infer(const Operands& operands) const {
  Shape shape = operands.in(0).shape;
  require(shape.rank() >= 3 && operands.in(1).element_count() == 1,
          "windows cannot slide over shape {}", shape);
  const bool too_short = axis.padding == Padding::given &&
                         shape[1] + axis.before + axis.after <= (taps - 1) * axis.dilation;
  shape[1] = too_short ? 0 : axis.sweep(shape[1], taps).output;
  shape[shape.rank() - 1] *= taps;
  operands.out().shape = shape;
}

std::vector<Move> Unfold::moves(const Operands& operands) const {
  std::vector<Move> moves;
  if (operands.out().element_count() == 0) return moves;
  const Shape& shape = operands.in(0).shape;
  const Sweep sweep = axis.sweep(shape[1], taps);
  const int64_t channels = shape[shape.rank() - 1];
  const int64_t slice = shape.product(2, shape.rank());
  const auto inside = [&](int64_t index) {
    return std::pair(first_tap_from(sweep, index, 0), first_tap_from(sweep, index, sweep.input));
  };
  // Consecutive windows that have the same taps inside the input move together.
  for (int64_t first = 0, last = 0; first < sweep.output; first = last) {
    const auto [low, high] = inside(first);
    while (last < sweep.output && inside(last) == inside(first)) ++last;
    const auto add = [&](int64_t begin, int64_t end, bool fills) {
      if (begin == end) return;
      const int64_t step = fills ? 0 : 1;
      moves.push_back(
          {.input = fills ? 1 : 0,
           .from_offset = step * sweep.position(first, begin) * slice,
           .to_offset = first * slice * taps + begin * channels,
           .axes = {
               {shape[0], step * shape[1] * slice, sweep.output * slice * taps},
               {last - first, last - first > 1 ? step * sweep.stride * slice : 0, slice * taps},
               {slice / channels, step * channels, channels * taps},
               {end - begin, end - begin > 1 ? step * sweep.dilation * slice : 0, channels},
               {channels, step, 1}}});
    };
    add(0, low, true);
    add(low, high, false);
    add(high, taps, true);
  }
  return moves;
}

void OverlapAdd::check(const Operands& operands) const {
  require_counts(operands, 2, 1);
  require_indices(operands, kShapeOperands);
  require_types(operands, operands.in(0).dtype() == DType::float32 &&
                              operands.out().dtype() == DType::float32 &&
                              (!operands.has(2) || operands.in(2).dtype() == DType::float32));
  for (const WindowAxis& axis : window) axis.check();
  check_shape({taps[0], taps[1], taps[2]});
  check_clamp(clamp);
}

void OverlapAdd::infer(const Operands& operands) const {
  const Shape output(integers(operands.in(1), 5, "the output's shape"));
  check_shape(output);
  const auto [depth, height, width] = sweeps_of(*this, output);
  const Shape patches{output[0], depth.output, height.output, width.output,
                      output[4] * checked_dimension(taps[0] * taps[1] * taps[2])};
  require(operands.in(0).shape == patches, "an output of shape {} does not fit the input", output);
  require(!operands.has(2) || operands.in(2).element_count() == output[4],
          "the bias must have {} elements, one per output channel", output[4]);
  operands.out().shape = output;
}

void OverlapAdd::evaluate(const Operands& operands) const {
  const Shape& shape = operands.out().shape;
  const std::span output = operands.out().as<float>();
  if (output.empty()) return;
  const std::array<Sweep, 3> sweeps = sweeps_of(*this, shape);
  const int64_t channels = shape[4];
  const float* term = operands.in(0).as<const float>().data();
  std::ranges::fill(output, 0.0F);
  const auto sweep_axis = [&](const Sweep& sweep, int64_t index, int64_t outer, const auto& visit) {
    for (int64_t tap = 0; tap < sweep.taps; ++tap) {
      const int64_t position = sweep.position(index, tap);
      visit(outer >= 0 && sweep.inside(position) ? outer * sweep.input + position : -1);
    }
  };
  const Shape& patches = operands.in(0).shape;
  const Shape slices{patches[0] * patches[1], patches[2], patches[3], 1};
  for_each_pixel(slices, [&](int64_t /*pixel*/, int64_t slice, int64_t y, int64_t x) {
    sweep_axis(sweeps[0], slice % patches[1], slice / patches[1], [&](int64_t plane) {
      sweep_axis(sweeps[1], y, plane, [&](int64_t row) {
        sweep_axis(sweeps[2], x, row, [&](int64_t pixel) {
          for (int64_t c = 0; pixel >= 0 && c < channels; ++c)
            output[pixel * channels + c] += term[c];
          term += channels;
        });
      });
    });
  });
  const float* bias = operands.has(2) ? operands.in(2).as<const float>().data() : nullptr;
  for (int64_t first = 0; first < std::ssize(output); first += channels) {
    for (int64_t c = 0; c < channels; ++c) {
      output[first + c] =
          static_cast<float>(clamp(output[first + c] + (bias != nullptr ? bias[c] : 0)));
    }
  }
}

}  // namespace veery::ops
