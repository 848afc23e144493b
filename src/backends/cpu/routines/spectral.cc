// Fourier transforms along the last axis, and the parts of complex numbers.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "backends/cpu/cpu_node.h"
#include "graph/fail.h"
#include "ops/elementwise.h"
#include "ops/spectral.h"

namespace veery::cpu {
namespace {

// Transposes a vector's worth of rows, so that each lane transforms one.
class RealFft final : public Routine {
 public:
  RealFft(const KernelTable& kernels, int64_t rows, int64_t rows_apart, int64_t width,
          int64_t length)
      : kernels_(kernels),
        rows_apart_(rows_apart),
        width_(std::min(width, length)),
        length_(length),
        charge_(length * (sizeof(float) + sizeof(int64_t))) {
    for (int64_t k = 0; k < length / 2; ++k) {
      const double angle =
          -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
      twiddles_.push_back(static_cast<float>(std::cos(angle)));
      twiddles_.push_back(static_cast<float>(std::sin(angle)));
    }
    for (reversed_ = {0}; std::ssize(reversed_) < length;) {
      const size_t half = reversed_.size();
      for (size_t i = 0; i < half; ++i) reversed_.push_back((reversed_[i] *= 2) + 1);
    }
    traits = {
        .name = "fft",
        .cycles = 30.0 * static_cast<double>(divide_up(rows, kernels.lanes) * length),
        .pixel_granule = kernels.lanes,
        .scratch_bytes = static_cast<size_t>((3 * length + 2) * kernels.lanes) * sizeof(float),
        .calls_finish = false};
  }

  void run(const Task& task) const override {
    const int64_t line = kernels_.lanes * int64_t{sizeof(float)};
    std::byte* real = task.scratch;
    std::byte* imaginary = real + length_ * line;
    std::byte* staged = imaginary + length_ * line;
    const int64_t bins = length_ / 2 + 1;
    for (int64_t row = task.pixels.begin; row < task.pixels.end; row += kernels_.lanes) {
      const int64_t rows = std::min<int64_t>(kernels_.lanes, task.pixels.end - row);
      std::memset(staged, 0, length_ * line);
      const View& input = task.inputs[0];
      if (rows_apart_ > 0) {
        kernels_.transpose[2]({{input.pixel(row * rows_apart_), input.stride * rows_apart_},
                               rows,
                               width_,
                               {staged, line}});
      }
      for (int64_t i = 0; i < length_; ++i)
        std::memcpy(real + reversed_[i] * line, staged + i * line, line);
      kernels_.fft(reinterpret_cast<float*>(real), reinterpret_cast<float*>(imaginary), length_,
                   twiddles_.data());
      kernels_.copy({{real, line}, bins, line, {staged, 2 * line}}, 0);
      kernels_.copy({{imaginary, line}, bins, line, {staged + line, 2 * line}}, 0);
      kernels_.transpose[2]({{staged, line}, 2 * bins, rows, task.output.target(row)});
    }
  }

 private:
  const KernelTable& kernels_;
  int64_t rows_apart_;
  int64_t width_;
  int64_t length_;
  MemoryCharge charge_;
  std::vector<float> twiddles_;
  std::vector<int64_t> reversed_;
};

class ComplexPart final : public Routine {
 public:
  using Kind = ops::ComplexPart::Kind;

  ComplexPart(const KernelTable& kernels, const Plane& output, Kind kind)
      : kernels_(kernels), kind_(kind) {
    traits = {.name = kind == Kind::magnitude ? "magnitude" : "complex_part",
              .cycles = 3.0 * static_cast<double>(output.bytes()) / kernels.lanes};
    traits.strided = false;
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override { return band; }

  void run(const Task& task) const override {
    const std::byte* from = task.inputs[0].pixel(task.pixels.begin);
    std::byte* to = task.output.pixel(task.pixels.begin);
    const int64_t count = task.pixels.size() * task.columns.size();
    if (kind_ == Kind::magnitude) {
      kernels_.magnitude(reinterpret_cast<const float*>(from), count, reinterpret_cast<float*>(to));
    } else {
      copy_strided(4, {count, 8, 4}, from + (kind_ == Kind::imaginary ? 4 : 0), to);
    }
    task.finish(task.pixels, task.columns);
  }

 private:
  const KernelTable& kernels_;
  Kind kind_;
};

}  // namespace

std::unique_ptr<CpuNode> take_spectral(const NodeContext& context) {
  const Node& node = context.node;
  if (node.op.as<ops::RealFft2d>() != nullptr) {
    const Value& lengths = context.input(1);
    require_supported(lengths.constant && lengths.type.dtype == DType::int32 &&
                          lengths.shape == Shape{2} &&
                          lengths.constant->load()->as<int32_t>()[0] == 1,
                      "no kernel for two dimensions");
    return lowered_by([&node,
                       length = lengths.constant->load()->as<int32_t>()[1]](Lowering& lowering) {
      const Shape shape = lowering.shape(node.inputs[0]);
      const Plane output = lowering.plane_for(node.outputs[0]);
      auto routine =
          std::make_unique<RealFft>(lowering.kernels(), output.pixels, shape[shape.rank() - 2],
                                    shape[shape.rank() - 1], length);
      lowering.define(node.outputs[0],
                      lowering.add(std::move(routine), {lowering.input(node.inputs[0])}, output));
    });
  }
  const auto* part = node.op.as<ops::ComplexPart>();
  const bool is_complex = context.has(0) && context.input(0).type.dtype == DType::complex64;
  const bool casts = node.op.as<ops::Cast>() != nullptr && is_complex &&
                     context.output().type.dtype == DType::float32;
  if (part == nullptr && !casts) return nullptr;
  require_supported(is_complex, "no {} kernel", context.input(0).type.dtype);
  return lowered_by([&node,
                     kind = casts ? ComplexPart::Kind::real : part->kind](Lowering& lowering) {
    const Plane output = lowering.plane_for(node.outputs[0]);
    lowering.define(node.outputs[0],
                    lowering.add(std::make_unique<ComplexPart>(lowering.kernels(), output, kind),
                                 {lowering.input(node.inputs[0])}, output));
  });
}

}  // namespace veery::cpu
