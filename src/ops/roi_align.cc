#include "ops/roi_align.h"

#include <cmath>

#include "graph/checkpoint.h"
#include "graph/memory_budget.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/positions.h"

namespace veery::ops {
namespace {

enum Input : uint8_t { kImage, kBoxes, kImages };
constexpr int kMostSamples = 1024;

}  // namespace

void RoiAlign::check(const Operands& operands) const {
  require_counts(operands, 2, 1);
  require_indices(operands, 1U << kImages);
  require_types(operands, is_real(operands.in(kImage)) && is_real(operands.in(kBoxes)) &&
                              is_real(operands.out()));
  for (const int axis : {0, 1}) {
    require(size[axis] > 0, "the output size {} is not positive", size[axis]);
    require(scale[axis] > 0 && std::isfinite(scale[axis]), "the scale cannot be {}", scale[axis]);
    require(samples[axis] >= 0 && samples[axis] <= kMostSamples,
            "a cell takes from 0 to {} samples along an axis, not {}", kMostSamples, samples[axis]);
  }
}

void RoiAlign::infer(const Operands& operands) const {
  require_rank(operands.in(kImage), 4, "the input");
  const Shape& input = operands.in(kImage).shape;
  const Shape& boxes = operands.in(kBoxes).shape;
  require(input[1] > 0 && input[2] > 0, "an input of shape {} has no pixels", input);
  const int columns = operands.has(kImages) ? 4 : 5;
  require(boxes.rank() == 2 && boxes[1] == columns, "the boxes must have shape [n, {}], not {}",
          columns, boxes);
  require(!operands.has(kImages) || operands.in(kImages).shape == Shape{boxes[0]},
          "each of {} boxes needs the index of its image", boxes[0]);
  operands.out().shape = {boxes[0], size[0], size[1], input[3]};
}

RoiAlign::Region RoiAlign::region(const Operands& operands, int64_t box) const {
  const Shape& input = operands.in(kImage).shape;
  const Elements boxes(operands.in(kBoxes));
  const int64_t first = operands.has(kImages) ? 4 * box : 5 * box + 1;
  const double image = operands.has(kImages)
                           ? static_cast<double>(Indices(operands.in(kImages))[box])
                           : boxes.stored(first - 1);
  if (!(image >= 0 && image < static_cast<double>(input[0]))) {
    fail(ErrorKind::invalid_argument, "box {} is of image {}, but there are {}", box, image,
         input[0]);
  }
  Region result{static_cast<int64_t>(image)};
  for (const int axis : {0, 1}) {
    const float start = static_cast<float>(boxes.real(first + 1 - axis)) * scale[axis];
    const float end = static_cast<float>(boxes.real(first + 3 - axis)) * scale[axis];
    if (strict && !(start >= 0 && start <= end && end <= static_cast<float>(input[1 + axis]))) {
      fail(ErrorKind::invalid_argument, "box {} runs from {} to {} along an axis of {} pixels", box,
           start, end, input[1 + axis]);
    }
    result.start[axis] = start;
    result.cell[axis] = std::max(end - start, 1.0F) / static_cast<float>(size[axis]);
  }
  return result;
}

std::span<const RoiAlign::Tap> RoiAlign::taps(const Region& region, int axis, int64_t index,
                                              int64_t extent, Tap* room) const {
  const float cell = region.cell[axis];
  const auto edge = [&](int64_t at) {
    return std::clamp(region.start[axis] + static_cast<float>(at) * cell, 0.0F,
                      static_cast<float>(extent));
  };
  const double start = edge(index);
  if (!strict && !(start < edge(index + 1))) return {};

  // Samples only move forward, so a position is new or one of the last two.
  size_t used = 0;
  const auto add = [&](int64_t position, double weight) {
    if (used == 0 || room[used - 1].position < position) room[used++] = {position, 0};
    room[used - 1 - (room[used - 1].position - position)].weight += static_cast<float>(weight);
  };
  const double count = samples[axis] > 0 ? samples[axis] : static_cast<double>(std::ceil(cell));
  const double share = 1 / count;
  for (int64_t sample = 0; static_cast<double>(sample) < count; ++sample) {
    const double at = start + (static_cast<double>(sample) + 0.5) * cell * share;
    if (!(at < static_cast<double>(extent - 1))) {
      add(extent - 1, 1 - static_cast<double>(sample) * share);
      break;
    }
    const auto low = static_cast<int64_t>(at);
    const double fraction = at - static_cast<double>(low);
    add(low, (1 - fraction) * share);
    add(low + 1, fraction * share);
  }
  return {room, used};
}

void RoiAlign::evaluate(const Operands& operands) const {
  if (operands.out().element_count() == 0) return;
  const Shape& shape = operands.in(kImage).shape;
  const int64_t channels = shape[3];
  const std::vector<float> input = real_values(operands.in(kImage));
  MemoryBudget::require_room((shape[1] + shape[2]) * sizeof(Tap));
  std::vector<Tap> rows(shape[1]);
  std::vector<Tap> columns(shape[2]);
  std::vector<float> sums(channels);
  TensorView pixel{operands.out().type, {channels}, operands.out().data};
  for (int64_t box = 0; box < operands.out().shape[0]; ++box) {
    const Region place = region(operands, box);
    for (int64_t y = 0; y < size[0]; ++y) {
      checkpoint();
      const std::span down = taps(place, 0, y, shape[1], rows.data());
      for (int64_t x = 0; x < size[1]; ++x) {
        const std::span across = taps(place, 1, x, shape[2], columns.data());
        std::ranges::fill(sums, 0.0F);
        for (const Tap& row : down) {
          const int64_t first = (place.image * shape[1] + row.position) * shape[2];
          for (const Tap& column : across) {
            const float* from = &input[(first + column.position) * channels];
            for (int64_t i = 0; i < channels; ++i) sums[i] += row.weight * column.weight * from[i];
          }
        }
        assign_real_values(pixel, sums);
        pixel.data = pixel.bytes() + pixel.byte_size();
      }
    }
  }
}

}  // namespace veery::ops
