// Sums, averages and maxima of windows, for a vector of channels at a time.
#include "backends/hexagon/dsp/kernels.h"
#include "backends/hexagon/dsp/vectors.h"

namespace veery::hexagon::dsp {
namespace {

void accumulate(Words& sums, Vector bytes) {
  for (int part = 0; part < 4; ++part) {
    sums.parts[part] = Q6_Vuw_vrmpyacc_VuwVubRub(sums.parts[part], bytes, 1 << (8 * part));
  }
}

Vector pooled(const Pool& pool, const uint8_t* corner, int32_t rows, int32_t columns,
              const Divisor& divisor, const Rounder& rounder) {
  const auto for_each_tap = [&](const auto& visit) {
    for (int32_t y = 0; y < rows; ++y) {
      const uint8_t* row = corner + y * pool.row_step;
      for (int32_t x = 0; x < columns; ++x) visit(load(row + x * pool.column_step));
    }
  };
  const Vector start = Q6_V_vsplat_R(divisor.start);
  Words sums{{start, start, start, start}};
  if (pool.kind == Pool::Kind::sum) {
    for_each_tap([&](Vector bytes) { accumulate(sums, bytes); });
  } else {
    Vector largest = Q6_V_vzero();
    for_each_tap([&](Vector bytes) { largest = Q6_Vub_vmax_VubVub(largest, bytes); });
    if (pool.kind == Pool::Kind::max_unscaled) return rounder.clamp(largest);
    accumulate(sums, largest);
  }
  return rounder(Scaler(divisor.scale)(sums));
}

}  // namespace

void run(const Call& call, const Pool& pool) {
  const Rounder rounder(pool.rounding);
  const auto* divisors = reinterpret_cast<const Divisor*>(call.table);
  uint8_t* output = call.output;
  for (int32_t image = 0; image < pool.images; ++image) {
    for (const Reach& row : call.memory.all(pool.rows)) {
      for (const Reach& column : call.memory.all(pool.columns)) {
        const uint8_t* corner = call.input + image * pool.image_stride + row.offset + column.offset;
        const Divisor& divisor = divisors[row.divisor + column.divisor];
        for (int32_t at = 0; at < pool.channels; at += kVectorBytes) {
          store(output + at, pooled(pool, corner + at, row.count, column.count, divisor, rounder),
                pool.channels - at);
        }
        output += pool.channels;
      }
    }
  }
}

}  // namespace veery::hexagon::dsp
