// Average and maximum pools.
#include <map>

#include "backends/hexagon/numbers.h"
#include "backends/hexagon/routine.h"
#include "graph/fail.h"
#include "ops/broadcast.h"
#include "ops/image.h"

namespace veery::hexagon {
namespace {

constexpr int64_t kMostTaps = int64_t{1} << 23;  // So that a sum of bytes fits 31 bits.

bool sums_fit(const ops::Pool& pool, const Shape& input) {
  return pool.kind == ops::Pool::Kind::max ||
         std::min<int64_t>(pool.size[0], input[1]) * std::min<int64_t>(pool.size[1], input[2]) <=
             kMostTaps;
}

struct Axis {
  // Each number of taps that occurs gets a divisor index, `spacing` after the last.
  Axis(const ops::Sweep& sweep, int64_t stride, int64_t spacing)
      : step(narrow(std::min(sweep.dilation, sweep.input) * stride)) {
    std::map<int64_t, int64_t> indices;
    for (int64_t i = 0; i < sweep.output; ++i) {
      const auto taps_before = [&](int64_t position) {
        return divide_up(std::max<int64_t>(position - sweep.position(i, 0), 0), sweep.dilation);
      };
      const int64_t first = taps_before(0);
      const int64_t count =
          std::max<int64_t>(std::min(sweep.taps, taps_before(sweep.input)) - first, 0);
      const auto [entry, is_new] = indices.try_emplace(count, std::ssize(counts));
      if (is_new) counts.push_back(count);
      reaches.push_back({count > 0 ? narrow(sweep.position(i, first) * stride) : 0, narrow(count),
                         narrow(entry->second * spacing)});
      taps += static_cast<double>(count);
    }
  }

  int32_t step;
  std::vector<Reach> reaches;
  std::vector<int64_t> counts;
  double taps = 0;
};

// `origin` is the input value, as the DSP holds it, that results are measured from.
Divisor divisor_of(const ops::Pool& pool, const TensorType& from, const TensorType& to,
                   int32_t origin, int64_t count) {
  const double ratio = static_cast<double>(from.scale()) / to.scale();
  if (pool.kind == ops::Pool::Kind::max) {
    return count > 0 ? Divisor{-origin, scale_of(ratio)} : Divisor{INT16_MIN, scale_of(1)};
  }
  if (count == 0) return {zero_of(from) - origin, scale_of(1)};
  return {narrow(-count * origin), scale_of(ratio * ops::Pool::stored_multiplier(count))};
}

void lower(Lowering& lowering, const Node& node, const WeightsPointer& /*none*/) {
  const ops::Pool& pool = *node.op.as<ops::Pool>();
  const TensorType& from = lowering.type(node.inputs[0]);
  const TensorType& to = lowering.type(node.outputs[0]);
  const Shape shape = lowering.shape(node.inputs[0]);
  if (!sums_fit(pool, shape)) {
    fail(ErrorKind::limit, "an average of over {} pixels is too large for the DSP", kMostTaps);
  }
  Command command{.kernel = Kernel::pool,
                  .input = lowering.input(node.inputs[0]),
                  .output = lowering.output(node.outputs[0])};
  const ops::Strides strides = ops::strides_of(shape);
  const Axis columns(pool.window[1].sweep(shape[2], pool.size[1]), strides[2], 1);
  const Axis rows(pool.window[0].sweep(shape[1], pool.size[0]), strides[1],
                  std::ssize(columns.counts));
  Pool arguments{.kind = from == to ? Pool::Kind::max_unscaled : Pool::Kind::max,
                 .images = narrow(shape[0]),
                 .image_stride = narrow(strides[0]),
                 .channels = narrow(shape[3]),
                 .rows = lowering.list(rows.reaches),
                 .columns = lowering.list(columns.reaches),
                 .row_step = rows.step,
                 .column_step = columns.step,
                 .rounding = rounding_to(to, pool.clamp)};
  int32_t origin = zero_of(from);
  if (pool.kind == ops::Pool::Kind::average) {
    arguments.kind = Pool::Kind::sum;
    if (ops::Pool::averages_stored_values(from, to)) {
      arguments.rounding.zero_point = origin = shift_of(from.dtype);
    }
  }
  std::vector<Divisor> divisors;
  for (const int64_t height : rows.counts) {
    for (const int64_t width : columns.counts) {
      divisors.push_back(divisor_of(pool, from, to, origin, height * width));
    }
  }
  command.table = lowering.list(divisors).first;
  const auto pixels = static_cast<double>(rows.reaches.size() * columns.reaches.size());
  lowering.add(command, arguments,
               vector_packets(shape[3], 4 * shape[0]) * (rows.taps * columns.taps + 10 * pixels));
}

}  // namespace

std::optional<Routine> take_pool(const Graph& graph, const Node& node) {
  const auto* pool = node.op.as<ops::Pool>();
  if (pool == nullptr) return std::nullopt;
  const Value& input = graph.values[node.inputs[0]];
  require_activation(input.type);
  require_activation(graph.values[node.outputs[0]].type);
  require_supported(input.shape.rank() != 4 || sums_fit(*pool, input.shape),
                    "no kernel for an average of over {} pixels", kMostTaps);
  return Routine{"pool", lower};
}

}  // namespace veery::hexagon
