// What recurrent layers do between their matrix products.
#include "backends/cpu/kernels/math.h"
#include "backends/cpu/recurrent_args.h"

namespace veery::cpu::VEERY_TIER {
namespace {

enum Gate : uint8_t { kCellGate, kForgetGate, kOutputGate, kInputGate };

VEERY_INLINE F32 bound(F32 value, const Bounds& bounds) {
  return clamp(value, splat(bounds.low), splat(bounds.high));
}

VEERY_INLINE F32 activate(const ActivationArgs& activation, F32 value) {
  return activation.tanh ? tanh(value) : bound(value, activation.bounds);
}

VEERY_INLINE F32 round_to_step(F32 value, float step) {
  if (step == 0) return value;
  const F32 steps =
      hn::Min(hn::Max(value * splat(1.0F / step), splat(INT16_MIN)), splat(INT16_MAX));
  return hn::ConvertTo(kF32, nearest(steps)) * splat(step);
}

// What goes into a gate's function.
template <bool kNormalizes>
class GateSums {
 public:
  VEERY_METHOD GateSums(const LstmArgs& args, Gate gate, const float* from_input,
                        const float* from_output, const float* cells)
      : args_(args),
        bounds_(args.sum_bounds[gate]),
        first_(gate * args.cells),
        from_input_(from_input + first_),
        from_output_(from_output + first_),
        peepholes_(args.peepholes != nullptr && gate != kCellGate
                       ? args.peepholes + first_ - args.cells
                       : nullptr),
        cells_(cells) {
    if constexpr (kNormalizes) {
      mean_ = average([](F32 sum) VEERY_LAMBDA { return sum; });
      const F32 variance =
          average([&](F32 sum) VEERY_LAMBDA { return (sum - mean_) * (sum - mean_); });
      factor_ = splat(1.0F) / hn::Sqrt(variance + splat(args.norm_epsilon));
    }
  }

  VEERY_METHOD F32 operator()(int64_t at) const {
    if constexpr (!kNormalizes) return plain(at);
    return bound(
        hn::MulAdd((plain(at) - mean_) * factor_, load_floats(args_.norm_weights + first_ + at),
                   load_floats(args_.norm_bias + first_ + at)),
        args_.normalized_bounds);
  }

 private:
  VEERY_METHOD F32 plain(int64_t at) const {
    const F32 sum = bound(
        bound(load_floats(from_input_ + at), bounds_) + load_floats(from_output_ + at), bounds_);
    if (peepholes_ == nullptr) return sum;
    return bound(hn::MulAdd(load_floats(peepholes_ + at), load_floats(cells_ + at), sum), bounds_);
  }

  template <class Term>
  VEERY_METHOD F32 average(const Term& term) const {
    F32 total = hn::Zero(kF32);
    for (int64_t at = 0; at < args_.cells; at += kLanes) {
      const auto inside = hn::FirstN(kF32, smaller(args_.cells - at, kLanes));
      total = total + hn::IfThenElseZero(inside, term(plain(at)));
    }
    return hn::SumOfLanes(kF32, total) / splat(static_cast<float>(args_.cells));
  }

  const LstmArgs& args_;
  Bounds bounds_;
  int64_t first_;
  const float* from_input_;
  const float* from_output_;
  const float* peepholes_;
  const float* cells_;
  F32 mean_{};
  F32 factor_{};
};

template <bool kNormalizes>
void advance_cells(const LstmArgs& args, const float* from_input, const float* from_output,
                   float* cells, float* hidden) {
  const auto sums_of = [&](Gate which) VEERY_LAMBDA {
    return GateSums<kNormalizes>(args, which, from_input, from_output, cells);
  };
  const auto candidate = sums_of(kCellGate);
  const auto forget = sums_of(kForgetGate);
  const auto admit = args.coupled ? forget : sums_of(kInputGate);
  for (int64_t at = 0; at < args.cells; at += kLanes) {
    // One less the logistic of x is that of -x.
    const F32 admitted = gate(activate(args.activation, candidate(at)),
                              args.coupled ? hn::Neg(forget(at)) : admit(at));
    const F32 cell = bound(gate(load_floats(cells + at), forget(at)) + admitted, args.cell_bounds);
    hn::StoreU(round_to_step(cell, args.cell_step), kF32, cells + at);
  }
  const auto output = sums_of(kOutputGate);
  for (int64_t at = 0; at < args.cells; at += kLanes) {
    hn::StoreU(gate(activate(args.activation, load_floats(cells + at)), output(at)), kF32,
               hidden + at);
  }
}

void lstm_step(const LstmArgs& args, const float* from_input, const float* from_output,
               float* cells, float* hidden) {
  (args.norm_weights != nullptr ? advance_cells<true> : advance_cells<false>)(args, from_input,
                                                                              from_output, cells,
                                                                              hidden);
}

void activate_sum(const ActivationArgs& activation, const float* a, const float* b, int64_t count,
                  float* output) {
  for (int64_t at = 0; at < count; at += kLanes) {
    hn::StoreU(activate(activation, load_floats(a + at) + load_floats(b + at)), kF32, output + at);
  }
}

// Each pass over a column of the history both ages it and weighs it.
void svdf_step(const SvdfArgs& args, const float* features, float* history, float* sums) {
  const int64_t filters = args.filters;
  const int64_t newest = (args.memory - 1) * filters;
  const float* weights = args.time_weights;
  for (int64_t at = 0; at < filters; at += kLanes) {
    F32 sum = hn::Zero(kF32);
    const auto keep = [&](F32 value, int64_t index) VEERY_LAMBDA {
      store_up_to(value, (filters - at) * 4, history + index);
      sum = sum + value * load_floats(weights + index);
    };
    for (int64_t index = at; index < at + newest; index += filters) {
      keep(load_floats(history + index + filters), index);
    }
    keep(round_to_step(load_floats(features + at), args.feature_step), at + newest);
    hn::StoreU(sum, kF32, sums + at);
  }
}

}  // namespace

void add_recurrent_kernels(KernelTable& table) {
  table.recurrent = {lstm_step, activate_sum, svdf_step};
}

}  // namespace veery::cpu::VEERY_TIER
