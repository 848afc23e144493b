#include "backends/cpu/routines/patches.h"

#include "graph/fail.h"

namespace veery::cpu {
namespace {

class Patches final : public Routine {
 public:
  Patches(const KernelTable& kernels, const ImageWindow& window, int64_t groups,
          const Plane& output, int32_t zero_point)
      : kernels_(kernels),
        window_(window),
        groups_(groups),
        run_(window.channels / groups * output.element_size),
        zeros_(run_) {
    traits = {.name = "patches", .cycles = static_cast<double>(output.bytes()) / 16};
    traits.calls_finish = false;
    copy_strided(output.element_size, {window.channels / groups, 0, output.element_size},
                 reinterpret_cast<const std::byte*>(&zero_point), zeros_.data());
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return window_.reads(band);
  }

  void run(const Task& task) const override {
    const int64_t width = window_.x.output;
    for (int64_t pixel = task.pixels.begin; pixel < task.pixels.end;) {
      const int64_t first = pixel % width;
      const Range columns{first, std::min(width, first + task.pixels.end - pixel)};
      for (int64_t tap = 0; tap < window_.y.taps * window_.x.taps; ++tap) {
        copy_tap(task, pixel / width, columns, tap);
      }
      pixel += columns.size();
    }
  }

 private:
  // For some columns of one row of the output.
  void copy_tap(const Task& task, int64_t row, Range columns, int64_t tap) const {
    const ops::Sweep& x = window_.x;
    const ops::Sweep& y = window_.y;
    const int64_t top = y.position(row % y.output, tap / x.taps);
    const auto left = [&](int64_t column) { return x.position(column, tap % x.taps); };
    Range inside{columns.begin, y.inside(top) ? columns.end : columns.begin};
    while (!inside.empty() && !x.inside(left(inside.begin))) ++inside.begin;
    while (!inside.empty() && !x.inside(left(inside.end - 1))) --inside.end;

    for (int64_t group = 0; group < groups_; ++group) {
      const auto copy = [&](Source from, Range part) {
        if (part.empty()) return;
        const int64_t offset = (group * y.taps * x.taps + tap) * run_;
        kernels_.copy(
            {from, part.size(), run_, task.output.target(row * x.output + part.begin, offset)}, 0);
      };
      copy({zeros_.data(), 0}, {columns.begin, inside.begin});
      copy({zeros_.data(), 0}, {inside.end, columns.end});
      if (inside.empty()) continue;
      const Source from = task.inputs[0].source(
          window_.row_start(row / y.output, top) + left(inside.begin), group * run_);
      copy({from.data, from.stride * x.stride}, inside);
    }
  }

  const KernelTable& kernels_;
  ImageWindow window_;
  int64_t groups_;
  int64_t run_;  // The bytes of one group of one pixel.
  Buffer zeros_;
};

}  // namespace

PlaneId add_patches(Lowering& lowering, PlaneId image, const TensorType& type,
                    const ImageWindow& window, int64_t groups) {
  require_supported(window.input_pixels() > 0, "the image is empty, and only its padding is not");
  const Shape shape{window.batch * window.output_pixels(),
                    window.y.taps * window.x.taps * window.channels};
  check_shape(shape);
  const Plane output = Lowering::plane_for(shape, size_of(type.dtype));
  return lowering.add(std::make_unique<Patches>(lowering.kernels(), window, groups, output,
                                                affine_of(type).zero_point),
                      {image}, output);
}

}  // namespace veery::cpu
