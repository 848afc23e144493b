#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/recurrent_parts.h"

namespace veery::ops {

void Svdf::wrap(std::span<float> totals) const {
  if (sum_step == 0) return;
  const float limit = 0x1p31F * sum_step;
  for (float& total : totals) {
    if (std::abs(total) > limit) total = std::remainder(total, 2 * limit);
  }
}

void Svdf::check(const Operands& operands) const {
  require_counts(operands, 3, 1);
  check_recurrent_types(operands, 1U << 1);
  require(rank > 0, "its rank cannot be {}", rank);
}

void Svdf::infer(const Operands& operands) const {
  require_rank(operands.in(0), 2, "the input");
  require_rank(operands.in(2), 2, "the time weights");
  const Shape& input = operands.in(0).shape;
  const Shape& time = operands.in(2).shape;
  require(time.element_count() > 0 && time[0] % rank == 0,
          "time weights of shape {} do not fit rank {}", time, rank);
  require_input_shape(operands, 1, {time[0], input[1]}, "the feature weights");
  require_input_shape(operands, 3, {time[0] / rank}, "the bias");
  check_shape({input[0], time[0], time[1]});
  operands.out().shape = {input[0], time[0] / rank};
}

void Svdf::evaluate(const Operands& operands, Host& host) const {
  const int64_t batch = operands.in(0).shape[0];
  const int64_t depth = operands.in(0).shape[1];
  const int64_t filters = operands.in(2).shape[0];
  const int64_t memory = operands.in(2).shape[1];
  const int64_t units = filters / rank;
  if (batch == 0) return;
  const std::vector<float> input = reals_of(operands, 0);
  const RowProduct features_of(operands, 1, quantizer.for_rows_of(*operands.in(0).type));
  const std::span time_weights = operands.in(2).as<const float>();
  const std::vector<float> bias = reals_of(operands, 3);
  const Elements output(operands.out());
  const std::span<float> kept = state.values(host, batch * memory * filters);

  for (int64_t member = 0; member < batch; ++member) {
    checkpoint();
    const std::span history = kept.subspan(member * memory * filters, memory * filters);
    std::shift_left(history.begin(), history.end(), filters);
    std::ranges::transform(features_of(std::span(input).subspan(member * depth, depth)),
                           history.last(filters).begin(),
                           [&](float feature) { return round_to_step(feature, feature_step); });
    for (int64_t unit = 0; unit < units; ++unit) {
      float total = bias.empty() ? 0 : bias[unit];
      for (int64_t filter = unit * rank; filter < (unit + 1) * rank; ++filter) {
        float sum = 0;
        for (int64_t age = 0; age < memory; ++age) {
          sum += history[age * filters + filter] * time_weights[filter * memory + age];
        }
        total += sum;
      }
      total = activate(activation, total);
      wrap({&total, 1});
      output.set_real(member * units + unit, total);
    }
  }
}

}  // namespace veery::ops
